"""Two-class linear models, for the learners that fit one to each label.

Both use liblinear's primal solver: its dual solvers shuffle with a generator that all threads
share. A label that every row has, or none, gets an infinite margin, and so ranks first or last.
"""

from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

# liblinear penalises the intercept. This makes that a hundredth as strong, to spare rare labels.
_INTERCEPT_SCALING = 10.0


class Plane(NamedTuple):
    slopes: np.ndarray
    intercept: float

    def margins(self, X: np.ndarray) -> np.ndarray:
        return X @ self.slopes + self.intercept


def constant_plane(label: np.ndarray, n_columns: int) -> Plane | None:
    """The answer for a label that leaves nothing to learn; None for any other."""
    if label.any() and not label.all():
        return None
    return Plane(np.zeros(n_columns), np.inf if label[0] else -np.inf)


def linear_svm(X: np.ndarray, label: np.ndarray, weight: np.ndarray, C: float) -> Plane:
    """With the squared hinge loss."""
    return _fit(LinearSVC(C=C, dual=False), X, label, weight)


def logistic(X: np.ndarray, label: np.ndarray, weight: np.ndarray, C: float) -> Plane:
    return _fit(LogisticRegression(C=C, solver="liblinear"), X, label, weight)


def _fit(model: Any, X: np.ndarray, label: np.ndarray, weight: np.ndarray) -> Plane:
    if constant := constant_plane(label, X.shape[1]):
        return constant
    # Without a seed, scikit-learn would draw one, to no purpose, from NumPy's global generator.
    model.set_params(intercept_scaling=_INTERCEPT_SCALING, max_iter=1000, random_state=0)
    model.fit(X, label, sample_weight=weight)
    return Plane(model.coef_[0], float(model.intercept_[0]))
