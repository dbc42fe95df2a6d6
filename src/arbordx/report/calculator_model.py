"""A model as plain data, for ``calculator_assets/model.js`` to predict with.

Each estimator becomes an object whose ``kind`` names its counterpart there. A method that takes
the mean of its ``trees_`` needs nothing here.
"""

import sys
from typing import Any

import numpy as np

from arbordx.core.estimator import TableClassifier
from arbordx.engine.tree import BINS, CUT, LEAF, SPREAD, Trees
from arbordx.models.adaboost import AdaBoostClassifier
from arbordx.models.cart import CARTClassifier
from arbordx.models.combined_forest import CombinedForestClassifier
from arbordx.models.decision import Decision, decision_of
from arbordx.models.diagnostic import DiagnosticClassifier, learner_of
from arbordx.models.improved_forest import ImprovedForestClassifier
from arbordx.models.multilabel.per_label import PerLabelClassifier

# A threshold may be exactly some patient's risk, and a browser's exp() may round the other way.
_EXP_ROUNDING = 1e-12


def plain_model(model: Any, fields: np.ndarray) -> dict[str, Any]:
    """``fields`` gives, for each of the model's columns, its position in the form."""
    if isinstance(model, DiagnosticClassifier):
        return _plain_diagnostic(model, fields)
    if isinstance(model, PerLabelClassifier):
        parts = [plain_model(part, fields) for part in model.estimators_]
        return {"kind": "perLabel", "parts": parts, "multilabel": model.multilabel_}
    trees = {"trees": _plain_trees(model.trees_, fields)}
    if isinstance(model, ImprovedForestClassifier):
        return {"kind": "improved", "decision": _plain_decision(model.decision_, model), **trees}
    if isinstance(model, CombinedForestClassifier):
        return {"kind": "combined", "sizes": model.sizes_, **trees}
    if isinstance(model, AdaBoostClassifier):
        return {"kind": "boosted", "weight": float(model.estimator_weights_.sum() or 1), **trees}
    if isinstance(model, CARTClassifier):
        decision = threshold_of(model)
        plain = decision and _plain_decision(decision, model)
        return {"kind": "cart", "decision": plain, "costs": model._class_costs().tolist(), **trees}
    return {"kind": "mean", "multilabel": model.multilabel_, **trees}


def threshold_of(model: TableClassifier) -> Decision | None:
    """How a model of two classes decides, unless it just takes the more probable."""
    if isinstance(model, CARTClassifier) and len(model.classes_) == 2:
        return Decision(model._positive(), float(1 / (1 + model.miss_cost)), "none")
    return decision_of(model)


def is_calibrated(model: TableClassifier) -> bool:
    decision = decision_of(model)
    if decision is not None and decision.slope is not None:
        return True
    if isinstance(model, PerLabelClassifier):
        return model.multilabel_ and all(map(is_calibrated, model.estimators_))
    return isinstance(model, DiagnosticClassifier) and is_calibrated(model.estimator_)


def _plain_diagnostic(model: DiagnosticClassifier, fields: np.ndarray) -> dict[str, Any]:
    picked = fields if model.ranker_ is None else fields[model.ranker_.selected_]
    inner = plain_model(model.estimator_, picked)
    if (decision := model.decision_) is None:
        return inner
    return {
        "kind": "diagnostic",
        "inner": inner,
        "decision": _plain_decision(decision, model),
        "fromProbability": decision.source == "out-of-bag" or not model.calibrate,
    }


def _plain_decision(decision: Decision, model: TableClassifier) -> dict[str, Any]:
    uses_exp = is_calibrated(model) or isinstance(learner_of(model)[0], AdaBoostClassifier)
    return {
        "positive": int(decision.positive),
        "threshold": float(decision.threshold * (1 - _EXP_ROUNDING * uses_exp)),
        "slope": None if decision.slope is None else float(decision.slope),
        "intercept": float(decision.intercept),
    }


def _plain_trees(trees: Trees, fields: np.ndarray) -> dict[str, Any]:
    """A leaf is a position in ``answers``; any other node is [field, first child, missing, test].

    ``missing`` is a branch, or the children's weights where the row is spread. ``test`` is a cut,
    the bins' upper edges, or an object with the branch of each category.
    """
    is_leaf = trees.nodes["kind"] == LEAF
    answers, answer_of = np.unique(trees.values[is_leaf], axis=0, return_inverse=True)
    leaves = np.zeros(len(is_leaf), np.int64)
    leaves[is_leaf] = answer_of.ravel()
    nodes: list[Any] = leaves.tolist()
    positions = np.flatnonzero(~is_leaf)
    inner = trees.nodes[positions]
    cuts = inner["cut"].clip(max=sys.float_info.max)  # JSON has no infinity.
    parts = (positions, inner["kind"], fields[inner["feature"]], inner["missing_branch"], cuts)
    for index, kind, field, missing, cut in zip(*(part.tolist() for part in parts), strict=True):
        children = trees.children(index)
        if missing == SPREAD:
            missing = trees.nodes["weight"][children.start : children.stop].tolist()
        test = cut if kind == CUT else _plain_routes(trees.routes_of(index), kind)
        nodes[index] = [field, children.start, missing, test]
    return {"nodes": nodes, "roots": trees.roots.tolist(), "answers": answers.tolist()}


def _plain_routes(routes: np.ndarray, kind: int) -> list[float] | dict[int, int]:
    if kind == BINS:
        return routes["value"][:-1].tolist()
    return {int(code): branch for code, branch in routes.tolist()}
