"""Holding out part of a user's data for validation."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

_MOST_HELD_OUT = 2000


def split_rows(inputs: np.ndarray, source: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return `(training, validation)` rows. A tenth is held out, and equal inputs stay together."""
    return hold_out([_digest(x.tobytes()) for x in inputs], source)


def file_digests(files: Iterable[Path]) -> list[str]:
    return [_digest(file.read_bytes()) for file in files]


def hold_out(digests: list[str], source: Path) -> tuple[np.ndarray, np.ndarray]:
    """Do what `split_rows` does, from the inputs' digests."""
    distinct, group = np.unique(digests, return_inverse=True)
    if len(distinct) < 2:
        raise ValueError(
            f"{source} has only one distinct picture or input. Training holds some out, and needs "
            "at least two."
        )
    held_out = group < np.clip(len(distinct) // 10, 1, _MOST_HELD_OUT)
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()
