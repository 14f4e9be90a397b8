"""Bar charts: speedups by data set, and where the time goes."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sparsemark.report import style
from sparsemark.report.spec import FigureSpec
from sparsemark.report.speedups import Comparison, fastest, means, measures

PARTS = {"run_ms": "run", "plan_ms": "plan", "tune_ms": "tuning"}
PHASE = r"^phase_(.+)_ms$"
MOST_LABELLED_BARS = 36


def speedup(comparison: Comparison, spec: FigureSpec) -> Figure:
    """Bars from the baseline's 1, on a log scale, with a panel for each point of the parameters."""
    rows, baseline = comparison.rows, comparison.baseline
    variants = [name for name in comparison.ran() if name != baseline] or [baseline]
    facets = list(style.groups(rows, ["machine", *comparison.parameters]))
    one_machine = rows.machine.nunique() == 1
    figure, axes = style.panels(len(facets), 1, 1.15, sharex=one_machine, sharey=True)
    figure.set_figheight(figure.get_figheight() + 0.5)

    column, _ = measures(spec.with_plan)
    values = np.append(rows[column][rows.best & rows.variant.isin(variants)].dropna(), 1)
    room = 1.15 * (values.max() / values.min() + 1) ** 0.3  # For the labels.
    low, high = values.min() / (room**2 if values.min() < 1 else 1.1), values.max() * room
    for ax, (title, group) in zip(axes, facets, strict=True):
        _speedup_panel(ax, group, variants, spec.with_plan)
        ax.set(title=title, yscale="log", ylim=(low, high))
        style.plain_log_ticks(ax.yaxis, low, high)
    figure.supylabel(comparison.title(spec.with_plan))
    patches = [Patch(**style.bar_style(index)) for index in range(len(variants))]
    style.legend(figure, patches, [comparison.label(name) for name in variants])
    unchecked = (~rows.checked & rows.speedup.notna()).any()
    note = "Means are over the n data sets in which all bars exist"
    style.footnote(figure, rows, note, "? marks an unchecked result" * bool(unchecked))
    return figure


def _speedup_panel(ax: Axes, rows: pd.DataFrame, variants: list[str], with_plan: bool) -> None:
    column, time = measures(with_plan)
    datasets, mean = list(rows.dataset.unique()), means(rows, with_plan)
    best = fastest(rows, ["dataset", "variant"], time).set_index(["dataset", "variant"])
    width = 0.8 / len(variants)
    bars = len(variants) * (len(datasets) + 1)
    labelled = bars <= MOST_LABELLED_BARS

    def mark(x: float, y: float, text: str, down: bool = False) -> None:
        turn = 90 if bars > 10 or y == 1 else 0
        place: dict[str, Any] = {
            "xytext": (0.5 * bool(turn), -1.5 if down else 1.5),  # Digits have no descenders.
            "va": "top" if down else "bottom",
        }
        ax.annotate(
            text,
            (x, y),
            textcoords="offset points",
            ha="center",
            rotation=turn,
            fontsize=style.SMALL - (bars > 20),
            **place,
        )

    def bar(
        x: float, index: int, value: float, interval: tuple[float, float], checked: bool
    ) -> None:
        ax.bar(x, value - 1, width, bottom=1, **style.bar_style(index))
        low, high = (value, value) if with_plan or np.isnan(interval[0]) else interval
        ax.plot([x, x], [low, high], color="black", linewidth=0.6)
        text = style.number(value) * (labelled or x > len(datasets) - 0.5) + "?" * (not checked)
        mark(x, low if value < 1 else high, text, down=value < 1)

    for index, variant in enumerate(variants):
        shift = (index + 0.5) * width - 0.4
        for position, dataset in enumerate(datasets):
            row = best.loc[dataset, variant]
            if row.status != "ok":
                mark(position + shift, 1, style.FAILURE_MARKS[row.status])
            elif pd.notna(row[column]):
                bar(
                    position + shift,
                    index,
                    row[column],
                    (row.speedup_low, row.speedup_high),
                    row.checked,
                )
            else:
                failure = style.FAILURE_MARKS.get(best.status[dataset, row.baseline])
                mark(position + shift, 1, f"baseline {failure}" if failure else "no plan time")
        if found := mean.get(variant):
            bar(len(datasets) + shift, index, found.value, (found.low, found.high), found.checked)

    cells = next((found.cells for found in mean.values()), 0)
    above: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "ha": "center", "va": "bottom"}
    ax.text(len(datasets), 1, f"n={cells}", fontsize=style.SMALL, **above)
    ax.axhline(1, color="black", linewidth=0.6)
    ax.axvline(len(datasets) - 0.5, color="0.6", linewidth=0.5, linestyle=":")
    names = [*map(style.short, datasets), "geometric mean"]
    ax.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    ax.set_xlim(-0.5, len(datasets) + 0.5)
    ax.grid(axis="y")


def breakdown(comparison: Comparison, spec: FigureSpec) -> Figure:
    """The time to a first result, split into its parts, with a panel for each cell."""
    rows = comparison.rows
    parts = {part: name for part, name in PARTS.items() if (rows[part] > 0).any()}
    labels = {name: comparison.label(name).replace(" (", "\n(") for name in comparison.ran()}
    figure = _stacked(comparison, "variant", labels, "total_ms", parts or {"run_ms": "run"})
    style.footnote(figure, rows)
    return figure


def with_phases(comparison: Comparison) -> pd.DataFrame:
    """The rows of the variants that report the times of their phases."""
    rows = comparison.rows
    reporting = rows.filter(regex=PHASE).notna().any(axis=1)
    return rows[rows.variant.isin(rows.variant[reporting]) & (rows.status != "skipped")]


def phases(comparison: Comparison, spec: FigureSpec) -> Figure:
    """The phases of the fastest run for each value of `y`."""
    y = str(spec.y)
    rows = comparison.rows.dropna(subset=y)
    reported = rows.dropna(axis=1, how="all")
    parts = {column: found[1] for column in reported if (found := re.match(PHASE, str(column)))}
    parts |= {"plan_ms": "plan"} if spec.with_plan else {}
    labels = {level: style.short(level) for level in style.levels(rows, y)}
    figure = _stacked(replace(comparison, rows=rows), y, labels, measures(spec.with_plan)[1], parts)
    if y not in ("dataset", "variant"):
        figure.supylabel(y)
    whose = "Each variant" if y == "variant" else ", ".join(rows.variant.unique())
    style.footnote(figure, rows, f"{whose} at its fastest setting. Timing phases may slow a run")
    return figure


def _stacked(
    comparison: Comparison, by: str, labels: dict[Any, str], time: str, parts: dict[str, str]
) -> Figure:
    """For each value of `by`, a bar of the `parts` of its row with the least `time`."""
    cell = [name for name in ["dataset", *comparison.parameters] if name != by]
    facets, places = list(style.groups(comparison.rows, cell)), range(len(labels))
    figure, axes = style.panels(len(facets), 2, 0.45 + 0.13 * len(labels), sharey=True)
    for ax, (title, group) in zip(axes, facets, strict=True):
        best = fastest(group, [by], time).set_index(by).loc[list(labels)]
        left = np.zeros(len(labels))
        for index, part in enumerate(parts):
            times = best[part].fillna(0).to_numpy()
            ax.barh(places, times, 0.7, left, **style.bar_style(index))
            left = left + times
        for position, row in enumerate(best.itertuples()):
            ok = row.status == "ok"
            text = (
                style.number(left[position])
                + "?" * (row.check == "none")
                + ", plan not given" * (time == "total_ms" and pd.isna(row.plan_ms))
                if ok
                else style.FAILURE_MARKS[row.status]
            )
            ax.text(left[position], position, f" {text}", va="center", fontsize=style.SMALL)
        ax.set_yticks(places, list(labels.values()))
        ax.set(title=title, xlim=(0, 1.3 * left.max() or 1), ylim=(len(labels) - 0.5, -0.5))
    for ax in axes[-2:]:
        ax.set_xlabel("Time (ms)")
    patches = [Patch(**style.bar_style(index)) for index in range(len(parts))]
    style.legend(figure, patches, list(parts.values()))
    return figure
