"""Scores that more than one recipe reports."""

import numpy as np


def mask_iou(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the intersection over union of each pair of boolean masks. Two empty ones give 1."""
    both, either = (x.reshape(len(x), -1).sum(axis=1) for x in (one & other, one | other))
    return np.where(either, both / either.clip(1), 1.0)
