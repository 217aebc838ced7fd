"""Timing that the benchmarks share."""

import statistics
import time
from collections.abc import Callable, Mapping


def median_seconds(
    contenders: Mapping[str, Callable[[], object]], rounds: int = 9
) -> dict[str, float]:
    """Time the contenders in turns, after a warm-up, so that a slow moment hurts them alike."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(2 + rounds):
        for name, call in contenders.items():
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[2:]) for name, seconds in times.items()}
