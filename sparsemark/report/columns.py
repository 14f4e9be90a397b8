"""The columns that every row has. docs/results.md describes them."""

from collections.abc import Iterable, Mapping
from typing import Any

CASE = dict.fromkeys(("experiment", "workload", "dataset", "variant"), str)
OUTCOME: dict[str, type] = {
    **dict.fromkeys(("status", "detail"), str),
    "run_ms": float,
    "samples_ms": list,
    "stable": bool,
    **dict.fromkeys(("plan_ms", "tune_ms"), float),
    "peak_bytes": int,
    **dict.fromkeys(("answer", "check", "timing", "device", "host_cpu"), str),
    "cpu_threads": int,
    **dict.fromkeys(("driver", "libraries", "throttling"), str),
    **dict.fromkeys(("sm_clock_mhz", "memory_clock_mhz", "gpu_processes"), int),
    **dict.fromkeys(("version", "commit", "code_digest"), str),
    **dict.fromkeys(("source", "source_sha256", "data_digest"), str),
    **dict.fromkeys(("rows", "cols", "entries", "seed"), int),
    "measured_at": str,
}


def ordered(names: Iterable[str]) -> list[str]:
    """All fixed columns, with the other names after the case's."""
    return [*CASE, *dict.fromkeys(n for n in names if n not in CASE and n not in OUTCOME), *OUTCOME]


def complete(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: row.get(name) for name in ordered(row)}
