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
SPEEDUP = (
    *("status", "checked", "self_reported", "best", "settings", "device"),
    *("run_ms", "plan_ms", "tune_ms", "baseline", "baseline_device", "baseline_ms"),
    *("speedup", "speedup_low", "speedup_high", "speedup_with_plan", "runs_to_repay"),
)
"""Those of `speedups.parquet`, after the case's."""
RESERVED = {*CASE, *OUTCOME, *SPEEDUP, "cell", "machine", "total_ms", "resampled", "stage", "case"}
"""No parameter, option or column that a variant reports may have such a name."""
ANSWER_ONLY = "answer only"
"""The `check` of a program that gives only a count of a larger result."""
SELF_REPORTED = "self-reported"
"""The `timing` of a rival's program."""


def ordered(names: Iterable[str]) -> list[str]:
    """All fixed columns, with the other names after the case's."""
    return [*CASE, *dict.fromkeys(n for n in names if n not in CASE and n not in OUTCOME), *OUTCOME]


def complete(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: row.get(name) for name in ordered(row)}
