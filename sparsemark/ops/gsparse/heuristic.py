"""The schedule that `auto` picks at once, from the pattern's statistics and the stage's shape.

The thresholds come from sweeps on an H100.
"""

import math
from dataclasses import replace

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.ops.gsparse.language import steps_of
from sparsemark.ops.gsparse.lowering import DENSE_SIDE
from sparsemark.ops.gsparse.pattern import Pattern
from sparsemark.ops.gsparse.schedule import Schedule, widest_vector
from sparsemark.ops.gsparse.stages import ITEM_BYTES, Stage

TINY = 1 << 15
"""Entries. Below this a launch takes longer than any order could save."""
LARGE = 1 << 23
"""Entries. From here, the widest blocks still fill the GPU many times over."""
LONG_ROWS = 128
"""From this mean length, a row is work enough for a whole warp."""
TEAMS_PER_MULTIPROCESSOR = 256
"""A long row's pieces should be no longer than an even share of so many teams."""


def power_of_two(value: float, low: int, high: int) -> int:
    """The nearest, within the bounds."""
    return int(min(max(2 ** round(math.log2(max(value, 1))), low), high))


def choose(pattern: Pattern, stage: Stage) -> Schedule:
    if stage.is_plain_scalar and not _has_dense_clusters(pattern):
        return _packed(pattern).fitted(stage)
    if stage.is_plain_dot and _is_dense(pattern, stage.width):
        return Schedule(form="dense")
    return for_teams(pattern, stage)


def _has_dense_clusters(pattern: Pattern) -> bool:
    """Then even single numbers are found again in the L1 cache, if rows go by cluster."""
    heavy = pattern.mean_length >= LONG_ROWS and pattern.entries >= LARGE
    return heavy and not pattern.single_use and pattern.clusters.inside > 0


def _packed(pattern: Pattern) -> Schedule:
    """Longer runs take shared memory from the L1 cache, and shorter ones spread a small matrix."""
    split = 256
    if pattern.mean_length >= LONG_ROWS and pattern.cols <= TINY:
        split = 512
    elif pattern.entries < LARGE // 2 and 128 < pattern.longest <= TINY:
        split = 128
    return Schedule(form="packed", split=split, unroll=8, block=128, registers=48)


def _is_dense(pattern: Pattern, width: int) -> bool:
    """In the time of one multiplication in a tile: a pair's cost, against a gathered entry's."""
    tiles = blocks_for(pattern.rows, DENSE_SIDE) * blocks_for(pattern.cols, DENSE_SIDE)
    pairs = max(tiles, runtime.device().multiprocessors) * DENSE_SIDE**2
    return pairs * (width + 55) < pattern.entries * (4.7 * width + 35)


def for_teams(pattern: Pattern, stage: Stage) -> Schedule:
    schedule = _tasks(pattern, stage)
    for decide in (_vector, _slice, _threads):
        schedule = decide(schedule, pattern, stage)
    return schedule.fitted(stage)


def vectors_across(stage: Stage, vector: int) -> int:
    """Those that slices are cut from: a head's for a dot product, and else the whole width's."""
    return math.ceil((stage.columns if stage.dot else stage.width) / vector)


def _tasks(pattern: Pattern, stage: Stage) -> Schedule:
    mean = pattern.mean_length
    even = pattern.longest <= 2 * mean + 8
    natural = pattern.single_use or pattern.entries < TINY or (even and pattern.banded)
    natural = natural or _is_too_narrow_to_sort(pattern, stage)
    # A group of twin rows costs about two units for its gathers, and one for each row.
    run = 1 if pattern.single_use else round(pattern.twin_run)
    twins = min((1, 2, 3, 4), key=lambda size: math.ceil(run / size) * (2 + size))

    teams = TEAMS_PER_MULTIPROCESSOR * runtime.device().multiprocessors
    share = max(pattern.entries / teams, min(mean / 2, 256))
    if not natural and pattern.clusters.inside:  # Short pieces keep a cluster's rows in step.
        share = min(share, max(128, 1.5 * mean))
    if stage.operator.reducer is None:  # Its pieces need no merging.
        share /= 2
    elif share < LONG_ROWS:
        share *= 1.5
    split = 0 if even and pattern.rows >= teams else power_of_two(share, 32, 2048)
    return Schedule(order="natural" if natural else "locality", split=split, twins=twins)


def _is_too_narrow_to_sort(pattern: Pattern, stage: Stage) -> bool:
    """Any other order scatters the rows' indices and results, which then outweigh the gathers."""
    size, mean = stage.width * ITEM_BYTES[stage.features[0].precision], pattern.mean_length
    if size <= 32 and mean < 16:
        return True
    has_no_hubs = pattern.longest <= 128 * mean
    return size <= (64 if has_no_hubs else 16) and pattern.clusters.labels is None


def _vector(schedule: Schedule, pattern: Pattern, stage: Stage) -> Schedule:
    """An odd width is padded if each row is gathered often and the copy is small."""
    vector = widest_vector(stage)
    worth_a_copy = pattern.entries >= max(32, stage.width) * pattern.cols and schedule.twins == 1
    if stage.width % vector and stage.gathered is not None and worth_a_copy:
        return replace(schedule, vector=vector, pad=1)
    return replace(schedule, vector=math.gcd(vector, stage.width))


def _slice(schedule: Schedule, pattern: Pattern, stage: Stage) -> Schedule:
    vectors, long_rows = vectors_across(stage, schedule.vector), pattern.mean_length >= LONG_ROWS
    column_bytes = pattern.cols * ITEM_BYTES[stage.features[0].precision]
    l2_bytes, softmax = runtime.device().l2_bytes, stage.operator.reducer == "softmax"
    small = column_bytes * stage.width < l2_bytes // 8
    # Clusters keep their own rows in the cache, where even a slice of all rows is far too large.
    clustered = schedule.order == "locality" and pattern.clusters.inside
    unsliceable = clustered and column_bytes * 64 > 4 * l2_bytes
    local = schedule.order == "natural" or unsliceable
    if vectors <= 16:
        lanes, span = 1 << (vectors - 1).bit_length(), 1
    elif softmax and schedule.vector < 4:
        lanes, span = 32, min(math.ceil(vectors / 32), 4 if pattern.mean_length < 8 else 2)
    elif softmax:
        lanes, span = 32 if long_rows and small else 16, 1
    elif stage.dot and pattern.entries < TINY:  # Each further slice is a launch.
        lanes, span = 32, min(4, math.ceil(vectors / 32))
    elif schedule.vector == 1 and vectors > 32:
        lanes, span = (16, 3) if vectors <= 48 else (32, min(4, math.ceil(vectors / 32)))
    elif vectors > 32 and (schedule.vector == 2 or (stage.dot and local)):
        lanes, span = 32, 2  # Each further slice reads the indices again, and a dot's result.
    elif long_rows and (small or pattern.entries < 8 * pattern.cols):
        lanes, span = 32, 1
    elif long_rows and not stage.dot:  # More of a narrow slice's rows fit the L1 cache.
        lanes, span = 16, 1
    else:
        lanes, span = 16, 2

    split = schedule.split
    if lanes < 8:  # So few gathers are in flight that a long piece would hold up its block.
        most = 32 if long_rows else 32 // lanes
        team = max(lanes, power_of_two(pattern.mean_length / 2, 4 if split else 2, most))
        split = min(split, 16 * team)
    else:
        team = 32 if long_rows and (lanes == 8 or small) else lanes
    slicing = int(not (small or unsliceable))
    return replace(schedule, split=split, lanes=lanes, span=span, team=team, slicing=slicing)


def _threads(schedule: Schedule, pattern: Pattern, stage: Stage) -> Schedule:
    """Registers go to the gathers in flight, to what the operator holds, and to more warps."""
    operator, features = stage.operator, stage.features
    softmax = operator.reducer == "softmax"
    loads = (
        sum(f.name[0] != "v" and f.columns > 1 for f in features) * schedule.span * schedule.vector
    )
    long_rows = pattern.mean_length >= LONG_ROWS
    crowded = (softmax and not long_rows) or (schedule.twins > 1 and not stage.dot)
    in_flight = 8 if softmax and schedule.vector == 1 else 16 if crowded else 32
    unroll = power_of_two(in_flight / max(loads, 1), 1, 8)

    held = schedule.twins * schedule.span * schedule.vector
    lean = schedule.span == 1 and stage.width <= schedule.slice and held <= 4 and not softmax
    if steps_of(operator.message) > 1 or operator.with_edges or held > 24 or len(features) > 3:
        block, registers = 256, 128
    elif _gains_in_step(schedule, pattern, softmax, lean):
        block, registers = 1024, 64
    elif lean and not (long_rows and schedule.lanes == 32 and not stage.dot):
        # Short gathers: only more warps hide their latency.
        block, registers = 256, 48 if stage.dot or long_rows else 40
    else:
        block, registers = 128 if pattern.entries < LARGE and not long_rows else 256, 64
    return replace(schedule, unroll=unroll, block=block, registers=registers)


def _gains_in_step(schedule: Schedule, pattern: Pattern, softmax: bool, lean: bool) -> bool:
    """Whether to use the widest block, whose rows run in step and share more of their gathers."""
    if pattern.entries < LARGE or schedule.order != "locality" or schedule.lanes < 8:
        return False
    if softmax:
        return schedule.vector >= 4 and (
            pattern.mean_length >= LONG_ROWS or not pattern.clusters.inside
        )
    return not (lean and pattern.clusters.inside)
