"""Feature ranking, any estimator, calibration and a threshold, as one estimator."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.tree import BaseDecisionTree
from sklearn.utils import Tags, get_tags
from sklearn.utils._param_validation import HasMethods

from arbordx.core import parameters
from arbordx.core.estimator import TableClassifier, derive_seed, draw_seed
from arbordx.core.folds import fold_splits, holdout_split
from arbordx.core.patients import Patients
from arbordx.core.table import Table
from arbordx.errors import InputError
from arbordx.models.decision import DecidingClassifier, Decision
from arbordx.models.foreign import ForeignClassifier
from arbordx.models.forest import RandomForestClassifier
from arbordx.models.ranker import FeatureRanker
from arbordx.models.single_tree import SingleTree

INNER_FOLDS = 5
# Other trees' leaves say nothing of where this tree's leaves lie: one large leaf just under their
# threshold would lose all its cases. So a tree's target is set on patients kept from it.
TREE_CALIBRATION_FRACTION = 0.3


class DiagnosticClassifier(DecidingClassifier):
    """Gives any classifier calibrated risks, and a threshold from a cost or a sensitivity target.

    Both are learned on scores that no patient helped to make: out-of-bag ones for a forest, and
    otherwise those of five inner folds, in which the ranker too is refitted. With more than two
    classes, or several labels, it only ranks and fits.

    Parameters
    ----------
    estimator : any classifier; by default a ``RandomForestClassifier``.
    ranker : a ``FeatureRanker`` that picks the columns, or None.
    miss_cost : what a missed case costs, in false alarms. The threshold is 1 / (1 + miss_cost).
    sensitivity : a target to meet on average, in place of a cost.
    sensitivity_confidence : the confidence with which the target must hold.
    pos_label : the class that means disease; by default the second of ``classes_``.
    calibrate : False takes the estimator's own probabilities as the risks.
    calibration_fraction : a share of patients to keep from the estimator for good, and to learn
        the curve and threshold on. It costs data, and makes a confidence exact. A single tree with
        a sensitivity target needs it, and by default gets 0.3.
    n_jobs, random_state : unless None, they replace the estimator's own.

    Attributes
    ----------
    estimator_, ranker_ : the fitted parts.
    threshold_ : the risk at or above which a patient is positive.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **DecidingClassifier._parameter_constraints,
        "estimator": [HasMethods("fit"), None],
        "ranker": [FeatureRanker, None],
        "calibrate": ["boolean"],
        "calibration_fraction": [parameters.SHARE, None],
    }

    estimator_: TableClassifier
    ranker_: FeatureRanker | None
    _out_of_bag: np.ndarray | None

    def __init__(
        self,
        estimator: Any = None,
        *,
        ranker: FeatureRanker | None = None,
        miss_cost: float = 1.0,
        sensitivity: float | None = None,
        sensitivity_confidence: float | None = None,
        pos_label: Any = None,
        calibrate: bool = True,
        calibration_fraction: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.ranker = ranker
        self.miss_cost = miss_cost
        self.sensitivity = sensitivity
        self.sensitivity_confidence = sensitivity_confidence
        self.pos_label = pos_label
        self.calibrate = calibrate
        self.calibration_fraction = calibration_fraction
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def _accepts_labels(self) -> bool:  # type: ignore[override]
        return getattr(self.estimator, "_accepts_labels", False)

    def _fit(self, patients: Patients) -> None:
        self.warnings_ = ()
        self.decision_ = self._out_of_bag = None
        two_classes = not patients.multilabel and len(patients.classes) <= 2
        self._check_estimator(two_classes)
        if not two_classes:
            if self.miss_cost != 1 or self.sensitivity is not None:
                raise InputError("A miss cost or sensitivity target needs a two-class outcome.")
            self._out_of_bag = self._fit_parts(patients)
        else:
            self.decision_ = self._fit_and_decide(patients, self._positive_class(patients))
        for part in (self.ranker_, self.estimator_):
            self.warnings_ += getattr(part, "warnings_", ())

    def _fit_and_decide(self, patients: Patients, positive: int) -> Decision:
        seed = derive_seed(draw_seed(self.random_state), 1)
        if fraction := self._kept_fraction():
            n_kept = int(np.clip(fraction * len(patients), 1, len(patients) - 1))
            train, kept = (patients.take(rows) for rows in holdout_split(patients, n_kept, seed))
            self._fit_parts(train)
            untrained = self._decision_by_cost(positive, "held-out")
            scores = self._scores(kept.table, untrained)
            return self._learn_decision(scores, kept, untrained, self.calibrate)

        out_of_bag = self._fit_parts(patients)
        if not self.calibrate and self.sensitivity is None:
            self._out_of_bag = out_of_bag
            return self._decision_by_cost(positive, "none")
        if out_of_bag is not None:
            scores, untrained = (
                out_of_bag[:, positive],
                self._decision_by_cost(positive, "out-of-bag"),
            )
            decision = self._learn_decision(scores, patients, untrained, self.calibrate)
            self._out_of_bag = decision.probabilities(scores)
            return decision
        untrained = self._decision_by_cost(positive, "inner folds")
        scores = self._inner_scores(patients, untrained, seed)
        return self._learn_decision(scores, patients, untrained, self.calibrate)

    def _kept_fraction(self) -> float | None:
        is_tree = isinstance(self.estimator, SingleTree | BaseDecisionTree)
        if self.calibration_fraction is None and self.sensitivity is not None and is_tree:
            return TREE_CALIBRATION_FRACTION
        return self.calibration_fraction

    def _check_estimator(self, two_classes: bool) -> None:
        inner = self.estimator
        if (
            inner is not None
            and not hasattr(inner, "predict_proba")
            and not (two_classes and self.calibrate)
        ):
            raise InputError(
                f"{type(inner).__name__} has no predict_proba, so it needs two classes and "
                "calibrate=True."
            )
        if isinstance(inner, DecidingClassifier):
            for name, unset in ("miss_cost", 1), ("sensitivity", None), ("score_threshold", None):
                if getattr(inner, name, unset) not in (unset, getattr(self, name, unset)):
                    raise InputError(
                        f"The inner estimator's {name} would be ignored, since "
                        "DiagnosticClassifier sets the threshold. Give the cost or target to that."
                    )

    def _inner_scores(self, patients: Patients, untrained: Decision, seed: int) -> np.ndarray:
        scores, inner = np.full(len(patients), np.nan), clone(self)
        for train, test in fold_splits(patients, INNER_FOLDS, seed):
            if np.ptp(patients.y[train]) > 0:
                inner._fit_parts(patients.take(train))
                scores[test] = inner._scores(patients.table.take(test), untrained)
        return scores

    def _fit_parts(self, patients: Patients) -> np.ndarray | None:
        """Fit the ranker and the estimator. Returns out-of-bag probabilities, if any are clean."""
        self.estimator_ = self._fresh_estimator()
        self.ranker_ = None if self.ranker is None else clone(self.ranker)._fit_patients(patients)
        if self.ranker_ is None:
            return self.estimator_._fit_out_of_bag(patients)
        # The ranker has seen every row's outcome, so no row is truly out of bag.
        self.estimator_._fit_patients(replace(patients, table=self._picked(patients.table)))
        return None

    def _fresh_estimator(self) -> TableClassifier:
        estimator = RandomForestClassifier() if self.estimator is None else clone(self.estimator)
        ours = {"n_jobs": self.n_jobs, "random_state": self.random_state}
        for name in estimator.get_params():
            if (value := ours.get(name.rpartition("__")[2])) is not None:
                estimator.set_params(**{name: value})
        return estimator if isinstance(estimator, TableClassifier) else ForeignClassifier(estimator)

    def _picked(self, table: Table) -> Table:
        return table if self.ranker_ is None else table.select(self.ranker_.selected_)

    def _scores(self, table: Table, decision: Decision) -> np.ndarray:
        """The same kind of score as ``decision`` is learned on, rising with the positive class."""
        if decision.source == "out-of-bag" or not self.calibrate:
            return self.estimator_._probabilities(self._picked(table))[:, decision.positive]
        scores = self.estimator_._score(self._picked(table))
        return scores if decision.positive else -scores

    def _answer(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        if self.decision_ is None:
            return self.estimator_._answer(self._picked(table))
        probabilities = self.decision_.probabilities(self._scores(table, self.decision_))
        return probabilities, self._decide(probabilities)

    def _probabilities(self, table: Table) -> np.ndarray:
        return self._answer(table)[0]

    def _decide(self, probabilities: np.ndarray) -> np.ndarray:
        return (self.decision_.decide if self.decision_ else self.estimator_._decide)(probabilities)

    def _fit_out_of_bag(self, patients: Patients) -> np.ndarray | None:
        return self._fit_patients(patients)._out_of_bag

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.estimator is not None:
            tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        return tags


def learner_of(model: TableClassifier) -> tuple[TableClassifier, np.ndarray]:
    """The estimator inside any wrapping, and the positions in ``model.schema_`` of its columns."""
    columns = np.arange(len(model.schema_))
    while isinstance(model, DiagnosticClassifier):
        if model.ranker_ is not None:
            columns = columns[model.ranker_.selected_]
        model = model.estimator_
    return model, columns
