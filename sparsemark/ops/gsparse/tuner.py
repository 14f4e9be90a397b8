"""Finds a stage's fastest schedule by measuring, and remembers it."""

import json
import math
import os
import statistics
import warnings
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from sparsemark import __version__
from sparsemark.cuda import clocks, runtime
from sparsemark.data.draws import Draws
from sparsemark.errors import UserError, unknown
from sparsemark.files import fingerprint, write_json
from sparsemark.ops.arrays import drawn, dtype_of
from sparsemark.ops.gsparse import heuristic, lowering
from sparsemark.ops.gsparse.execution import execution_of, kernels_for
from sparsemark.ops.gsparse.pattern import Pattern
from sparsemark.ops.gsparse.schedule import CHOICES, Schedule
from sparsemark.ops.gsparse.search import SEARCHES, Point
from sparsemark.ops.gsparse.stages import Stage
from sparsemark.ops.gsparse.tasks import tasks_of

SAMPLES = 3
HOPELESS = 1.25
"""A schedule so much slower than the best is sampled once."""


@dataclass(frozen=True)
class Tuning:
    schedule: Schedule
    times_ms: list[float]
    """Of the schedules measured, in order."""
    space: int
    """The number of schedules that it could have measured."""


def space_of(pattern: Pattern, stage: Stage) -> dict[Point, Schedule]:
    """The distinct schedules worth trying. The first is the heuristic's."""
    auto = heuristic.for_teams(pattern, stage)
    vectors = heuristic.vectors_across(stage, auto.vector)
    # A slice is at least a cache line, where the width has one, and never twice the width.
    shapes = [
        {"lanes": lanes, "span": span}
        for lanes, span in product(CHOICES["lanes"], CHOICES["span"])
        if min(vectors, 8) <= lanes
        and lanes * span < 2 * vectors
        and lanes * span <= 64
        and (span != 3 or auto.span == 3)
    ]
    split = auto.split or 512
    genes: list[list[dict]] = [
        [{"order": order} for order in CHOICES["order"]],
        [
            {"split": size}
            for size in CHOICES["split"]
            if split / 2 <= size <= split * 2 and size < pattern.longest
        ]
        or [{}],
        [{"twins": twins} for twins in sorted({1, auto.twins})],
        shapes,
        [
            {"team": team}
            for team in sorted({auto.lanes if auto.lanes < 8 else 8, min(auto.team, 8), 32})
        ],
        [{"unroll": unroll} for unroll in (4, 8)],
        [{"slicing": slicing} for slicing in CHOICES["slicing"]],
        [
            {"block": 256, "registers": 40},
            {"block": 256, "registers": 64},
            {"block": 256, "registers": 128},
            {"block": 1024, "registers": 64},
            {"block": 1024, "registers": 64, "tile_kib": 96, "rounds": 4},
        ],
    ]
    # The heuristic's choice may lie off the grid, so it takes the place of the nearest point.
    nearest = tuple(
        max(range(len(gene)), key=lambda i: gene[i].items() <= asdict(auto).items())
        for gene in genes
    )
    points = {heuristic.choose(pattern, stage): nearest}
    for point in product(*(range(len(gene)) for gene in genes)):
        changes = {
            name: value
            for gene, i in zip(genes, point, strict=True)
            for name, value in gene[i].items()
        }
        changes["unroll"] //= 1 << (changes["span"] - 1).bit_length()
        if point != nearest:
            points.setdefault(replace(auto, **changes).fitted(stage), point)
    return {point: schedule for schedule, point in points.items()}


def tune(
    pattern: Pattern,
    stage: Stage,
    search: str = "guided",
    percent: int = 10,
    seed: int = 0,
    from_auto: bool = True,
) -> Tuning:
    """Measure `percent` of the space on random operands, each run from a cold L2 cache."""
    if search not in SEARCHES:
        raise unknown("search", search, SEARCHES)
    space, clock = space_of(pattern, stage), clocks.EventClock()
    draws = Draws(0, runtime.arrays())
    operands = [
        drawn(draws, (pattern.count_of(feature.name), feature.width), feature.precision, stream)
        for stream, feature in enumerate(stage.features)
    ]
    count = pattern.entries if stage.operator.reducer is None else pattern.rows
    out = runtime.arrays().empty((count, stage.result.width), dtype_of(stage.result.precision))
    edges = (
        runtime.arrays().empty(out.shape, pattern.indptr.dtype)
        if stage.operator.with_edges
        else None
    )
    held, best = set(), math.inf

    def time_of(schedule: Schedule) -> float:
        nonlocal best
        held.add(tasks_of(pattern, schedule))  # So that later schedules find them.
        run = partial(execution_of(pattern, stage, schedule), operands, out, edges)
        run()
        samples = [clock(run)]
        if samples[0] < HOPELESS * best:
            samples += [clock(run) for _ in range(SAMPLES - 1)]
        best = min(best, statistics.median(samples))
        return statistics.median(samples)

    def measure(batch: list[Point]) -> list[float]:
        loads = {}
        for schedule in map(space.__getitem__, batch):
            kernels = kernels_for(pattern, stage, schedule)
            name = lowering.template_of(stage, schedule)[1]
            loads[kernels.prelude, kernels.flags] = partial(kernels.load, name)
        runtime.load_together(loads.values())
        return [time_of(space[point]) for point in batch]

    points, budget = list(space), max(len(space) * percent // 100, 1)
    times = SEARCHES[search](
        points, measure, budget, points[:from_auto], np.random.default_rng(seed)
    )
    return Tuning(space[min(times, key=times.__getitem__)], list(times.values()), len(space))


def _cache_folder(pattern: Pattern, stage: Stage) -> Path:
    """By GPU, operator and the matrix's size. Its entries are by the matrix's checksum."""
    import platformdirs

    folder = Path(os.environ.get("SPARSEMARK_CACHE") or platformdirs.user_cache_dir("sparsemark"))
    sizes = [pattern.rows, pattern.cols, pattern.entries]
    return (
        folder / "schedules" / fingerprint([__version__, runtime.device().name, repr(stage), sizes])
    )


def remember(pattern: Pattern, stage: Stage, schedule: Schedule) -> None:
    try:
        write_json(_cache_folder(pattern, stage) / f"{pattern.checksum}.json", asdict(schedule))
    except OSError as error:
        warnings.warn(f"the tuned schedule is used, but cannot be kept: {error}", stacklevel=2)


def recall(pattern: Pattern, stage: Stage) -> Schedule | None:
    folder = _cache_folder(pattern, stage)
    try:
        return (
            Schedule(**json.loads((folder / f"{pattern.checksum}.json").read_text()))
            if folder.is_dir()
            else None
        )
    except (OSError, TypeError, UserError, ValueError):  # A cache may lack or garble anything.
        return None
