"""The table of model names. It imports no estimator until one is asked for."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal

from arbordx.errors import unknown_name

# How a method meets each kind of outcome. "per label" fits one copy for each of several labels.
Outcomes = Literal["two classes", "classes", "per label", "any", "labels"]


@dataclass(frozen=True)
class Method:
    title: str
    location: str  # Module, under arbordx.models, and class.
    outcomes: Outcomes = "classes"
    defaults: dict[str, Any] = field(default_factory=dict)
    savable: bool = True
    calibrate: bool = True  # False where the method's own probabilities are the risks to show.
    baseline: bool = False

    @property
    def class_name(self) -> str:
        return self.location.rpartition(".")[2]

    def load_class(self) -> Any:
        module = import_module(f"arbordx.models.{self.location.rpartition('.')[0]}")
        return getattr(module, self.class_name)


def _tree(title: str, location: str) -> Method:
    return Method(title, location, "per label", calibrate=False)


def _baseline(title: str, name: str, outcomes: Outcomes = "classes", *, calibrate: bool) -> Method:
    location = f"baselines.{name}"
    return Method(title, location, outcomes, savable=False, calibrate=calibrate, baseline=True)


def _rival(title: str, location: str) -> Method:
    return Method(title, f"multilabel.{location}", "labels", savable=False)


METHODS = {
    "id3": _tree("ID3 tree", "id3.ID3Classifier"),
    "c45": _tree("C4.5 tree", "c45.C45Classifier"),
    "cart": _tree("CART tree", "cart.CARTClassifier"),
    "bagging": Method(
        "bagged trees",
        "forest.RandomForestClassifier",
        defaults={"max_features": None, "oob_score": True},
    ),
    "forest": Method(
        "random forest", "forest.RandomForestClassifier", defaults={"oob_score": True}
    ),
    "irfa": Method(
        "improved random forest", "improved_forest.ImprovedForestClassifier", "two classes"
    ),
    "cforest": Method("combined forest", "combined_forest.CombinedForestClassifier"),
    "adaboost": Method("AdaBoost", "adaboost.AdaBoostClassifier"),
    "erf": Method("extremely randomised forest", "extra_trees.ExtraTreesClassifier", "any"),
    "knn": _baseline("k nearest neighbours", "KNNBaseline", calibrate=True),
    "svm": _baseline("support vector machine", "SVMBaseline", calibrate=True),
    "logistic": _baseline("logistic regression", "LogisticBaseline", calibrate=False),
    "prior": _baseline("outcome frequencies alone", "PriorBaseline", "any", calibrate=False),
    "mlknn": _rival("ML-kNN", "mlknn.MLkNNClassifier"),
    "bpmll": _rival("BP-MLL", "bpmll.BPMLLClassifier"),
    "ranksvm": _rival("Rank-SVM", "rank_svm.RankSVMClassifier"),
    "bsvm": _rival("one SVM a label", "binary_svm.BinarySVMClassifier"),
    "ecc": _rival("ensemble of classifier chains", "chains.ChainEnsembleClassifier"),
    "lift": _rival("LIFT", "lift.LIFTClassifier"),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise unknown_name("model", name, METHODS)
    return METHODS[name]
