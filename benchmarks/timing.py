"""Timing that the benchmarks share."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_Name = TypeVar("_Name")


def median_seconds(
    contenders: Mapping[_Name, Callable[[], object]], rounds: int = 9
) -> dict[_Name, float]:
    """Time the contenders in turns, after a warm-up, so that a slow moment hurts them alike."""
    times: dict[_Name, list[float]] = {name: [] for name in contenders}
    for _ in range(2 + rounds):
        for name, call in contenders.items():
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[2:]) for name, seconds in times.items()}
