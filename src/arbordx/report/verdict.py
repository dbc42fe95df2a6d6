"""What a study found, in plain words. The terminal prints it too, so it imports nothing heavy."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from arbordx.models.registry import METHODS
from arbordx.report import wording
from arbordx.report.wording import (
    capital,
    measured,
    metric_name,
    model_name,
    percent,
    series,
    stated_percent,
    the_model,
    with_interval,
)
from arbordx.study.measures import COMPARED, merit
from arbordx.study.results import Comparison, ModelResult, Results

LARGE_SHIFT = 0.5  # In standard deviations.
STABLE_PICK = 0.8  # As a share of resamples.

_NOTABLE_AUC_GAP = 0.005
_OPPOSITE: dict[str, Any] = {"better": "worse", "worse": "better"}


def verdict(results: Results) -> list[str]:
    """A few statements, the main finding first."""
    if results.command == "rank":
        return list(_ranking(results))
    failures = [
        f"{wording.model_heading(label)} could not be fitted: {reason}"
        for label, reason in results.failures.items()
    ]
    if not results.models:
        return failures
    findings = _comparison if results.command == "compare" else _one_model
    return [*findings(results), *failures]


def paired_test(results: Results, first: str, second: str, metric: str) -> Comparison | None:
    """The test of two models, turned so that its verdict is about ``first``."""
    for test in results.comparisons:
        if (test.first, test.second, test.metric) == (first, second, metric):
            return test
        if (test.second, test.first, test.metric) == (first, second, metric):
            return _turned(test)
    return None


def _turned(test: Comparison) -> Comparison:
    return replace(
        test,
        first=test.second,
        second=test.first,
        difference=None if test.difference is None else -test.difference,
        verdict=_OPPOSITE.get(test.verdict, test.verdict),
    )


def _one_model(results: Results) -> Iterator[str]:
    (label, main), *others = results.models.items()
    yield from _chance(results, main, "The model")
    scores = [wording.headline_metric(results)]
    scores += {"binary": [], "multiclass": ["auc"], "multilabel": ["macro_auc"]}[results.task]
    found = series(f"{metric_name(m)} {with_interval(m, main.metrics[m])}" for m in scores)
    yield f"{capital(wording.design(results))}, {the_model(label)} reached {found}."
    if results.task == "binary":
        yield from _errors_per_hundred(results, main)
        yield from _target(results)
        yield from _miscalibration(main)
    elif results.task == "multiclass":
        yield from _classes(results, main)
    yield from _rare_outcomes(results, main)
    for other, _ in others:
        yield _against(results, label, other)
        yield from _other_differences(results, label, other)
    yield from _tuning(results, main)
    yield from _shift(results)


def _chance(results: Results, model: ModelResult, subject: str) -> Iterator[str]:
    metric = "macro_auc" if results.task == "multilabel" else "auc"
    auc, name = model.metrics[metric], metric_name(metric)
    if auc.low is None or auc.high is None:
        yield f"There are too few patients to tell whether {subject.lower()} beats chance."
    elif auc.high < 0.5:
        yield f"{subject} did worse than chance: its {name} is below 0.5. Do not use it."
    elif auc.low <= 0.5:
        yield (
            f"{subject} is no better than chance, as far as these data can tell: the interval of "
            f"its {name} includes 0.5."
        )


def _errors_per_hundred(results: Results, model: ModelResult) -> Iterator[str]:
    data = wording.evaluated_data(results)
    assert model.confusion is not None and data.positive is not None
    case = list(data.classes).index(data.positive)
    total = sum(map(sum, model.confusion))
    (found, missed), (alarms, cleared) = (
        [100 * model.confusion[truth][said] / total for said in (case, 1 - case)]
        for truth in (case, 1 - case)
    )
    cases, misses, false_alarms = map(_per_hundred, (found + missed, missed, alarms))
    rates = series(f"{m} {percent(model.metrics[m].value)}" for m in ("sensitivity", "specificity"))
    yield (
        f"Of every 100 {wording.unit(data)}s like these, {cases} are “{data.positive}”. The model "
        f"misses {misses} of them, and raises a false alarm in {false_alarms} of the others "
        f"({rates})."
    )
    if not found + alarms or not missed + cleared:
        yield f"At this threshold it calls {'everyone' if found + alarms else 'nobody'} positive."
    elif results.goal and results.goal.sensitivity is None:
        cost = results.goal.miss_cost
        blind = {"everyone": alarms + cleared, "nobody": cost * (found + missed)}
        whom = min(blind, key=blind.__getitem__)
        if cost * missed + alarms >= blind[whom]:
            yield f"At a miss cost of {cost:g}, calling {whom} positive would cost no more."


def _per_hundred(n: float) -> str:
    return f"{n:.1g}" if n < 0.1 else wording.count(n)


def _target(results: Results) -> Iterator[str]:
    goal, target = results.goal, results.appraisal and results.appraisal.target
    if goal is None or goal.sensitivity is None:
        return
    aim = f"The threshold was set for {stated_percent(goal.sensitivity)} sensitivity"
    if results.command == "validate":
        yield f"{aim} in the training cohort. That promise does not carry over to another."
    elif goal.confidence is None:
        yield (
            f"{aim} on average, not with confidence: in new patients it falls short of that in "
            "up to about half of studies."
        )
    elif target and target.with_confidence:
        sure, average = (
            percent(point.metrics["specificity"].value)
            for point in (target.with_confidence, target.on_average)
        )
        yield (
            f"{aim} with {stated_percent(goal.confidence)} confidence (an {target.guarantee} "
            f"guarantee). That leaves a specificity of {sure}, against {average} if the target "
            "need only be met on average."
        )
    else:
        yield f"{aim} with {stated_percent(goal.confidence)} confidence."


def _miscalibration(model: ModelResult) -> Iterator[str]:
    faults = []
    for metric, ideal, below, above in (
        ("calibration_intercept", 0, "too high", "too low"),
        ("calibration_slope", 1, "too extreme", "too moderate"),
    ):
        found = model.metrics[metric]
        if (
            found.low is not None
            and found.high is not None
            and not found.low <= ideal <= found.high
        ):
            how = below if found.high < ideal else above
            faults.append(f"{how} ({metric_name(metric)} {measured(metric, found.value)})")
    if faults:
        yield f"In these patients its risks are {series(faults)}."


def _classes(results: Results, model: ModelResult) -> Iterator[str]:
    assert model.confusion is not None
    sizes = [sum(row) for row in model.confusion]
    blind = percent(max(sizes) / sum(sizes))
    yield f"Always naming the commonest class would give an accuracy of {blind}."
    rates = {name: metrics["sensitivity"].value for name, metrics in model.classes.items()}
    known = {name: rate for name, rate in rates.items() if rate is not None}
    hardest = min(known, key=known.__getitem__)
    if known[hardest] < 1:
        yield f"The hardest class is “{hardest}”: {percent(known[hardest])} of it is recognised."


def _rare_outcomes(results: Results, model: ModelResult) -> Iterator[str]:
    """A fold's AUC is over the outcomes that it holds, which can flatter the mean by far."""
    metric, kind = ("macro_auc", "labels") if results.task == "multilabel" else ("auc", "classes")
    overall = model.metrics[metric].value
    areas = [a for own in model.classes.values() if (a := own["auc"].value) is not None]
    if overall is None or not areas or results.task == "binary":
        return
    if abs((mean := sum(areas) / len(areas)) - overall) >= _NOTABLE_AUC_GAP:
        yield (
            f"Rare {kind} are absent from some splits, and so count for less in that "
            f"{metric_name(metric)}. With equal weight for all {len(areas):,} {kind}, it is "
            f"{measured(metric, mean)}."
        )


def _against(results: Results, label: str, other: str) -> str:
    metric = wording.headline_metric(results)
    ours, theirs = (results.models[name].metrics[metric].value for name in (label, other))
    scores = f"{metric_name(metric)} {measured(metric, ours)} against {measured(metric, theirs)}"
    if results.models[other].model == "prior" and ours is not None and theirs is not None:
        scores += f", a {'gain' if ours >= theirs else 'loss'} of {_gap(metric, ours - theirs)}"
    test = paired_test(results, label, other, metric)
    if test is None or test.adjusted_p_value is None:
        return f"The model was not tested against {model_name(other)} ({scores})."
    evidence = f"{model_name(other)} ({scores}; {wording.p_clause(test.adjusted_p_value)})"
    match test.verdict:
        case "better":
            return f"The model did better than {evidence}."
        case "worse":
            return f"A simple baseline wins: the model did worse than {evidence}."
        case _:
            return f"The model cannot be told apart from {evidence}, which may do as well."


def _other_differences(results: Results, label: str, other: str) -> Iterator[str]:
    """What the headline metric would hide: an AUC, for one, is blind to the threshold."""
    headline, *rest = (paired_test(results, label, other, m) for m in COMPARED[results.task])
    for outcome in ("worse", "better"):
        metrics = [metric_name(test.metric) for test in rest if test and test.verdict == outcome]
        if metrics and not (headline and headline.verdict == outcome):
            yield f"In {series(metrics)}, though, it did {outcome} than {model_name(other)}."


def _tuning(results: Results, model: ModelResult) -> Iterator[str]:
    if tuning := results.tuning:
        winner = next(point for point in tuning.points if point.parameters == tuning.best)
        metric = tuning.metric
        yield (
            f"The best of {wording.plural(len(tuning.points), 'setting')} was "
            f"{wording.settings(tuning.best)}. Its {metric_name(metric)} on the grid, "
            f"{measured(metric, winner.metrics[metric].value)}, is open to the optimism of having "
            f"been picked. Report {measured(metric, model.metrics[metric].value)}, for which the "
            "choice was made without the held-out patients."
        )


def _shift(results: Results) -> Iterator[str]:
    if results.shift is None:
        return
    columns = results.shift.columns
    moved = [c.feature for c in columns if abs(c.standardised_difference or 0) >= LARGE_SHIFT]
    if moved:
        yield (
            f"This cohort differs from the training one by half a standard deviation or more in "
            f"{len(moved):,} of {wording.plural(len(columns), 'feature')}: {series(moved, 5)}."
        )
    if blank := [c.feature for c in columns if c.standardised_difference is None]:
        yield f"These are blank or constant, and cannot be compared: {series(blank, 5)}."
    elif not moved:
        yield "No feature differs from the training cohort by half a standard deviation or more."


def _comparison(results: Results) -> Iterator[str]:
    metric = wording.headline_metric(results)
    name = metric_name(metric)
    best, *rest = sorted(results.models, key=lambda label: -_merit(results.models[label], metric))
    leader = results.models[best]
    yield from _chance(results, leader, "The leading model")
    yield (
        f"{capital(wording.design(results))}, the best {name} was that of {the_model(best)}: "
        f"{with_interval(metric, leader.metrics[metric])}."
    )
    yield from _differences(results, best, rest)
    if results.task != "binary":  # With two classes, frequencies alone have an AUC of 0.5.
        yield from _gain_over_prior(results, best)


def _differences(results: Results, best: str, rest: list[str]) -> Iterator[str]:
    metric = wording.headline_metric(results)
    tests = {label: paired_test(results, best, label, metric) for label in rest}
    verdicts = {label: t.verdict for label, t in tests.items() if t and t.p_value is not None}
    beaten = [label for label in verdicts if verdicts[label] == "better"]
    level = [label for label in verdicts if label not in beaten]
    if beaten:
        yield f"It did better than {series(map(the_model, beaten), 12)}."
    if level:
        yield f"It cannot be told apart from {series(map(the_model, level), 12)}."
    if untested := [label for label in rest if label not in verdicts]:
        yield f"It could not be tested against {series(map(the_model, untested), 12)}."

    learners = {label for label, found in results.models.items() if found.model != "prior"}
    differing = dict.fromkeys(
        test.metric
        for test in results.comparisons
        if test.verdict != "not distinguishable" and {test.first, test.second} <= learners
    )
    if len(learners) > 1 and not untested and metric not in differing:
        text = f"Nothing differs in {metric_name(metric)} between the models that use the features"
        other = series(map(metric_name, differing))
        yield f"{text}, though some differ in {other}." if other else f"{text}."

    simple = [label for label, found in results.models.items() if METHODS[found.model].baseline]
    others = [label for label in results.models if label not in simple]
    if best in simple and others:
        outcome = "wins" if set(others) <= set(beaten) else "leads"
        yield f"A simple baseline {outcome}: no other model scored above {the_model(best)}."
    elif others and (close := [label for label in level if label in simple]):
        yield f"A simple baseline may do as well: {series(map(the_model, close))}."


def _gain_over_prior(results: Results, best: str) -> Iterator[str]:
    metric = wording.headline_metric(results)
    ours = results.models[best].metrics[metric].value
    for label, found in results.models.items():
        blind = found.metrics[metric].value
        if found.model == "prior" and label != best and ours is not None and blind is not None:
            yield (
                f"Outcome frequencies alone, with no feature at all, reach "
                f"{measured(metric, blind)}: the best model gains {_gap(metric, ours - blind)}."
            )


def _gap(metric: str, difference: float) -> str:
    return measured(metric, abs(difference)).replace("%", " percentage points")


def _merit(model: ModelResult, metric: str) -> float:
    value = model.metrics[metric].value
    return -math.inf if value is None else merit(metric, value)


def _ranking(results: Results) -> Iterator[str]:
    assert results.selection is not None
    # Features that must be kept come up every time, which says nothing of the criterion.
    forced = list(dict.fromkeys(results.selection.always_keep))
    picks = [ranked for ranked in results.ranking if ranked.pick][len(forced) :]
    stable = sum(ranked.frequency >= STABLE_PICK for ranked in picks)
    if not picks:
        yield f"Keeping {series(forced, 5)} left no place to pick another feature for."
        return
    yield (
        f"The “{results.selection.criterion}” criterion picked {len(picks):,} of "
        f"{wording.plural(len(results.data.features), 'feature')}"
        + (f", beside {series(forced, 5)} (kept regardless)" if forced else "")
        + f": {series((ranked.feature for ranked in picks), 5)}."
    )
    yield (
        f"{stable:,} of them came up again in at least {stated_percent(STABLE_PICK)} of resamples."
        + (" Other patients would give another list." if stable < len(picks) / 2 else "")
    )
    yield (
        "A ranking is no evidence of accuracy: even noise has a top of the list. To measure that, "
        "use fit with --criterion and --top, which ranks again inside each fold."
    )
