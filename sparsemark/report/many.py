"""Figures that stay readable with hundreds of data sets: performance profiles and scatter plots."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullFormatter

from sparsemark.report import style
from sparsemark.report.spec import FigureSpec
from sparsemark.report.speedups import Comparison, fastest, measures

Panel = Callable[[Axes, pd.DataFrame, Comparison, FigureSpec], None]


def ratios(rows: pd.DataFrame, time: str) -> pd.DataFrame:
    """By cell and variant, the time over the cell's best: infinite for a failure.

    Cells that no variant finished are left out.
    """
    times = rows.pivot_table(time, "cell", "variant", "min").reindex(columns=rows.variant.unique())
    return times.div(times.min(axis=1), axis=0).fillna(np.inf)


def _profile(ax: Axes, rows: pd.DataFrame, comparison: Comparison, spec: FigureSpec) -> None:
    """Dolan and Moré, Mathematical Programming 91, 2002."""
    with_plan = spec.with_plan
    found = ratios(rows, measures(with_plan)[1])
    end = 1.2 * max(1.5, found.replace(np.inf, 1).to_numpy(float).max(initial=1))
    for index, variant in enumerate(comparison.ran()):
        if variant in found and len(found):
            steps = np.unique([1, *found[variant][found[variant] < end], end])
            shares = 100 * np.searchsorted(np.sort(found[variant]), steps, "right") / len(found)
            look: dict[str, Any] = style.line_style(index) | {"markevery": [0, -1]}
            ax.step(steps, shares, where="post", clip_on=False, **look)
    ax.set(xscale="log", xlim=(1, end), ylim=(0, 100), ylabel=f"% of {len(found)} data sets")
    ax.set_xlabel(f"Time{' with plan' * with_plan} / the best")
    style.plain_log_ticks(ax.xaxis, 1, end**1.5)
    ax.grid()


def _scatter(ax: Axes, rows: pd.DataFrame, comparison: Comparison, spec: FigureSpec) -> None:
    speedup, time = measures(spec.with_plan)
    column = spec.value or speedup
    best = fastest(rows, ["cell", "variant"], time).dropna(subset=column)
    best = best if spec.value else best[best.variant != comparison.baseline]
    size = 3 if len(best) < 100 else 1.5
    dots = {"linestyle": "", "markersize": size, "markeredgewidth": size / 12, "alpha": 0.75}
    for index, variant in enumerate(comparison.ran()):
        own = best[best.variant == variant].astype({"entries": float, column: float})
        look: dict[str, Any] = style.line_style(index) | dots
        ax.plot(own.entries.clip(lower=1), own[column], **look)
    sizes = rows.entries.dropna().clip(lower=1).tolist() or [1]
    ax.set(xlim=(min(sizes) / 3.2, max(sizes) * 3.2), xscale="log", xlabel="Entries")
    ax.xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())
    ax.grid(axis="y")
    if spec.value:
        ax.set_ylabel(style.value_name(spec.value))
        return
    low, high = min([1, *best[column]]) / 1.3, max([1, *best[column]]) * 1.3
    ax.set(ylim=(low, high), yscale="log", ylabel="Speedup" + " with plan" * spec.with_plan)
    ax.axhline(1, color="black", linewidth=0.6)
    style.plain_log_ticks(ax.yaxis, low, high)


def _figure(comparison: Comparison, spec: FigureSpec, kinds: Sequence[Panel]) -> Figure:
    rows = comparison.rows
    unplanned = rows.variant[(rows.status == "ok") & rows.plan_ms.isna() & spec.with_plan].unique()
    if len(unplanned) < len(comparison.ran()):
        comparison = replace(comparison, rows=(rows := rows[~rows.variant.isin(unplanned)]))
    variants = comparison.ran()
    facets = list(style.groups(rows, ["machine", *comparison.parameters]))
    count = len(facets) * len(kinds)
    figure, axes = style.panels(count, 2, 1.45 if count > 1 else 1.8)
    for ax, (title, group, draw) in zip(
        axes, ((*facet, kind) for facet in facets for kind in kinds), strict=True
    ):
        draw(ax, group, comparison, spec)
        ax.set_title(title, pad=5)
    lines = [Line2D([], [], **style.line_style(index)) for index in range(len(variants))]
    style.legend(figure, lines, [comparison.label(name) for name in variants])
    best = fastest(rows[rows.variant.isin(variants)], ["cell", "variant"])
    marks = style.failure_counts(best)
    unchecked = ((best.status == "ok") & (best.check == "none")).sum()
    style.footnote(
        figure,
        rows,
        f"Speedups are over {comparison.label(comparison.baseline)}"
        * (_scatter in kinds and not spec.value),
        f"No plan time is given by {', '.join(unplanned)}" * bool(len(unplanned)),
        f"Without a time: {', '.join(marks)}" * bool(marks),
        f"{unchecked} results are unchecked" * bool(unchecked),
    )
    return figure


def profile(comparison: Comparison, spec: FigureSpec) -> Figure:
    """The share of the data sets on which a variant is within a factor of the fastest."""
    return _figure(comparison, spec, [_profile])


def scatter(comparison: Comparison, spec: FigureSpec) -> Figure:
    """Speedup, or a sweep's `value`, against the matrix's size."""
    return _figure(comparison, spec, [_scatter])


def both(comparison: Comparison, spec: FigureSpec) -> Figure:
    return _figure(comparison, spec, [_profile, _scatter])
