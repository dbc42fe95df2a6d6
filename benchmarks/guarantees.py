"""Do the intervals cover the truth, and does a sensitivity target hold? A seeded simulation.

Each study draws 400 patients at 35% prevalence and is analysed as `arbordx fit` would. The truth
is its final model's performance on 50,000 new patients.

    python benchmarks/guarantees.py target cost ranked [--studies 1000] [--jobs 2]
"""

import argparse
from collections.abc import Callable

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import binomtest

from arbordx.core.estimator import TableClassifier
from arbordx.core.origin import Outcome
from arbordx.core.patients import Patients, prepare_patients
from arbordx.metrics import auc
from arbordx.models.diagnostic import learner_of
from arbordx.study.fold import Sides
from arbordx.study.plan import Plan
from arbordx.study.recipe import Recipe
from arbordx.study.results import Goal, Selection
from arbordx.study.runner import Runner
from arbordx.study.scoring import Scorer
from arbordx.study.validation import validate_all

PATIENTS, NEW_PATIENTS, PREVALENCE = 400, 50_000, 0.35
OUTCOME = Outcome("binary", (), ("well", "ill"), positive=1)
TARGET = Goal(sensitivity=0.95, confidence=0.95)


def shifts(n_columns: int) -> np.ndarray:
    """How far cases lie from the others, in standard deviations: five markers, then noise."""
    if n_columns == 10:
        return np.array([1.0, 0.8, 0.6, 0.5, 0.4, 0, 0, 0, 0, 0])
    return np.pad(np.full(20, 0.3), (0, n_columns - 20))


def draw(n_rows: int, shift: np.ndarray, *seed: int) -> Patients:
    random = np.random.default_rng(seed)
    ill = random.random(n_rows) < PREVALENCE
    return prepare_patients(
        random.standard_normal((n_rows, len(shift))) + np.outer(ill, shift), ill
    )


def truth(model: TableClassifier, shift: np.ndarray, study: int) -> dict[str, float]:
    """Only the columns that the model reads are drawn, which spares 50,000 x 4,000 numbers."""
    learner, columns = learner_of(model)
    new = draw(NEW_PATIENTS, shift[columns], study, 1)
    if learner is not model and model.ranker_ is not None:
        model.ranker_.selected_ = np.arange(len(columns))
    probabilities, flagged = model._answer(new.table)
    return {
        "auc": auc(new.y, probabilities[:, 1]),
        "sensitivity": flagged[new.y == 1].mean(),
        "specificity": 1 - flagged[new.y == 0].mean(),
    }


def ranked(model: str, study: int) -> dict[str, bool]:
    recipe, shift = Recipe(model, OUTCOME, goal=TARGET, selection=Selection(top=15)), shifts(4000)
    true = truth(recipe.fit(draw(PATIENTS, shift, study, 0), study), shift, study)
    return {"sensitivity falls short, top 15 of 4,000": true["sensitivity"] < 0.95}


def validated(goal: Goal, model: str, study: int) -> dict[str, bool]:
    recipe, shift = Recipe(model, OUTCOME, goal=goal), shifts(10)
    patients = draw(PATIENTS, shift, study, 0)
    true = truth(recipe.fit(patients, study), shift, study)
    splits = Plan(seed=study).splits(patients)
    folds = validate_all({model: recipe}, splits, Sides(patients, patients), Runner(), "")[model]
    found = Scorer(OUTCOME, goal.miss_cost).compared_metrics(folds.held_out)
    events = {f"{name} covered": found[name].low <= true[name] <= found[name].high for name in true}
    if goal.sensitivity:
        events["sensitivity falls short"] = true["sensitivity"] < goal.sensitivity
    return events


SCENARIOS: dict[str, Callable[[str, int], dict[str, bool]]] = {
    "target": lambda model, study: validated(TARGET, model, study),
    "cost": lambda model, study: validated(Goal(), model, study),
    "ranked": ranked,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="+", choices=SCENARIOS)
    parser.add_argument("--model", default="forest")
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    print("| Scenario | Event | Share of studies (95% interval) |\n|---|---|---|")
    for name in arguments.scenarios:
        jobs = (delayed(SCENARIOS[name])(arguments.model, n) for n in range(arguments.studies))
        studies = Parallel(arguments.jobs)(jobs)
        for event in studies[0]:
            share = binomtest(sum(int(study[event]) for study in studies), len(studies))
            low, high = share.proportion_ci(method="wilson")
            print(
                f"| {name} | {event} | {share.statistic:.1%} ({low:.1%} to {high:.1%}) |",
                flush=True,
            )


if __name__ == "__main__":
    main()
