"""Two runs, case by case: `sparsemark compare`."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparsemark.errors import UserError
from sparsemark.report import provenance, tables
from sparsemark.report.speedups import FEWEST_FOR_INTERVAL, resampled_medians
from sparsemark.report.style import case_name, number
from sparsemark.report.summary import aligned

Run = dict[str, tables.Table]
"""By experiment."""

ASSUMED_NOISE = 1.5
"""The factor by which a row may be off that has too few samples to show its noise."""
VERDICTS = ("broken", "slower", "missing", "unclear", "faster", "mended", "new", "same")
HEADINGS = (
    "verdict",
    "experiment",
    "dataset",
    "case",
    "A (ms)",
    "B (ms)",
    "B/A",
    "95% interval",
    "",
)


@dataclass(frozen=True)
class Change:
    experiment: str
    dataset: str
    variant: str
    settings: dict[str, Any]
    """Those that tell it from its experiment's other cases."""
    verdict: str
    why: str | None = None
    a_ms: float | None = None
    b_ms: float | None = None
    ratio: float | None = None
    low: float | None = None
    high: float | None = None

    def fields(self) -> tuple[str, ...]:
        case = case_name(self.variant, self.settings)
        numbers = (number(x, 3) if x else "" for x in (self.a_ms, self.b_ms, self.ratio))
        interval = f"{number(self.low, 3)}–{number(self.high, 3)}" if self.low and self.high else ""
        named = (self.verdict, self.experiment, self.dataset, case)
        return (*named, *numbers, interval, self.why or "")


@dataclass(frozen=True)
class Changes:
    cases: list[Change]
    differences: dict[str, tuple[list[str], list[str]]]
    """Of machines and code: the values in A, and those in B."""

    def fails(self, strict: bool) -> bool:
        bad = {"broken", "slower"} | ({"missing", "unclear"} if strict else set())
        return any(case.verdict in bad for case in self.cases)

    def text(self) -> str:
        ordered = sorted(self.cases, key=lambda case: -VERDICTS.index(case.verdict))
        lines = [*aligned([HEADINGS, *(case.fields() for case in ordered)]), ""]
        for name, sides in self.differences.items():
            a, b = (", ".join(values) or "none" for values in sides)
            lines.append(f"{name} differs: {a} in A, and {b} in B")
        lines += [] if self.differences else ["The machines and the code are the same."]
        counts = Counter(case.verdict for case in self.cases)
        return "\n".join([*lines, ", ".join(f"{counts[v]} {v}" for v in VERDICTS if counts[v])])

    def json_lines(self) -> str:
        differences = [
            {"differs": name, "a": a, "b": b} for name, (a, b) in self.differences.items()
        ]
        return "\n".join(map(json.dumps, [*map(asdict, self.cases), *differences]))


def read(path: Path) -> Run:
    """A results folder, its `tables`, or one table."""
    folder = path / "tables" if (path / "tables").is_dir() else path
    if not (paths := [path] if path.is_file() else sorted(folder.glob("*.parquet"))):
        raise UserError(f"{path}: it is neither a table nor a folder of results")
    return {table.description.experiment: table for table in map(tables.read, paths)}


def between(a: Run, b: Run, margin: float) -> Changes:
    cases, pairs = [], []
    one_sided: dict[str, Any] = {}
    for name in dict.fromkeys([*a, *b]):
        one_sided |= _one_sided(a[name], b[name]) if name in a and name in b else {}
        for settings, old, new in _matched(a.get(name), b.get(name)):
            row = old or new or {}
            found = _judged(old, new, margin)
            cases.append(Change(name, row["dataset"], row["variant"], settings, **found))
            pairs += [(old, new)] if old and new else []
    if not pairs:
        raise UserError("the two runs have no case in common that ran in both")
    pairs = [pair for pair in pairs if all(row["status"] == "ok" for row in pair)] or pairs
    before, after = (
        provenance.facts(pd.DataFrame(side, dtype=object)) for side in zip(*pairs, strict=True)
    )
    sides = {name: (before.get(name, []), after.get(name, [])) for name in before | after}
    sides |= one_sided
    return Changes(cases, {name: (old, new) for name, (old, new) in sides.items() if old != new})


Row = dict[str, Any]


def _one_sided(*both: tables.Table) -> dict[str, Any]:
    """The values of the settings that only one run has, by experiment and name."""
    names = [{*table.description.parameters, *table.description.options} for table in both]
    return {
        f"{name} of {both[0].description.experiment}": tuple(
            sorted(map(str, table.arrow[name].drop_null().unique().to_pylist()))
            if name in own
            else []
            for table, own in zip(both, names, strict=True)
        )
        for name in sorted(names[0] ^ names[1])
    }


def _matched(*both: tables.Table | None) -> Iterator[tuple[Row, Row | None, Row | None]]:
    """A setting that one run lacks is passed over, unless it takes several values."""
    names = [[*t.description.parameters, *t.description.options] if t else [] for t in both]
    rows: list[list[Row]] = [table.arrow.to_pylist() if table else [] for table in both]
    rows = [[row for row in side if row["status"] != "skipped"] for side in rows]
    values: dict[tuple[str, str], set] = {}
    for own, side in zip(names, rows, strict=True):
        for row in side:
            for name in own:
                values.setdefault((row["variant"], name), set()).add(row[name])

    def settings(row: Row) -> Row:
        varied = (n for own in names for n in own if len(values.get((row["variant"], n), ())) > 1)
        return {name: row.get(name) for name in varied}

    a, b = (
        {(r["workload"], r["dataset"], r["variant"], *settings(r).values()): r for r in side}
        for side in rows
    )
    for key, row in (a | b).items():
        yield settings(row), a.get(key), b.get(key)


def _judged(a: Row | None, b: Row | None, margin: float) -> dict[str, Any]:
    times = {"a_ms": a and a["run_ms"], "b_ms": b and b["run_ms"]}
    if a is None or b is None:
        if b and b["status"] in ("wrong", "error"):
            return {"verdict": "broken", "why": f"{b['status']}: {b['detail']}"}
        return {"verdict": "missing" if a else "new", **times}
    if b["status"] != "ok":
        is_as_before = a["status"] == b["status"] or (
            a["status"] != "ok" and b["status"] not in ("wrong", "error")
        )
        why = f"{a['status']} in A; {b['status']} in B: {b['detail']}"
        return {"verdict": "unclear" if is_as_before else "broken", "why": why, **times}
    if a["status"] != "ok":
        return {"verdict": "mended", "why": f"{a['status']} in A", **times}
    times["ratio"] = b["run_ms"] / a["run_ms"]
    if a["data_digest"] != b["data_digest"]:
        return {"verdict": "unclear", "why": "the matrices differ", **times}
    if a["answer"] != b["answer"] and a["seed"] == b["seed"] and a["answer"] and b["answer"]:
        return {"verdict": "broken", "why": f"answers {a['answer']} and {b['answer']}", **times}
    if a["timing"] != b["timing"]:
        return {"verdict": "unclear", "why": "the clocks differ", **times}
    if min(len(a["samples_ms"]), len(b["samples_ms"])) < FEWEST_FOR_INTERVAL:
        low = min(b["samples_ms"]) / max(a["samples_ms"]) / ASSUMED_NOISE
        high = max(b["samples_ms"]) / min(a["samples_ms"]) * ASSUMED_NOISE
        return {"verdict": _verdict(low, high, 1 + margin), "why": "few samples", **times}
    random = np.random.default_rng(0)
    old, new = (resampled_medians(row["samples_ms"], random) for row in (a, b))
    low, high = np.quantile(new / old, [0.025, 0.975]).tolist()
    return {"verdict": _verdict(low, high, 1 + margin), "low": low, "high": high, **times}


def _verdict(low: float, high: float, factor: float) -> str:
    if low > factor:
        return "slower"
    if high < 1 / factor:
        return "faster"
    return "same" if 1 / factor <= low and high <= factor else "unclear"
