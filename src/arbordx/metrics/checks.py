"""Arguments of metrics as arrays, or an error that names what is wrong with them."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from arbordx.errors import InputError

_LAYOUTS = {1: "one value a row", 2: "a matrix of rows x labels"}


def as_numbers(values: ArrayLike, name: str, ndim: int = 1, *, nan: bool = False) -> np.ndarray:
    """Finite floats, and NaN too if ``nan`` is set."""
    try:
        numbers = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold only numbers (or True and False).") from None
    if numbers.ndim != ndim:
        raise InputError(f"{name} has shape {numbers.shape}; it must be {_LAYOUTS[ndim]}.")
    if np.isinf(numbers).any():
        raise InputError(f"{name} contains infinity. Leave out those rows.")
    if not nan and np.isnan(numbers).any():
        raise InputError(f"{name} has missing values. Leave out those rows.")
    return numbers


def as_probabilities(values: ArrayLike, name: str, *, nan: bool = False) -> np.ndarray:
    numbers = as_numbers(values, name, nan=nan)
    if ((numbers < 0) | (numbers > 1)).any():
        raise InputError(f"{name} must lie between 0 and 1. Write 20% as 0.2.")
    return numbers


def as_flags(values: ArrayLike, name: str, ndim: int = 1) -> np.ndarray:
    numbers = as_numbers(values, name, ndim)
    flags = numbers == 1
    if (numbers != flags).any():
        raise InputError(f"{name} must hold only 0 and 1, or False and True.")
    return flags


def as_patients(groups: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Each row's patient, numbered from 0 without gaps. With no groups, a row is a patient."""
    if groups is None:
        return np.arange(n_rows)
    names = np.asarray(groups)
    if names.shape != (n_rows,):
        raise InputError(f"groups has shape {names.shape}; expected ({n_rows},).")
    patients, _ = pd.factorize(names)
    if (patients < 0).any():
        raise InputError("groups has missing values. Every row must name its patient.")
    return patients


def check_same_shape(**arrays: np.ndarray) -> None:
    if len({array.shape for array in arrays.values()}) > 1:
        shapes = ", ".join(f"{name} has shape {array.shape}" for name, array in arrays.items())
        raise InputError(f"The shapes must be equal, but {shapes}.")


def truth_and_scores(
    truth: ArrayLike, scores: ArrayLike, ndim: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    truth, scores = as_flags(truth, "truth", ndim), as_numbers(scores, "scores", ndim)
    check_same_shape(truth=truth, scores=scores)
    return truth, scores
