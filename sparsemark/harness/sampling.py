"""How often a call is timed."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

FEWEST_SAMPLES = 10
MOST_SAMPLES = 1000


@dataclass(frozen=True)
class Timing:
    warmup_s: float = 0.1
    max_s: float = 2.0
    """Sampling ends once it has taken this long, stable or not."""
    tolerance: float = 0.01
    """The median is stable when its 95% interval lies within this share of it."""
    timeout_s: float = 600.0
    """For each stage of a case."""


def is_stable(samples: list[float], tolerance: float) -> bool:
    """Uses the interval between two order statistics, which assumes no distribution."""
    if len(samples) < FEWEST_SAMPLES:
        return False
    ordered, middle = sorted(samples), len(samples) // 2
    rank = max(0, math.floor(len(samples) / 2 - 0.98 * math.sqrt(len(samples))))
    spread = max(ordered[middle] - ordered[rank], ordered[-1 - rank] - ordered[middle])
    return spread <= tolerance * ordered[middle]


def sample(once: Callable[[], float], timing: Timing, most: int = MOST_SAMPLES) -> list[float]:
    """Warm up by time, then collect what `once` returns until it is stable or time is up."""
    start = time.perf_counter()
    while time.perf_counter() - start < timing.warmup_s:
        began, first = time.perf_counter(), once()
        if time.perf_counter() - began >= timing.max_s:  # So long a call warms itself up.
            return [first]
    start, samples = time.perf_counter(), [once()]
    while (
        len(samples) < most
        and time.perf_counter() - start < timing.max_s
        and not is_stable(samples, timing.tolerance)
    ):
        samples.append(once())
    return samples
