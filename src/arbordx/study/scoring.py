"""From held-out predictions to metrics with intervals.

Each repeat is scored on its own, and values and interval ends are then averaged: repeats steady
an estimate, but bring no new patients, and must not narrow its interval.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from arbordx.core.origin import Outcome
from arbordx.metrics import clinical, multilabel
from arbordx.metrics.estimate import Estimate
from arbordx.metrics.intervals import bounded_mean, cross_validated_auc, proportion
from arbordx.metrics.roc import auc
from arbordx.study.measures import COMPARED
from arbordx.study.results import Metrics, OperatingPoint
from arbordx.study.study import HeldOut

AUCS = ("auc", "macro_auc")
_NOBODY = {
    "sensitivity": "no held-out patient has it",
    "specificity": "every held-out patient has it",
    "ppv": "nobody was called positive",
    "npv": "nobody was called negative",
}
_SHARES = {"accuracy", *_NOBODY}


@dataclass(frozen=True)
class Scorer:
    outcome: Outcome
    miss_cost: float = 1.0

    def metrics(self, held_out: HeldOut) -> Metrics:
        return _over_repeats(held_out, self._metrics)

    def compared_metrics(self, held_out: HeldOut) -> Metrics:
        """Only those that rank models, which are also the quick ones."""
        metrics = _over_repeats(held_out, self._means)
        return {name: metrics[name] for name in COMPARED[self.outcome.task]}

    def by_class(self, held_out: HeldOut) -> dict[str, Metrics]:
        def against_rest(part: HeldOut, column: int) -> Metrics:
            truth, flagged = (
                self._matrix(part.y)[:, column],
                self._matrix(part.decisions)[:, column],
            )
            rates = _rates(truth, flagged)
            shares = {name: _share(name, rates[name], part) for name in rates}
            return shares | {"auc": _auc(truth[:, None], part.probabilities[:, [column]], part)}

        return {
            name: _over_repeats(held_out, lambda part, c=column: against_rest(part, c))  # type: ignore[misc]
            for column, name in enumerate(self.outcome.names)
        }

    def confusion(self, held_out: HeldOut) -> list[list[float]] | None:
        if self.outcome.task == "multilabel":
            return None
        counts = np.zeros((len(self.outcome.names),) * 2)
        np.add.at(counts, (held_out.y, held_out.decisions), 1)
        return (counts / len(np.unique(held_out.repeat))).tolist()

    def counts(self, held_out: HeldOut) -> tuple[float, float, float, float]:
        """True positives, false negatives, false positives and true negatives, a repeat."""
        matrix, positive = self.confusion(held_out), self.outcome.positive
        assert matrix is not None and positive is not None
        cases, others = matrix[positive], matrix[1 - positive]
        return cases[positive], cases[1 - positive], others[positive], others[1 - positive]

    def at_threshold(self, held_out: HeldOut, thresholds: float | np.ndarray) -> OperatingPoint:
        """What would have happened at another threshold, or at one for each prediction."""
        positive = self.outcome.positive
        assert positive is not None
        flagged = held_out.probabilities[:, positive] >= thresholds
        decided = replace(held_out, decisions=np.where(flagged, positive, 1 - positive))

        def of_decisions(part: HeldOut) -> Metrics:
            values = self.row_values(part)
            return {n: self._mean(n, values[n], part) for n in values if n != "brier"}

        return OperatingPoint(float(np.mean(thresholds)), _over_repeats(decided, of_decisions))

    def fold_values(self, held_out: HeldOut) -> dict[str, np.ndarray]:
        """Each compared metric in each fold; NaN where it is undefined."""
        values = []
        for fold in held_out.by_fold():
            means = {name: _known_mean(rows) for name, rows in self.row_values(fold).items()}
            truth, scores = self.auc_columns(fold)
            area = _known_mean(
                np.array([auc(t, s) for t, s in zip(truth.T, scores.T, strict=True)])
            )
            values.append(means | dict.fromkeys(AUCS, area))
        return {name: np.array([v[name] for v in values]) for name in COMPARED[self.outcome.task]}

    def row_values(self, part: HeldOut) -> dict[str, np.ndarray]:
        """The metrics that are means over rows, row by row; NaN where a row does not count."""
        if self.outcome.task == "multilabel":
            return multilabel.row_losses(part.y, part.probabilities, part.decisions)
        truth, scores = self.auc_columns(part)
        brier = ((scores - truth) ** 2).sum(axis=1)
        if self.outcome.task == "multiclass":
            return {"accuracy": (part.y == part.decisions) * 1.0, "brier": brier}
        is_case, flagged = truth[:, 0], part.decisions == self.outcome.positive
        costs = np.where(is_case, self.miss_cost, 1.0) * (flagged != is_case)
        return _rates(is_case, flagged) | {"brier": brier, "expected_cost": costs}

    def auc_columns(self, part: HeldOut) -> tuple[np.ndarray, np.ndarray]:
        """Truth and scores: one column for two classes, else one for each class or label."""
        columns = slice(None) if self.outcome.positive is None else [self.outcome.positive]
        return self._matrix(part.y)[:, columns], part.probabilities[:, columns]

    def _matrix(self, y: np.ndarray) -> np.ndarray:
        return y == 1 if y.ndim == 2 else y[:, None] == np.arange(len(self.outcome.names))

    def _means(self, part: HeldOut) -> Metrics:
        means = {name: self._mean(name, rows, part) for name, rows in self.row_values(part).items()}
        area = _auc(*self.auc_columns(part), part)
        return means | {"macro_auc": area} if part.y.ndim == 2 else {"auc": area} | means

    def _metrics(self, part: HeldOut) -> Metrics:
        metrics = self._means(part)
        if self.outcome.task == "binary":
            truth, risks = (matrix[:, 0] for matrix in self.auc_columns(part))
            ratios = clinical.likelihood_ratios(*self.counts(part))
            metrics["lr_positive"], metrics["lr_negative"] = ratios
            metrics["calibration_slope"] = clinical.calibration_slope(truth, risks, part.groups)
            metrics["calibration_intercept"] = clinical.calibration_intercept(
                truth, risks, part.groups
            )
        return metrics

    def _mean(self, name: str, rows: np.ndarray, part: HeldOut) -> Estimate:
        if name in _SHARES:
            return _share(name, rows, part)
        highest = {
            "expected_cost": max(self.miss_cost, 1.0),
            "coverage": len(self.outcome.names) - 1.0,
            "brier": 1.0 if self.outcome.task == "binary" else 2.0,
        }.get(name, 1.0)
        return bounded_mean(rows.clip(0, highest), part.groups, high=highest)


def _rates(truth: np.ndarray, flagged: np.ndarray) -> dict[str, np.ndarray]:
    right = (truth == flagged) * 1.0
    counted = {"sensitivity": truth, "specificity": ~truth, "ppv": flagged, "npv": ~flagged}
    return {"accuracy": right} | {n: np.where(rows, right, np.nan) for n, rows in counted.items()}


def _share(name: str, successes: np.ndarray, part: HeldOut) -> Estimate:
    if np.isnan(successes).all():
        return Estimate(None, reason=_NOBODY[name])
    return proportion(successes, part.groups)


def _auc(truth: np.ndarray, scores: np.ndarray, part: HeldOut) -> Estimate:
    return cross_validated_auc(truth, scores, np.arange(len(truth)), part.fold, part.groups)


def _known_mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def _over_repeats(held_out: HeldOut, score: Callable[[HeldOut], Metrics]) -> Metrics:
    repeats = [score(part) for part in held_out.by_repeat()]
    return {name: _average([metrics[name] for metrics in repeats]) for name in repeats[0]}


def _average(estimates: list[Estimate]) -> Estimate:
    """Undefined in one repeat is undefined: leaving that repeat out would bias the rest."""

    def mean(values: list[float | None]) -> float | None:
        return None if None in values else float(np.mean(np.array(values, float)))

    value, low, high = (
        mean([getattr(e, end) for e in estimates]) for end in ("value", "low", "high")
    )
    reasons = [e.reason for e in sorted(estimates, key=lambda e: e.value is not None) if e.reason]
    return Estimate(value, low, high, reasons[0] if reasons else None)
