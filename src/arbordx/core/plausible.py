"""When a new patient is so unlike the training data that a prediction deserves a note."""

import numpy as np

MANY_MISSING = 0.3  # A row with at least this share of its features missing gets a note.


def plausible_ranges(ranges: np.ndarray) -> np.ndarray:
    """columns x 2: a value below the first or above the second is far outside the training range.

    The range is widened by half its width at each end. That could reach past zero and so hide
    smaller units (glucose of 5.5 mmol/L against 60 to 300 mg/dL). So where the values kept clear of
    zero, above a hundredth of the highest, the lower limit is at least half the lowest.
    A column that had no values has NaN limits, which nothing is below or above.
    """
    low, high = ranges[:, 0], ranges[:, 1]
    margin = high / 2 - low / 2
    floor = np.where((low > 0) & (low > high / 100), low / 2, -np.inf)
    with np.errstate(over="ignore"):
        return np.column_stack([np.maximum(low - margin, floor), high + margin])
