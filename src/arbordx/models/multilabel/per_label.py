"""Any classifier as a multi-label one: a copy for each label."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from arbordx.core.estimator import TableClassifier, fit_copy
from arbordx.core.patients import Patients
from arbordx.core.table import Table
from arbordx.models.multilabel.base import Answer, LabelClassifier


class PerLabelClassifier(LabelClassifier):
    """One copy of ``estimator`` for each label, which scores and decides that label alone.

    Attributes
    ----------
    estimators_ : the fitted copies, in the order of the labels.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {"estimator": [TableClassifier]}

    estimators_: tuple[TableClassifier, ...]
    warnings_: tuple[str, ...]

    def __init__(self, estimator: TableClassifier) -> None:
        self.estimator = estimator

    def _fit(self, patients: Patients) -> None:
        self.estimators_ = tuple(
            fit_copy(self.estimator, replace(patients, y=label.copy(), classes=np.arange(2)))
            for label in patients.indicators().T
        )
        warnings = (text for copy in self.estimators_ for text in getattr(copy, "warnings_", ()))
        self.warnings_ = tuple(dict.fromkeys(warnings))

    def _answer_labels(self, table: Table) -> Answer:
        probabilities, decisions = zip(*(c._answer(table) for c in self.estimators_), strict=True)
        return np.column_stack([both[:, 1] for both in probabilities]), np.column_stack(decisions)
