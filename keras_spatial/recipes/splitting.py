"""Holding out part of a user's data for validation."""

import hashlib
from pathlib import Path

import numpy as np

_MOST_HELD_OUT = 2000


def split_rows(inputs: np.ndarray, source: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return `(training, validation)` rows. A tenth is held out, and equal inputs stay together."""
    digests = [hashlib.blake2b(x.tobytes(), digest_size=8).hexdigest() for x in inputs]
    distinct, group = np.unique(digests, return_inverse=True)
    if len(distinct) < 2:
        raise ValueError(f"{source} has only one distinct input. Training needs at least two.")
    held_out = group < np.clip(len(distinct) // 10, 1, _MOST_HELD_OUT)
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)
