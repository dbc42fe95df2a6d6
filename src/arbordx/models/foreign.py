"""Any scikit-learn classifier, made to take ``Patients`` and ``Table`` like our own."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from arbordx.core.estimator import TableClassifier
from arbordx.core.patients import Patients
from arbordx.core.table import Table
from arbordx.errors import InputError


class ForeignClassifier(TableClassifier):
    """Hands ``estimator`` a data frame with categorical columns, or an array if given one."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _fit(self, patients: Patients) -> None:
        model, arguments = clone(self.estimator), {}
        if (patients.weight != 1).any():
            prefix, last = "", model
            if isinstance(model, Pipeline):
                prefix, last = f"{model.steps[-1][0]}__", model[-1]
            if not has_fit_parameter(last, "sample_weight"):
                raise InputError(f"{type(last).__name__} does not take sample weights.")
            arguments[f"{prefix}sample_weight"] = patients.weight
        # Searches take groups through **params, so their signatures do not show it.
        splits_by_group = hasattr(getattr(model, "cv", None), "split") and hasattr(model, "refit")
        if patients.groups is not None and (has_fit_parameter(model, "groups") or splits_by_group):
            arguments["groups"] = patients.groups
        self.fitted_ = model.fit(_as_given(patients.table), self.classes_[patients.y], **arguments)

    def _probabilities(self, table: Table) -> np.ndarray:
        probabilities = np.zeros((len(table), len(self.classes_)))
        seen = np.searchsorted(self.classes_, self.fitted_.classes_)
        probabilities[:, seen] = self.fitted_.predict_proba(_as_given(table))
        return probabilities

    def _score(self, table: Table) -> np.ndarray:
        if hasattr(self.fitted_, "decision_function"):
            return np.asarray(self.fitted_.decision_function(_as_given(table)), float)
        return super()._score(table)


def _as_given(table: Table) -> Any:
    if table.schema.named:
        return table.to_frame()
    return table.to_frame().to_numpy() if table.schema.categories else table.values
