"""What a job asks of its machine or cluster. docs/clusters.md has the rules of thumb."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparsemark.cuda import driver
from sparsemark.data.generators import entries_of
from sparsemark.data.sources import Generated, Source
from sparsemark.harness.job import Job

CLUSTER_THREADS = 8
LEAST_BYTES = 4 << 30
LEAST_SECONDS = 600
BYTES_AN_ENTRY = 100
ENTRIES_A_SECOND = 1e6
FILE_BYTES_AN_ENTRY = 4
"""Of a compressed file."""
SECONDS_A_CASE = 10


@dataclass(frozen=True)
class Need:
    size: float
    """In bytes."""
    seconds: float

    def mem_mb(self, attempt: int) -> int:
        """Each retry gets twice as much."""
        return math.ceil((LEAST_BYTES + self.size) / 1e6) << (attempt - 1)

    def minutes(self, attempt: int) -> int:
        return math.ceil((LEAST_SECONDS + self.seconds) / 60) << (attempt - 1)


def to_convert(source: Source, downloaded: Mapping[str, Any]) -> Need:
    if isinstance(origin := source.origin, Generated):
        entries = entries_of(origin.generator, origin.arguments)
    else:
        size = origin.stat().st_size if isinstance(origin, Path) else downloaded.get("bytes", 0)
        entries = size // FILE_BYTES_AN_ENTRY
    return Need(BYTES_AN_ENTRY * entries, 2 * entries / ENTRIES_A_SECOND)


def to_measure(job: Job, stored: Mapping[str, Any]) -> Need:
    rows, entries = max(stored.get("rows", 0), stored.get("cols", 0)), stored.get("entries", 0)
    further, timing = job.declared.further_bytes, job.timing
    size = max(further(rows=rows, entries=entries, **case.parameters) for case in job.cases)
    each = SECONDS_A_CASE + timing.warmup_s + 2 * timing.max_s + entries / ENTRIES_A_SECOND
    seconds = len(job.cases) * each + timing.timeout_s
    return Need(BYTES_AN_ENTRY * (rows + entries) + size, seconds)


def gpus(job: Job) -> int:
    """It does not depend on this machine, where the job may not run."""
    return max(job.gpus(job.variants), default=0)


def side_by_side(job: Job) -> int:
    """How many such jobs this machine can time at once. A CPU variant gets all of it."""
    if not all(variant.gpu for variant in job.variants.values()):
        return 1
    return max(1, min(len(driver.visible_gpus()) // gpus(job), len(os.sched_getaffinity(0))))


def conda_environment(job: Job) -> str:
    is_plain = not any(variant.gpu or variant.packages for variant in job.variants.values())
    return "sparsemark.yaml" if is_plain else "full.yaml"
