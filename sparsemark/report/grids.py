"""Figures over a grid: time along one axis, and speedup over two."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sparsemark.report import style
from sparsemark.report.spec import FigureSpec
from sparsemark.report.speedups import Comparison, best_of, fastest, measures


def _levels(rows: pd.DataFrame, name: str) -> list:
    """An axis's values: numbers in order, and names as the experiment lists them."""
    values = list(rows[name].dropna().unique())
    return sorted(values) if pd.api.types.is_numeric_dtype(rows[name]) else values


def _label(rows: pd.DataFrame, variant: str, by: list[str]) -> str:
    """Says over how many settings of the options not drawn a point is the best."""
    own = rows[(rows.variant == variant) & (rows.status == "ok")]
    return best_of(variant, own.groupby(["cell", *by], dropna=False).size().max())


def sweep(comparison: Comparison, spec: FigureSpec) -> Figure:
    """A line for each variant. One that lacks the axis as an option is drawn level."""
    rows, variants, x = comparison.rows, comparison.ran(), str(spec.x)
    levels, (_, time) = _levels(rows, x), measures(spec.with_plan)
    facets = list(style.groups(rows, [n for n in ["dataset", *comparison.parameters] if n != x]))
    figure, axes = style.panels(len(facets), 2, 1.2 if len(facets) > 1 else 1.7)
    for ax, (title, group) in zip(axes, facets, strict=True):
        failures: dict[int, list[str]] = {}
        for index, variant in enumerate(variants):
            best = fastest(group[group.variant == variant], [x], time)
            level = best[x].isna().all()
            best = best.iloc[[0] * len(levels)] if level else best.set_index(x).reindex(levels)
            look: dict[str, Any] = style.line_style(index) | ({"marker": ""} if level else {})
            ax.plot(range(len(levels)), best[time], **look)
            for position, row in enumerate(best.itertuples()):
                if row.status in style.FAILURE_MARKS and not (level and position):
                    mark = f"{variant} {style.FAILURE_MARKS[row.status]}"
                    failures.setdefault(position, []).append(mark)
                elif row.status == "ok" and row.check == "none":
                    ax.annotate(" ?", (position, getattr(row, time)), fontsize=style.SMALL)
        for position, marks in failures.items():
            ax.text(
                position,
                0.02,
                "\n".join(marks),
                transform=ax.get_xaxis_transform(),
                rotation=90,
                ha="center",
                va="bottom",
                fontsize=style.SMALL,
            )
        _level_ticks(ax, levels, len(facets) > 1)
        ax.set(title=title, xlim=(-0.4, len(levels) - 0.6))
        if group[time].notna().any():
            ax.set_yscale("log")
            low, high = ax.get_ylim()
            ax.set_ylim(low / 1.2, high * 1.2)
            style.plain_log_ticks(ax.yaxis, *ax.get_ylim())
        ax.grid(axis="y")
    for ax in axes[-2:]:
        ax.set_xlabel(x)
    figure.supylabel("Time with plan (ms)" if spec.with_plan else "Time (ms)")
    lines = [Line2D([], [], **style.line_style(index)) for index in range(len(variants))]
    style.legend(figure, lines, [_label(rows, variant, [x]) for variant in variants])
    style.footnote(figure, rows)
    return figure


def _level_ticks(ax: Axes, levels: list, narrow: bool) -> None:
    names = [style.short(level) for level in levels]
    crowded = len(names) * (max(map(len, names)) + 1) > (22 if narrow else 44)
    turn: dict[str, Any] = (
        {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    )
    ax.set_xticks(range(len(names)), names, **turn)


def heatmap(comparison: Comparison, spec: FigureSpec) -> Figure:
    """Speedup over two axes, for each variant that has both. Each field shows its value."""
    x, y = str(spec.x), str(spec.y)
    column, time = measures(spec.with_plan)
    rows = comparison.rows.dropna(subset=[x, y])
    if spec.variants:
        rows = rows[rows.variant.isin(spec.variants)]
    xs, ys = _levels(rows, x), _levels(rows, y)
    others = [name for name in ["dataset", *comparison.parameters] if name not in (x, y)]
    facets = [
        (", ".join(filter(None, [title, _label(rows, str(variant), [x, y])])), group)
        for variant, own in rows.groupby("variant", sort=False)
        for title, group in style.groups(own, others)
    ]
    across = 2 if len(xs) <= 4 and y != "dataset" else 1
    figure, axes = style.panels(len(facets), across, 0.45 + 0.17 * len(ys), sharey=True)
    values = rows[column].dropna() if rows[column].notna().any() else pd.Series([1.0])
    norm = LogNorm(values.min() / 1.05, values.max() * 1.05)
    for ax, (title, group) in zip(axes, facets, strict=True):
        grid = np.full((len(ys), len(xs)), np.nan)
        for _, row in fastest(group, [x, y], time).iterrows():
            i, j = ys.index(row[y]), xs.index(row[x])
            grid[i, j] = value = row[column]
            text = style.FAILURE_MARKS.get(row.status, "no base")
            if pd.notna(value):
                text = style.number(value) + "?" * (not row.checked)
            colour = "white" if pd.notna(value) and norm(value) < 0.55 else "black"
            ax.text(j, i, text, ha="center", va="center", color=colour, fontsize=style.SMALL)
        mesh = ax.pcolormesh(
            np.arange(len(xs) + 1) - 0.5,
            np.arange(len(ys) + 1) - 0.5,
            grid,
            norm=norm,
            cmap="cividis",
        )
        _level_ticks(ax, xs, across > 1 and len(facets) > 1)
        ax.set_yticks(range(len(ys)), [style.short(level) for level in ys])
        ax.set(title=title, ylim=(len(ys) - 0.5, -0.5))
    for ax in axes[-across:]:
        ax.set_xlabel(x)
    if y != "dataset":
        figure.supylabel(y)
    figure.set_figheight(figure.get_figheight() + 0.25)
    scale = figure.colorbar(mesh, ax=axes, location="top", aspect=45, pad=0.02, fraction=0.1)
    scale.set_label(comparison.title(spec.with_plan))
    style.plain_log_ticks(scale.ax.xaxis, values.min(), values.max())
    style.footnote(figure, comparison.rows)
    return figure


def curve(comparison: Comparison, spec: FigureSpec) -> Figure:
    """A search's best time so far against its measurements, with a line for each value of `x`.

    Where a value has several rows, the line is their median and the band their range.
    """
    x, y = str(spec.x), str(spec.y)
    rows = comparison.rows.dropna(subset=[x, y])
    levels = _levels(rows, x)
    facets = list(style.groups(rows, [n for n in ["dataset", *comparison.parameters] if n != x]))
    figure, axes = style.panels(len(facets), 2, 1.2 if len(facets) > 1 else 1.7, sharey=True)
    for ax, (title, group) in zip(axes, facets, strict=True):
        best = min(min(times) for times in group[y])
        for index, level in enumerate(levels):
            if not len(own := group[y][group[x] == level]):
                continue
            steps = np.arange(1, min(map(len, own)) + 1)
            ratios = np.array([np.minimum.accumulate(times)[: len(steps)] for times in own]) / best
            look: dict[str, Any] = style.line_style(index) | {"markevery": [-1]}
            ax.plot(steps, np.median(ratios, axis=0), **look)
            ax.fill_between(
                steps,
                ratios.min(axis=0),
                ratios.max(axis=0),
                color=look["color"],
                alpha=0.2,
                linewidth=0,
            )
        ax.axhline(1.05, color="black", linewidth=0.5, linestyle=":")
        ax.set(title=title, xscale="log", ylim=(0.98, 1.5))
        style.plain_log_ticks(ax.xaxis, 1, 1000)
    for ax in axes[-2:]:
        ax.set_xlabel("Measurements")
    figure.supylabel("Best time so far / best of all")
    lines = [Line2D([], [], **style.line_style(index)) for index in range(len(levels))]
    style.legend(figure, lines, [str(level) for level in levels])
    style.footnote(figure, comparison.rows, "Median and range of trials; the dotted line is at 5%")
    return figure
