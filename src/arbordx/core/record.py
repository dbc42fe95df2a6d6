"""What a study leaves with its final model: summaries made at fit time, and never a patient."""

from dataclasses import dataclass

from arbordx.core.cohort import Cohort
from arbordx.core.origin import Origin
from arbordx.core.rule import Rule


@dataclass(frozen=True)
class Record:
    model_name: str
    seed: int
    origin: Origin
    cohort: Cohort
    rules: tuple[Rule, ...] = ()  # An ensemble's. Features are positions in the model's schema.
