"""What a whole model decides at each node of the single tree inside it."""

from copy import copy

import numpy as np

from arbordx.core.estimator import TableClassifier
from arbordx.core.table import Schema, Table
from arbordx.models.diagnostic import DiagnosticClassifier, learner_of
from arbordx.models.single_tree import SingleTree


def node_decisions(model: TableClassifier) -> np.ndarray:
    """The position of the class that ``model`` predicts for a patient who ends at each node.

    Calibration and a threshold can make that another class than the node's commonest.
    """
    tree, _ = learner_of(model)
    assert isinstance(tree, SingleTree)
    frequencies = Table(tree.trees_.values, Schema(tuple(map(str, tree.classes_))))
    return _without_tree(model)._answer(frequencies)[1]


def _without_tree(model: TableClassifier) -> TableClassifier:
    """A copy that takes each row for its tree's answer, and then decides as ``model`` does."""
    rest = copy(model)
    if isinstance(rest, DiagnosticClassifier):
        rest.ranker_, rest.estimator_ = None, _without_tree(rest.estimator_)
    else:
        rest._probabilities = lambda table: table.values  # type: ignore[method-assign]
    return rest
