"""The tables that speed is measured on, as features and outcomes."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat
from sklearn.datasets import load_breast_cancer, make_classification

import arbordx

Table = tuple[np.ndarray, np.ndarray]


def wdbc() -> Table:
    return load_breast_cancer(return_X_y=True)


def arcene(data: Path) -> Table:
    contents = loadmat(data / "spectra/arcene.mat")
    return _table(contents["X"], contents["Y"].ravel() == 1)


def mammography(data: Path) -> Table:
    cells = np.loadtxt(data / "binary/mammography.csv", delimiter=",", quotechar="'")
    return _table(cells[:, :-1], cells[:, -1] == 1)


def ovarian(data: Path) -> Table:
    X = np.loadtxt(data / "spectra/ovariancancer_obs.csv.gz", delimiter=",")
    return _table(X, np.loadtxt(data / "spectra/ovariancancer_grp.csv", str) == "Cancer")


def wisconsin(data: Path) -> Table:
    cells = np.genfromtxt(data / "uci/breast-cancer-wisconsin.data", delimiter=",")
    return _table(cells[:, 1:-1], cells[:, -1] == 4)


def yeast(data: Path) -> Table:
    cells = arbordx.read_table(data / "multilabel/yeast.arff.gz").astype(float).to_numpy()
    return _table(cells[:, :-14], cells[:, -14:])


def generated(n_rows: int, n_columns: int = 50) -> Table:
    return _table(*make_classification(n_rows, n_columns, n_informative=15, random_state=0))


def as_frame(table: Table) -> pd.DataFrame:
    """To six decimals, as a file would hold it, with the outcome last in ``ill``."""
    X, y = table
    return pd.DataFrame(X.round(6)).add_prefix("x").assign(ill=y)


def _table(X: np.ndarray, y: np.ndarray) -> Table:
    return np.ascontiguousarray(X, np.float64), y.astype(np.int64)
