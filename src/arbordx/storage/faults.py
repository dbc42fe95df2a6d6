"""How the parts of a model file say what is wrong. ``save`` and ``load`` word it for the user."""

from typing import Any

import numpy as np


class Fault(Exception):
    """Why a model cannot be written to a file or read from one, as the end of a sentence."""


def require(condition: Any, otherwise: str) -> None:
    """``condition`` may be an array, which must be true throughout."""
    if not np.all(condition):
        raise Fault(otherwise)


def require_array(array: np.ndarray, name: str, dtype: Any, *shape: int | None) -> None:
    """None in ``shape`` stands for any length."""
    require(
        array.dtype == dtype
        and array.ndim == len(shape)
        and all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)),
        f"{name} has the wrong type or shape",
    )


def require_positions(positions: Any, count: Any, name: str) -> None:
    positions = np.asarray(positions)
    require((positions >= 0) & (positions < count), f"{name} is out of range")
