"""The base of every classifier: scikit-learn outside, ``Patients`` and ``Table`` inside.

A method supplies ``_fit`` and ``_probabilities``. It declares its fitted state as annotated class
attributes whose names end in an underscore: those, and its parameters, are what a model file holds.
"""

from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from arbordx.core.encoding import apply_schema
from arbordx.core.patients import Patients, prepare_patients
from arbordx.core.record import Record
from arbordx.core.table import Schema, Table


class TableClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of tables with numeric, categorical and missing cells."""

    _accepts_labels: ClassVar[bool] = False  # Whether y may be a rows x labels matrix.
    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    schema_: Schema
    classes_: np.ndarray
    multilabel_: bool
    feature_ranges_: np.ndarray
    record_: Record | None  # Set by a study, for the model that it hands over.

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from ``X`` and ``y``.

        Rows with one value of ``groups`` are one patient, and stay together in every bootstrap
        and inner fold.
        """
        patients = prepare_patients(X, y, sample_weight, groups, multilabel=self._accepts_labels)
        self._fit_patients(patients)
        if sample_weight is not None:
            self._realign_out_of_bag(np.asarray(sample_weight) > 0)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """rows x classes, in the order of ``classes_``; with several labels, rows x labels."""
        return self._probabilities(self._table(X))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class; with several labels, a rows x labels matrix of 0 and 1."""
        _, decisions = self._answer(self._table(X))
        return decisions if self.multilabel_ else self.classes_[decisions]

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.schema_.named:
            raise AttributeError("feature_names_in_ needs training data with column names.")
        return np.array(self.schema_.names, dtype=object)

    def _fit(self, patients: Patients) -> None:
        raise NotImplementedError

    def _probabilities(self, table: Table) -> np.ndarray:
        raise NotImplementedError

    def _decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Positions in ``classes_``, the first on a tie; or 0 and 1 for each label."""
        if self.multilabel_:
            return (probabilities >= 0.5).astype(np.int64)
        return probabilities.argmax(axis=1)

    def _answer(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities and decisions together, for the price of one."""
        probabilities = self._probabilities(table)
        return probabilities, self._decide(probabilities)

    def _score(self, table: Table) -> np.ndarray:
        """With two classes, what calibration starts from. It rises with the second class."""
        return self._probabilities(table)[:, 1]

    def _fit_out_of_bag(self, patients: Patients) -> np.ndarray | None:
        """Fit, and return the rows' out-of-bag probabilities if the method has any."""
        self._fit_patients(patients)
        return None

    def _fit_patients(self, patients: Patients) -> Self:
        self._validate_params()
        self._forget()
        self.schema_ = patients.table.schema
        self.classes_ = patients.classes
        self.multilabel_ = patients.multilabel
        self.feature_ranges_ = patients.table.ranges()
        self.record_ = None
        try:
            self._fit(patients)
        except BaseException:
            self._forget()  # Half a model must not pass for a fitted one.
            raise
        return self

    def _forget(self) -> None:
        for fitted in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, fitted)

    def _realign_out_of_bag(self, used: np.ndarray) -> None:
        """Give the rows of weight zero, which fitting never saw, their places back as NaN."""
        for name, values in vars(self).copy().items():
            if name.startswith("oob_") and isinstance(values, np.ndarray):
                aligned = np.full((len(used), *values.shape[1:]), np.nan)
                aligned[used] = values
                setattr(self, name, aligned)

    def _table(self, X: Any) -> Table:
        check_is_fitted(self)
        return apply_schema(X, self.schema_, type(self).__name__)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_label = self._accepts_labels
        return tags


Classifier = TypeVar("Classifier", bound=TableClassifier)


def fit_copy(estimator: Classifier, patients: Patients) -> Classifier:
    """A fresh copy of ``estimator``, fitted to data that is already checked and encoded."""
    return clone(estimator)._fit_patients(patients)


def draw_seed(random_state: Any) -> int:
    """scikit-learn's ``random_state`` as one integer."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def derive_seed(seed: int, *purpose: int) -> int:
    """A seed for one part of a job, unrelated to that of any other part or any other seed."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1)[0])
