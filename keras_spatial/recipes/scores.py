"""Scores and answers that more than one recipe reports."""

from collections.abc import Sequence

import numpy as np


def mask_iou(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the intersection over union of each pair of boolean masks. Two empty ones give 1."""
    both, either = (x.reshape(len(x), -1).sum(axis=1) for x in (one & other, one | other))
    return np.where(either, both / either.clip(1), 1.0)


def likeliest(labels: Sequence[str], probabilities: np.ndarray) -> list[str]:
    """Return each row's answer, such as `circle (97%)`."""
    return [f"{labels[row.argmax()]} ({row.max():.0%})" for row in probabilities]
