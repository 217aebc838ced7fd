"""Timing that the benchmarks share."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

_Name = TypeVar("_Name")


def median_seconds(
    contenders: Mapping[_Name, Callable[[], object]], rounds: int = 9, warm_up: int = 2
) -> dict[_Name, float]:
    """Time the contenders in turns, after a warm-up, so that a slow moment hurts them alike."""
    times: dict[_Name, list[float]] = {name: [] for name in contenders}
    for _ in range(warm_up + rounds):
        for name, call in contenders.items():
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[warm_up:]) for name, seconds in times.items()}


def seconds_each(call: Callable[[], object], budget: float = 0.3) -> float:
    """Return the median time of as many calls as fit in `budget` seconds, and at least one."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median_low(times)
