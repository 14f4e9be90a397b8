"""The schedule that `auto` picks at once, from the pattern's statistics and the stage's shape.

The thresholds come from sweeps on an H100.
"""

import math

from sparsemark.cuda import runtime
from sparsemark.ops.gsparse.pattern import Pattern
from sparsemark.ops.gsparse.schedule import Schedule, widest_vector
from sparsemark.ops.gsparse.stages import ITEM_BYTES, Stage

TINY = 1 << 15
"""Entries. Below this a launch takes longer than any order could save."""
TEAMS_PER_MULTIPROCESSOR = 256
"""A long row's pieces should be no longer than an even share of so many teams."""
LARGE = 1 << 23
"""Entries. From here, the widest blocks still fill the GPU many times over."""


def power_of_two(value: float, low: int, high: int) -> int:
    """The nearest, within the bounds."""
    return int(min(max(2 ** round(math.log2(max(value, 1))), low), high))


def choose(pattern: Pattern, stage: Stage) -> Schedule:
    mean = pattern.entries / max(pattern.rows, 1)
    even = pattern.longest <= 2 * mean + 8
    natural = pattern.entries < TINY or (even and pattern.banded)
    twins = best_twins(pattern)
    softmax = stage.operator.reducer == "softmax"

    vector, pad = _vector(pattern, stage, twins)
    vectors = math.ceil((stage.columns if stage.dot else stage.width) / vector)
    table_bytes = pattern.cols * stage.width * ITEM_BYTES[stage.features[0].precision]
    fits_cache = table_bytes < runtime.device().l2_bytes // 8
    if vector == 1 and vectors > 32:
        lanes = 16 if vectors <= 48 else 32
        span = min(4, math.ceil(vectors / lanes))
    elif vectors <= 16 or softmax:
        lanes, span = min(16, 1 << (vectors - 1).bit_length()), 1
    else:
        lanes, span = (32, 1) if fits_cache and mean >= 128 else (16, 2)

    # Operands beyond one gathered vector and one more take registers from the gathers in flight.
    loads = sum(f.name[0] != "v" and f.columns > 1 for f in stage.features) * span * vector
    unroll = power_of_two((16 if softmax else 32) / max(loads, 1), 1, 8)
    heavy = twins > 1 or softmax or stage.operator.with_edges or len(stage.features) > 2
    large = pattern.entries >= LARGE and not natural
    return Schedule(
        order="natural" if natural else "locality",
        split=_split(pattern, mean, even, natural),
        twins=twins,
        vector=vector,
        span=span,
        lanes=lanes,
        team=max(lanes, power_of_two(mean / 8 if lanes >= 8 else mean / 2, 2, 32)),
        unroll=unroll,
        slicing=int(not fits_cache),
        block=1024 if large and not heavy else 256,
        pad=pad,
        registers=128 if heavy else 64,
    ).fitted(stage)


def best_twins(pattern: Pattern) -> int:
    """A group of rows costs about two units for its gathers, and one for each row."""
    run = round(pattern.twin_run)
    return min((1, 2, 3, 4), key=lambda size: math.ceil(run / size) * (2 + size))


def _vector(pattern: Pattern, stage: Stage, twins: int) -> tuple[int, int]:
    """The vector's length, and whether to pad for it: only where each row is gathered often."""
    vector = widest_vector(stage)
    if stage.width % vector == 0:
        return vector, 0
    small_beside_matrix = pattern.cols * stage.width <= pattern.entries
    if (
        stage.gathered is not None
        and twins == 1
        and pattern.entries >= 32 * pattern.cols
        and small_beside_matrix
    ):
        return vector, 1
    return math.gcd(vector, stage.width), 0


def _split(pattern: Pattern, mean: float, even: bool, natural: bool) -> int:
    teams = TEAMS_PER_MULTIPROCESSOR * runtime.device().multiprocessors
    if even and pattern.rows >= teams:
        return 0
    share = max(pattern.entries / teams, min(mean / 2, 256))
    if not natural and pattern.clusters.inside:  # Short pieces keep a cluster's rows in step.
        share = min(share, max(128, 1.5 * mean))
    return power_of_two(share, 32, 2048)
