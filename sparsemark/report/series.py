"""Figures of a column that holds a list for each row, with a line for each row."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from sparsemark.report import style
from sparsemark.report.spec import LEARNING_CURVES, FigureSpec
from sparsemark.report.speedups import Comparison, fastest


def _facets(comparison: Comparison, x: str, y: str) -> tuple[list, list[tuple[str, pd.DataFrame]]]:
    rows = comparison.rows.dropna(subset=[x, y])
    cell = [name for name in ["dataset", *comparison.parameters] if name != x]
    return style.levels(rows, x), list(style.groups(rows, cell))


def _label(figure: Figure, axes: list[Axes], levels: list, x: str, y: str, across: int = 2) -> None:
    for ax in axes[-across:]:
        ax.set_xlabel(x)
    figure.supylabel(y)
    lines = [Line2D([], [], **style.line_style(index)) for index in range(len(levels))]
    style.legend(figure, lines, [str(level) for level in levels])


def curve(comparison: Comparison, spec: FigureSpec) -> Figure:
    """A search's best time so far against its measurements, with a line for each value of `x`.

    Where a value has several rows, the line is their median and the band their range.
    """
    x, y = str(spec.x), str(spec.y)
    levels, facets = _facets(comparison, x, y)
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
    _label(figure, axes, levels, "Measurements", "Best time so far / best of all")
    style.footnote(figure, comparison.rows, "Median and range of trials; the dotted line is at 5%")
    return figure


def loads(comparison: Comparison, spec: FigureSpec) -> Figure:
    """The milliseconds of each worker, the busiest first. A level line is a perfect balance."""
    x, y = str(spec.x), str(spec.y)
    levels, facets = _facets(comparison, x, y)
    across = 3 if len(facets) > 4 else 2
    figure, axes = style.panels(len(facets), across, 0.95 if len(facets) > 1 else 1.7)
    for ax, (title, group) in zip(axes, facets, strict=True):
        best = fastest(group, [x])
        for level, times in zip(best[x], best[y], strict=True):
            look: dict[str, Any] = style.line_style(levels.index(level)) | {"markevery": [0, -1]}
            ax.plot(np.arange(len(times)) + 1, np.sort(times)[::-1], **look)
        ax.set(title=title, ylim=(0, 1.1 * ax.get_ylim()[1]))
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        ax.grid(axis="y")
    _label(
        figure,
        axes,
        levels,
        "Worker",
        f"{y.removesuffix('_ms').replace('_', ' ').capitalize()} (ms)",
        across,
    )
    style.footnote(figure, comparison.rows, "Workers by falling load, in the last timed run")
    return figure


def learning(comparison: Comparison, spec: FigureSpec) -> Figure:
    """The validation metric against the time spent on training, with a line for each variant.

    Of runs that differ only in their `seed`, the line is the mean and the band the range.
    """
    (x, y), rows = LEARNING_CURVES, comparison.rows[comparison.rows.status != "skipped"]
    variants = style.levels(rows, "variant")
    facets = list(
        style.groups(rows, [n for n in ["dataset", *comparison.parameters] if n != "seed"])
    )
    figure, axes = style.panels(len(facets), 2, 1.2 if len(facets) > 1 else 1.7)
    for ax, (title, group) in zip(axes, facets, strict=True):
        best = fastest(group, ["cell", "variant"])
        marks = style.failure_counts(best)
        place: dict[str, Any] = {"transform": ax.transAxes, "ha": "right", "va": "bottom"}
        ax.text(1, 0.02, "\n".join(marks), fontsize=style.SMALL, **place)
        for variant, own in best[best.status == "ok"].groupby("variant", sort=False):
            seconds, scores = np.stack(list(own[x])).mean(axis=0) / 1e3, np.stack(list(own[y]))
            look: dict[str, Any] = style.line_style(variants.index(variant)) | {"markevery": [-1]}
            ax.plot(seconds, scores.mean(axis=0), **look)
            band = (scores.min(axis=0), scores.max(axis=0))
            ax.fill_between(seconds, *band, color=look["color"], alpha=0.2, linewidth=0)
        ax.set(title=title, xlim=(0, None))
        ax.xaxis.set_major_locator(MaxNLocator(4))
        ax.grid(axis="y")
    metric = f"Validation {' or '.join(rows.metric.dropna().unique())}"
    _label(figure, axes, list(map(comparison.label, variants)), "Training time (s)", metric)
    seeds = rows.seed.nunique()
    style.footnote(figure, comparison.rows, f"Mean and range of {seeds} seeds" * (seeds > 1))
    return figure
