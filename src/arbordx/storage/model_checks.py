"""Whether the parts of a loaded model fit together, so that every use of it is safe.

A method that keeps its trees in ``trees_`` needs nothing here. One that keeps positions or sizes
of its own gives them a line in ``_check_method``.
"""

from typing import Any

import numpy as np

from arbordx.core.estimator import TableClassifier
from arbordx.core.patients import MAX_CLASSES
from arbordx.core.table import MAX_CATEGORIES, Schema
from arbordx.engine.tree import LEAF, Trees
from arbordx.models.adaboost import AdaBoostClassifier
from arbordx.models.cart import CARTClassifier, PruningPath
from arbordx.models.combined_forest import CombinedForestClassifier
from arbordx.models.decision import DecidingClassifier, Decision
from arbordx.models.diagnostic import DiagnosticClassifier
from arbordx.models.improved_forest import ImprovedForestClassifier
from arbordx.models.ranker import FeatureRanker
from arbordx.models.single_tree import SingleTree
from arbordx.storage.faults import require, require_array, require_positions
from arbordx.storage.record_checks import check_record
from arbordx.storage.tree_checks import check_trees

_ROUNDING = 1e-9
_LARGEST = 1e100  # Of a tree's weight or a calibration's slope: their sums stay finite.


def check_model(model: Any) -> None:
    require(isinstance(model, TableClassifier), "it is not a classifier")
    _check_schema(model.schema_)
    _check_classes(model)
    require_array(model.feature_ranges_, "feature_ranges_", np.float64, len(model.schema_), 2)
    require(~np.isinf(model.feature_ranges_), "a column's range is infinite")
    if hasattr(model, "trees_"):
        check_trees(model.trees_, model.schema_.n_categories, len(model.classes_))
        _check_answers(model.trees_, _tree_weights(model), model.multilabel_)
    if isinstance(model, DecidingClassifier):
        _check_decision(model.decision_, model)
    _check_method(model)
    if model.record_ is not None:
        check_record(model.record_, model)


def _check_method(model: TableClassifier) -> None:
    if isinstance(model, SingleTree):
        require(len(model.trees_) == 1, "a single tree has several roots")
    if isinstance(model, CARTClassifier):
        _check_pruning_path(model.pruning_path_)
        model._class_costs()  # Refuses a positive class that is none of the classes.
    if isinstance(model, CombinedForestClassifier):
        _check_forest_sizes(model)
    if isinstance(model, ImprovedForestClassifier):
        require(model.decision_.slope is not None, "the calibration is absent")
        require(sum(c.chosen for c in model.candidates_) == 1, "not one candidate is chosen")
    if isinstance(model, DiagnosticClassifier):
        _check_diagnostic(model)
    if hasattr(model, "estimators_"):
        require(len(model.estimators_) == len(model.classes_), "a label has no model, or two")
        for part in model.estimators_:
            _check_part(part, model.schema_, np.arange(2), multilabel=False)


def _check_schema(schema: Schema) -> None:
    require(0 < len(set(schema.names)) == len(schema), "columns are absent or named twice")
    require_positions(list(schema.categories), len(schema), "a categorical column")
    for levels in schema.categories.values():
        require(
            0 < len(set(levels)) == len(levels) <= MAX_CATEGORIES,
            "a column's categories are absent, repeated or too many",
        )


def _check_classes(model: TableClassifier) -> None:
    classes = model.classes_
    require(classes.ndim == 1 and classes.dtype.kind != "V", "classes_ has the wrong type or shape")
    if model.multilabel_:
        require(model._accepts_labels, "this estimator cannot have several labels")
        is_counted = classes.dtype.kind == "i" and np.array_equal(classes, range(len(classes)))
        require(is_counted and len(classes), "the labels are out of order")
    else:
        require(0 < len(classes) <= MAX_CLASSES, "the classes are absent or too many")
        require(classes[:-1] < classes[1:], "the classes are out of order")


def _tree_weights(model: Any) -> np.ndarray:
    if not isinstance(model, AdaBoostClassifier):
        return np.ones(len(model.trees_))
    for name in ("estimator_weights_", "estimator_errors_"):
        require_array(getattr(model, name), name, np.float64, len(model.trees_))
    require_positions(model.estimator_weights_, _LARGEST, "a tree's weight")
    return model.estimator_weights_


def _check_answers(trees: Trees, tree_weights: np.ndarray, multilabel: bool) -> None:
    """A tree shares its weight among the classes, so probabilities lie from 0 to 1."""
    whole = np.repeat(tree_weights, np.diff(trees.roots, append=len(trees.nodes)))
    is_share = (trees.values >= 0) & (trees.values <= whole[:, None] * (1 + _ROUNDING))
    require(is_share, "a node's answer is out of range")
    if not multilabel:
        is_whole = np.abs(trees.values.sum(axis=1) - whole) <= whole * _ROUNDING
        require(is_whole | (trees.nodes["kind"] != LEAF), "a leaf's answers do not add up")


def _check_decision(decision: Decision | None, model: TableClassifier) -> None:
    is_binary = len(model.classes_) == 2 and not model.multilabel_
    require((decision is not None) == is_binary, "the threshold does not fit the classes")
    if decision is not None:
        require_positions(decision.positive, 2, "the positive class")
        for threshold in (decision.threshold, decision.average_threshold or 0):
            require_positions(threshold, 1 + _ROUNDING, "the threshold")
        curve = np.abs([decision.slope or 0, decision.intercept])
        require_positions(curve, _LARGEST, "the calibration")


def _check_pruning_path(path: PruningPath) -> None:
    require_array(path.n_leaves, "pruning_path_", np.int64, None)
    require((path.cv_error is None) == (path.cv_standard_error is None), "pruning_path_ has a gap")
    for figures in (path.alphas, path.resubstitution_error, path.cv_error, path.cv_standard_error):
        if figures is not None:
            require_array(figures, "pruning_path_", np.float64, len(path.n_leaves))
    require_positions(path.chosen, len(path.n_leaves), "the level of pruning")


def _check_forest_sizes(model: CombinedForestClassifier) -> None:
    sizes, searched = model.sizes_, model.searched_sizes_
    require(sum(sizes) == len(model.trees_) and min(sizes) > 0, "sizes_ does not fit the trees")
    require_array(searched, "searched_sizes_", np.int64, None)
    require_array(model.search_accuracy_, "search_accuracy_", np.float64, len(searched))
    require(np.isin(sizes, searched), "sizes_ does not fit the search")


def _check_diagnostic(model: DiagnosticClassifier) -> None:
    schema = model.schema_
    if model.ranker_ is not None:
        _check_ranker(model.ranker_, schema)
        schema = schema.select(model.ranker_.selected_)
    _check_part(model.estimator_, schema, model.classes_, multilabel=model.multilabel_)
    decision = model.decision_
    if decision is not None and decision.slope is None:
        require(not model.calibrate, "the calibration is absent")


def _check_ranker(ranker: FeatureRanker, schema: Schema) -> None:
    require(ranker.schema_ == schema, "the ranker has other columns than the model")
    require_array(ranker.scores_, "scores_", np.float64, len(schema))
    require_array(ranker.selected_, "selected_", np.int64, None)
    require_positions(ranker.selected_, len(schema), "a picked column")
    require(len(ranker.selected_) <= len(schema), "a column is picked twice")


def _check_part(
    part: TableClassifier, schema: Schema, classes: np.ndarray, *, multilabel: bool
) -> None:
    """A part is handed tables without a second look, so it must expect just what it will get."""
    check_model(part)
    require(part.schema_ == schema, "a part has other columns than the model")
    require(
        part.multilabel_ == multilabel and part.classes_.tolist() == classes.tolist(),
        "a part has other classes than the model",
    )
