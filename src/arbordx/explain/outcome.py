"""What a model predicts, in the user's own words."""

from arbordx.core.estimator import TableClassifier
from arbordx.core.origin import Outcome
from arbordx.models.cart import CARTClassifier
from arbordx.models.decision import decision_of


def outcome_of(model: TableClassifier) -> Outcome:
    """From the study that made the model or, for one fitted in Python, from its classes."""
    if model.record_ is not None:
        return model.record_.origin.outcome
    names = tuple(str(name) for name in model.classes_)
    if model.multilabel_:
        return Outcome("multilabel", (), names)
    if len(names) != 2:
        return Outcome("multiclass", (), names)
    if decision := decision_of(model):
        return Outcome("binary", (), names, decision.positive)
    positive = model._positive() if isinstance(model, CARTClassifier) else 1
    return Outcome("binary", (), names, positive)
