"""The names of the metrics, which way each is better, and which are compared."""

from arbordx.core.origin import Task

TITLES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "brier": "Brier score",
    "expected_cost": "Expected cost",
    "lr_positive": "Positive likelihood ratio",
    "lr_negative": "Negative likelihood ratio",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "average_precision": "Average precision",
    "hamming_loss": "Hamming loss",
    "one_error": "One-error",
    "coverage": "Coverage",
    "ranking_loss": "Ranking loss",
    "macro_auc": "Macro AUC",
}

LOSSES = {"brier", "expected_cost", "hamming_loss", "one_error", "coverage", "ranking_loss"}

# The first of each is the headline.
COMPARED: dict[Task, tuple[str, ...]] = {
    "binary": ("auc", "accuracy", "sensitivity", "specificity", "expected_cost", "brier"),
    "multiclass": ("accuracy", "auc", "brier"),
    "multilabel": (
        "average_precision",
        "hamming_loss",
        "one_error",
        "coverage",
        "ranking_loss",
        "macro_auc",
    ),
}


def merit(metric: str, value: float) -> float:
    """The value, turned so that higher is better."""
    return -value if metric in LOSSES else value
