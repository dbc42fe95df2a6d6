"""Which of its columns a model's answers can depend on."""

from typing import Any

import numpy as np

from arbordx.core.estimator import TableClassifier
from arbordx.engine.tree import LEAF
from arbordx.models.diagnostic import learner_of
from arbordx.models.multilabel.per_label import PerLabelClassifier


def used_columns(model: TableClassifier) -> np.ndarray:
    """Positions in ``model.schema_``, rising. For trees, the columns that some node asks about."""
    learner: Any
    learner, columns = learner_of(model)
    if isinstance(learner, PerLabelClassifier):
        columns = columns[np.concatenate([used_columns(part) for part in learner.estimators_])]
    elif hasattr(learner, "trees_"):
        nodes = learner.trees_.nodes
        columns = columns[nodes["feature"][nodes["kind"] != LEAF]]
    return np.unique(columns)
