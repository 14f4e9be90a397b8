"""The short table that ends a run."""

from collections.abc import Sequence

import pandas as pd

from sparsemark.report.speedups import Comparison, means
from sparsemark.report.style import number

HEADINGS = ("experiment", "variant", "over", "speedup", "95% interval", "with plan", "cells")
MOST_FAILURES_SHOWN = 10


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
                    f"{number(planned[variant].value, 3)}x",
                    f"{mean.cells} of {group.cell.nunique()}",
                )
            )
    return lines


def trouble_lines(comparisons: Sequence[Comparison], most: int | None = None) -> list[str]:
    """How many rows have each status, why rows were skipped, and the failures."""
    columns = ["experiment", "dataset", "variant", "status", "detail"]
    rows = pd.concat([comparison.rows[columns] for comparison in comparisons])
    lines = ["Rows: " + ", ".join(f"{n} {name}" for name, n in rows.status.value_counts().items())]
    for why, group in rows[rows.status == "skipped"].groupby("detail"):
        lines.append(f"skipped: {', '.join(group.variant.unique())}: {why}")
    failed = rows[~rows.status.isin(["ok", "skipped"])].drop_duplicates()
    lines += [
        f"{row.status}: {row.experiment}, {row.dataset}, {row.variant}: {row.detail}"
        for row in failed[:most].itertuples()
    ]
    if most is not None and len(failed) > most:
        lines.append(f"and {len(failed) - most} more failures")
    return lines


def text(comparisons: Sequence[Comparison]) -> str:
    table = [HEADINGS, *(line for one in comparisons for line in speedup_lines(one))]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]
    if len(table) == 1:
        lines = ["No means: in no cell did the baseline and all other variants that ran succeed."]
    return "\n".join([*lines, "", *trouble_lines(comparisons, MOST_FAILURES_SHOWN)])
