"""What the multi-label learners share."""

import numpy as np

from arbordx.core.design_matrix import DesignMatrix, Scaling
from arbordx.core.estimator import TableClassifier
from arbordx.core.patients import Patients
from arbordx.core.table import Table

Answer = tuple[np.ndarray, np.ndarray]  # rows x labels each: scores from 0 to 1, and decisions.


class LabelClassifier(TableClassifier):
    """A learner of labels. Given one outcome, it takes each class for a label and picks the top."""

    _accepts_labels = True

    def _answer_labels(self, table: Table) -> Answer:
        raise NotImplementedError

    def _answer(self, table: Table) -> Answer:
        scores, chosen = self._answer_labels(table)
        if self.multilabel_:
            return scores, chosen.astype(np.int64)
        scores = scores + np.finfo(float).tiny  # Every class may have scored 0.
        shares = scores / scores.sum(axis=1, keepdims=True)
        return shares, self._decide(shares)

    def _probabilities(self, table: Table) -> np.ndarray:
        return self._answer(table)[0]


class MatrixClassifier(LabelClassifier):
    """A learner that needs scaled numbers. It serves for comparison, and cannot be saved."""

    _scaling: Scaling = "standard"

    def _learn(self, X: np.ndarray, labels: np.ndarray, patients: Patients) -> None:
        """``labels`` is rows x labels, boolean."""
        raise NotImplementedError

    def _answer_matrix(self, X: np.ndarray) -> Answer:
        raise NotImplementedError

    def _fit(self, patients: Patients) -> None:
        self._design = DesignMatrix.learn(patients.table, self._scaling, patients.weight)
        self._learn(self._design.apply(patients.table), patients.indicators() == 1, patients)

    def _answer_labels(self, table: Table) -> Answer:
        return self._answer_matrix(self._design.apply(table))


def squash(margins: np.ndarray) -> np.ndarray:
    """Margins as scores from 0 to 1. The logistic curve would round large ones into ties."""
    return 0.5 + np.arctan(margins) / np.pi
