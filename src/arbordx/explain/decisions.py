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


class _AtNodes(TableClassifier):
    """Stands in for a tree. Each row is the class frequencies of the node where a patient ends."""

    def __init__(self, tree: TableClassifier) -> None:
        self.tree = tree

    def _probabilities(self, table: Table) -> np.ndarray:
        return table.values

    def _decide(self, probabilities: np.ndarray) -> np.ndarray:
        return self.tree._decide(probabilities)


def _without_tree(model: TableClassifier) -> TableClassifier:
    """The same calibration and threshold, around the stand-in."""
    if not isinstance(model, DiagnosticClassifier):
        return _AtNodes(model)
    wrapper = copy(model)
    wrapper.ranker_, wrapper.estimator_ = None, _without_tree(model.estimator_)
    return wrapper
