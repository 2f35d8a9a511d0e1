"""The area under the ROC curve."""

import numpy as np


def area_under_curve(of_true: np.ndarray, of_false: np.ndarray) -> float | None:
    """The share of (true, false) pairs whose scores are in order, with a tie as half. None without a pair."""
    if not len(of_true) or not len(of_false):
        return None
    of_false = np.sort(of_false)
    beaten = of_false.searchsorted(of_true, "left") + of_false.searchsorted(of_true, "right")
    return float(beaten.mean()) / (2 * len(of_false))
