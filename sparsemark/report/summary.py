"""The short table that ends a run."""

from collections.abc import Sequence

import pandas as pd

from sparsemark.report.speedups import Comparison, means
from sparsemark.report.style import number

HEADINGS = ("experiment", "variant", "over", "speedup", "95% interval", "with plan", "cells")
MOST_SHOWN = 10


def speedup_lines(comparison: Comparison) -> list[tuple[str, ...]]:
    """One line under `HEADINGS` for each variant and machine."""
    rows, baseline = comparison.rows, comparison.baseline
    lines: list[tuple[str, ...]] = []
    for machine, group in rows.groupby("machine", sort=False):
        name = rows.experiment.iloc[0] + (f" on {machine}" if rows.machine.nunique() > 1 else "")
        planned = means(group, with_plan=True)
        for variant, mean in means(group).items():
            if variant == baseline:
                continue
            lines.append(
                (
                    name,
                    comparison.label(variant),
                    comparison.label(baseline),
                    f"{number(mean.value, 3)}x{'' if mean.checked else ' (unchecked)'}",
                    f"{number(mean.low, 3)}–{number(mean.high, 3)}"
                    if mean.low > 0
                    else "too few samples",
                    f"{number(planned[variant].value, 3)}x" if variant in planned else "not given",
                    f"{mean.cells} of {group.cell.nunique()}",
                )
            )
    return lines


def skipped_lines(rows: pd.DataFrame) -> list[str]:
    reasons = rows[rows.status == "skipped"].groupby("detail").variant.unique()
    lines = [f"skipped: {', '.join(variants)}: {why}" for why, variants in reasons.items()]
    return _at_most(lines, "reasons for skipping")


def _trouble_lines(comparisons: Sequence[Comparison]) -> list[str]:
    """How many rows have each status, why rows were skipped, and the failures."""
    where = ["status", "experiment", "dataset", "detail"]
    rows = pd.concat([comparison.rows[[*where, "variant"]] for comparison in comparisons])
    counts = ", ".join(f"{n} {name}" for name, n in rows.status.value_counts().items())
    failed = rows[~rows.status.isin(["ok", "skipped"])].groupby(where, sort=False).variant.unique()
    failures = [
        f"{status}: {experiment}, {dataset}, {', '.join(variants)}: {detail}"
        for (status, experiment, dataset, detail), variants in failed.items()
    ]
    return [f"Rows: {counts}", *skipped_lines(rows), *_at_most(failures, "failures")]


def _at_most(lines: list[str], what: str) -> list[str]:
    more = len(lines) - MOST_SHOWN
    return lines[:MOST_SHOWN] + [f"and {more} more {what}"] * (more > 0)


def aligned(table: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]


def text(comparisons: Sequence[Comparison]) -> str:
    lines = aligned([HEADINGS, *(line for one in comparisons for line in speedup_lines(one))])
    if len(lines) == 1:
        lines = ["No means: they need a cell that a baseline and all its rivals that ran finished."]
    lines += [
        f"{one.rows.experiment.iloc[0]}: no speedups, as its baseline {one.baseline} has no time"
        for one in comparisons
        if one.rows.speedup.isna().all() and (one.rows.status == "ok").any()
    ]
    return "\n".join([*lines, "", *_trouble_lines(comparisons)])
