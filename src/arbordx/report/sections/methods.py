"""The methods, in words, from what was really run."""

from collections.abc import Iterator

import numpy as np

from arbordx.models.decision import decision_of
from arbordx.models.registry import METHODS
from arbordx.report import wording
from arbordx.report.document import Blocks, Paragraph, Table
from arbordx.report.sections.held_out import has_one_model
from arbordx.report.wording import plural, series, stated_percent
from arbordx.study.results import Goal, Results, Selection
from arbordx.study.scoring import FOLD_INFLATION
from arbordx.study.study import Study

_DESCRIPTIONS = {
    "id3": "an ID3 tree (Quinlan 1986), with numeric features cut into quantile bins",
    "c45": "a C4.5 tree (Quinlan 1993)",
    "cart": "a CART tree (Breiman et al. 1984)",
    "bagging": "an ensemble of {n_estimators} bagged trees (Breiman 1996)",
    "forest": "a random forest of {n_estimators} trees (Breiman 2001)",
    "irfa": "an improved random forest of {n_estimators} trees (Wang and Shan 2016)",
    "cforest": "a combined forest: the majority of {n_forests} random forests whose sizes did best "
    "in an inner cross-validation (Ren, Wang and Chen)",
    "adaboost": "AdaBoost with up to {n_estimators} rounds (Freund and Schapire 1997)",
    "erf": "a forest of {n_estimators} extremely randomised trees (Geurts et al. 2006)",
}
_CRITERIA = {
    "ttest": "Welch’s t statistic",
    "kl": "the symmetric Kullback–Leibler divergence",
    "chernoff": "the Bhattacharyya distance",
    "roc": "the distance of their AUC from 0.5",
    "wilcoxon": "the Wilcoxon rank-sum statistic",
}
_SCORES = {
    "out-of-bag": "out-of-bag scores",
    "inner folds": "the scores of an inner cross-validation",
    "held-out": "the scores of patients kept back from training",
}
_TESTS = {
    "corrected resampled t": "the corrected resampled t-test over folds (Nadeau and Bengio 2003)",
    "paired t": "the plain paired t-test over folds",
    "DeLong": "DeLong’s test",
    "McNemar": "McNemar’s test",
    "paired t over patients": "a paired t-test over patients",
}


def methods(study: Study) -> Blocks:
    results = study.results
    if results.command == "rank":
        yield Paragraph(" ".join(_ranking(results)))
        return
    for sentences in (_models(study), _validation(results), _statistics(results)):
        yield Paragraph(" ".join(sentences))
    yield Table(
        "settings",
        "Every setting of the models."
        + (" Tuned ones are at their best." if results.tuning else ""),
        ["Model", "Settings"],
        [
            [wording.model_heading(label), wording.settings(model.parameters) or "None"]
            for label, model in results.models.items()
        ],
    )


def _ranking(results: Results) -> Iterator[str]:
    assert results.selection is not None
    yield _selection(results.selection, results)
    yield (
        f"To see how much the picks depend on the sample, the ranking was repeated on "
        f"{results.validation.repeats:,} random stratified halves of the patients. No model was "
        "fitted."
    )


def _models(study: Study) -> Iterator[str]:
    results = study.results
    if has_one_model(study):
        (_, main), *others = results.models.items()
        described = _DESCRIPTIONS.get(main.model, wording.model_name(main.model))
        yield f"The model was {described.format_map(main.parameters)}."
        if results.task == "multilabel" and METHODS[main.model].outcomes == "per label":
            yield "There was one tree for each label."
        if others:
            yield f"It was compared with {series(_baseline(label) for label, _ in others)}."
    else:
        names = series(map(wording.model_name, results.models), 30)
        yield f"These models were fitted and tested on identical splits: {names}."
    if np.isnan(study.dataset.patients.table.values).any():
        yield "Rows with missing values were kept; trees need no imputation."
        if any(
            not METHODS[m.model].savable and m.model != "prior" for m in results.models.values()
        ):
            yield "For other models, a missing value was flagged and set to the training mean."
    if results.selection:
        yield _selection(results.selection, results)
        if len(results.models) > 1:
            yield "Every model was given only those features."
    if results.goal:
        yield from _calibration(study)
        yield _threshold(results, results.goal)
        yield from _target_scores(study, results.goal)
    elif results.task == "multilabel" and has_one_model(study) and study.model is not None:
        yield "A label was predicted at a probability of 0.5 or more."


def _baseline(label: str) -> str:
    if label == "logistic":
        return "ridge-penalised logistic regression on standardised features"
    return wording.model_name(label)


def _selection(selection: Selection, results: Results) -> str:
    text = f"Features were ranked by {_CRITERIA[selection.criterion]}"
    if results.task != "binary":
        text += ", each class against the rest"
    if selection.shrinkage and selection.criterion not in ("roc", "wilcoxon"):
        text += f", with class variances shrunk by {selection.shrinkage:g} towards the pooled one"
    text += f", and up to {selection.top:,} were kept"
    if selection.redundancy:
        text += f", with a penalty of {selection.redundancy:g} on correlation with earlier picks"
    if selection.always_keep:
        text += f"; {series(f'“{name}”' for name in selection.always_keep)} came first regardless"
    return f"{text}."


def _calibration(study: Study) -> Iterator[str]:
    decision = None if study.model is None else decision_of(study.model)
    if decision is None:
        models = study.results.models.items()
        calibrated = [label for label, model in models if model.parameters.get("calibrate")]
        if calibrated:
            names = series(map(wording.model_name, calibrated), 30)
            yield f"A logistic curve (Platt 1999) turned scores into risks for {names}."
    elif decision.slope is None:
        yield "The model’s own probabilities were taken as risks, without recalibration."
    else:
        yield f"Risks came from a logistic curve (Platt 1999) on {_SCORES[decision.source]}."
    if decision is not None and decision.source == "held-out":
        yield (
            "In every fit, the final one too, a stratified part of the patients was kept back from "
            "training, and served only for calibration or the threshold."
        )


def _threshold(results: Results, goal: Goal) -> str:
    if goal.sensitivity and goal.confidence:
        return (
            f"The threshold was an order statistic of the cases’ risks, chosen to give a "
            f"sensitivity of at least {stated_percent(goal.sensitivity)} with "
            f"{stated_percent(goal.confidence)} confidence (Tong, Feng and Li 2018)."
        )
    if goal.sensitivity:
        return (
            "The threshold was the quantile of the cases’ risks that gives a sensitivity "
            f"of {stated_percent(goal.sensitivity)} on average."
        )
    text = (
        f"A missed case was taken to cost {goal.miss_cost:g} false "
        f"alarm{'' if goal.miss_cost == 1 else 's'}, which puts the threshold at a risk of "
        f"{1 / (1 + goal.miss_cost):.3g}."
    )
    for label, model in results.models.items():
        if (fixed := model.parameters.get("score_threshold")) is not None:
            text += (
                f" For {wording.model_name(label)} it was fixed instead at a score of {fixed:g}."
            )
    return text


def _target_scores(study: Study, goal: Goal) -> Iterator[str]:
    if not goal.sensitivity:
        return
    if study.model is not None and (decision := decision_of(study.model)):
        yield f"Those risks were taken from {_SCORES[decision.source]}."
    if goal.confidence and study.results.validation.group:
        yield "Each patient counted once, with the lowest risk among their rows."


def _validation(results: Results) -> Iterator[str]:
    validation = results.validation
    if validation.method == "external":
        yield (
            f"The model was frozen, with any calibration and threshold, and was measured "
            f"{wording.design(results)}. Nothing was refitted."
        )
        return
    yield f"Performance was measured {wording.design(results)}."
    if validation.method != "test file":
        whole = f", and the rows of one “{validation.group}” stayed together" * bool(
            validation.group
        )
        yield f"Splits were random and stratified by outcome{whole}."
    yield (
        "Every step that learns from data, including any ranking, pruning, calibration and "
        "threshold, saw only the training rows of its split."
    )
    if tuning := results.tuning:
        by = (
            f"{tuning.inner_folds}-fold cross-validation"
            if tuning.by == "cv"
            else "out-of-bag scores"
        )
        yield (
            f"Within each training set, the best of {plural(len(tuning.points), 'setting')} by "
            f"{wording.metric_name(tuning.metric)} was chosen afresh, from {by}."
        )
    if results.command == "fit" and validation.method == "test file":
        yield f"The model that was tested is the final one, fitted to {results.data.name}."
    elif results.command == "fit":
        yield (
            f"The final model was then refitted to all {plural(results.data.rows, 'row')}, so the "
            "figures describe the procedure that made it."
        )
    for label, model in results.models.items():
        if results.goal and (share := model.parameters.get("calibration_fraction")):
            yield (
                f"In every fit of {wording.model_name(label)}, {stated_percent(share)} of the rows "
                "were kept back from training, for the calibration and the threshold."
            )


def _statistics(results: Results) -> Iterator[str]:
    validation = results.validation
    if validation.folds:
        yield "The AUC is the mean over folds (LeDell et al. 2015); other metrics pool the folds."
    if results.task != "binary":
        kind = "label" if results.task == "multilabel" else "class"
        yield f"The overall AUC gives each {kind}, against the rest, equal weight."
    if results.task == "multiclass":
        yield "The Brier score is summed over the classes, and so runs from 0 to 2."
    if results.task == "multilabel":
        yield "Rows with no label, or with all, are left out of the four ranking metrics."
    yield from _intervals(results)
    tests = dict.fromkeys(_TESTS[c.test] for c in results.comparisons if c.test in _TESTS)
    if tests:
        holm = ", with Holm’s adjustment within each metric" * (len(results.models) > 2)
        yield f"Models were compared by {series(tests)}, two-sided at the 5% level{holm}."
    yield f"The software was arbordx {results.software['arbordx']}, with seed {validation.seed}."


def _intervals(results: Results) -> Iterator[str]:
    validation, is_binary = results.validation, results.task == "binary"
    means = "from a beta approximation for proportions and other means"
    if not validation.folds:
        means = "Wilson’s for proportions, from a beta approximation for other means"
    yield f"Intervals are 95%: {means}, and logit influence-function intervals for the AUC."
    if is_binary and results.command != "compare":
        yield "Likelihood ratios have log intervals, and calibration has Wald’s."
    if validation.folds:
        variances = "Variances, except those of calibration," if is_binary else "Variances"
        yield f"{variances} were multiplied by {FOLD_INFLATION:g}, since folds share training rows."
        if results.goal and results.goal.sensitivity:
            yield "The variance that comes from the folds’ differing thresholds was added."
    if validation.group:
        yield "Intervals allow for one patient’s rows being alike."
    if validation.repeats > 1:
        yield "Estimates and interval ends were averaged over the repeats, which add no patients."
