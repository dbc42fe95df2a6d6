"""Which features matter: their ranking, their importance and the rules that use them."""

import numpy as np
import pandas as pd

from arbordx.core.estimator import TableClassifier
from arbordx.models.diagnostic import learner_of
from arbordx.models.multilabel.per_label import PerLabelClassifier
from arbordx.models.single_tree import SingleTree
from arbordx.report import cells, wording
from arbordx.report.document import Blocks, Figure, Row, Table
from arbordx.report.figures.estimates import importance_bars
from arbordx.report.figures.spectra import mean_spectra
from arbordx.report.sections.held_out import class_members
from arbordx.study.results import Importance, RuleResult
from arbordx.study.study import Study

FEWEST_SPECTRUM_COLUMNS = 100
_MOST_SPECTRA, _MOST_BARS = 6, 15


def ranking(study: Study) -> Blocks:
    results = study.results
    if not results.ranking:
        return
    yield from _spectra(study)
    parts = "resamples" if results.command == "rank" else "training sets"
    n_picks = sum(ranked.pick is not None for ranked in results.ranking)
    yield Table(
        "ranking",
        f"The features picked from all of {results.data.name}, then the best of the rest, with the "
        f"share of {parts} that picked each. Of neighbours that carry one signal, each may be "
        "picked only now and then.",
        ["Feature", "Pick", "Score", "Picked in"],
        [
            [
                ranked.feature,
                "" if ranked.pick is None else cells.count(ranked.pick),
                cells.number(ranked.score, wording.significant),
                cells.percent(ranked.frequency),
            ]
            for ranked in results.ranking
        ],
        most_shown=min(n_picks + 5, 50),
    )


def reliance(study: Study) -> Blocks:
    appraisal = study.results.appraisal
    if appraisal and appraisal.importances:
        yield from _importances(appraisal.importances)
    if appraisal and appraisal.rules:
        yield _rules(appraisal.rules, is_tree=study.model is not None and _is_tree(study.model))


def _is_tree(model: TableClassifier) -> bool:
    return isinstance(learner_of(model)[0], SingleTree | PerLabelClassifier)


def _spectra(study: Study) -> Blocks:
    table = study.dataset.patients.table
    numeric = np.flatnonzero(table.schema.n_categories == 0)
    classes = sorted(class_members(study.dataset), key=lambda found: -found[1].sum())
    if len(numeric) < FEWEST_SPECTRUM_COLUMNS or not classes:
        return
    names = pd.Series(table.schema.names).iloc[numeric]
    masses = pd.to_numeric(names, errors="coerce").to_numpy(float)
    # A few named columns beside a spectrum, such as age, are no part of it.
    if (has_mass := np.isfinite(masses)).mean() > 0.9:
        numeric, names, x, x_label = numeric[has_mass], names[has_mass], masses[has_mass], "m/z"
    else:
        x, x_label = numeric + 1.0, "Feature number"
    frame = pd.DataFrame(table.values, copy=False)
    means = {name: frame[rows].mean().to_numpy()[numeric] for name, rows in classes[:_MOST_SPECTRA]}
    picked = [ranked.feature for ranked in study.results.ranking if ranked.pick]
    caption = "The mean of each class across all features, with the picked ones marked."
    if len(means) < len(study.results.data.classes):
        caption += f" Only the largest {len(means)} are drawn."
    drawing = mean_spectra(x, x_label, means, np.flatnonzero(names.isin(picked)))
    yield Figure("spectra", caption, drawing)


def _importances(importances: list[Importance]) -> Blocks:
    top = importances[:_MOST_BARS]
    spread = " Lines span one SD between folds." if top[0].sd is not None else ""
    yield Figure(
        "importance",
        f"Permutation importance on held-out rows, for the top {len(top)}.{spread} Correlated "
        "features stand in for one another, so each may look small. Importance is not cause.",
        importance_bars(top),
    )
    yield Table(
        "importance",
        "The rise in Brier score when one feature is shuffled: mean (SD between folds).",
        ["Feature", "Rise"],
        [[found.feature, cells.mean_and_sd(found.mean, found.sd)] for found in importances],
        most_shown=5,
    )


def _rules(rules: list[RuleResult], *, is_tree: bool) -> Table:
    columns = ["If", "Then", "Support", "Precision"]
    if is_tree:
        caption = (
            "The tree as rules, those that cover most rows first. Support is the number of "
            "training rows that meet a rule, and precision the share of them with its outcome, "
            "which is optimistic."
        )
        rules = sorted(rules, key=lambda rule: -rule.support)
    else:
        caption = (
            "Rules drawn from the trees’ paths. They sketch the model, and do not make its "
            "predictions. Support is the number of held-out rows that meet a rule, precision the "
            "share of them with its outcome, and stability the share of folds that found it."
        )
    has_stability = any(rule.stability is not None for rule in rules)
    rows: list[Row] = [
        [
            " and ".join(rule.conditions) or "always",
            rule.outcome,
            cells.count(rule.support),
            cells.percent(rule.precision),
            *[cells.percent(rule.stability)] * has_stability,
        ]
        for rule in rules
    ]
    return Table("rules", caption, columns + ["Stability"] * has_stability, rows, most_shown=30)
