"""Figures over a grid: time along one axis, speedup over two, and what each option costs."""

import textwrap
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sparsemark.report import style
from sparsemark.report.spec import FigureSpec
from sparsemark.report.speedups import Comparison, fastest, measures

Fields = dict[tuple[int, int], tuple[float, str, bool]]
"""By row and column: a value, its row's status, and whether that was checked."""

STAR: dict[str, Any] = {"marker": "*", "markersize": 7, "mec": "black", "mew": 0.3}
LUMINANCE = (0.3, 0.59, 0.11)


def _label(comparison: Comparison, rows: pd.DataFrame, variant: str, by: list[str]) -> str:
    """Says over how many settings of the options not drawn a point is the best."""
    own = rows[(rows.variant == variant) & (rows.status == "ok")]
    settings = own.groupby(["cell", *by], dropna=False).size().max()
    return replace(comparison, rows=rows).label(variant, settings)


def sweep(comparison: Comparison, spec: FigureSpec) -> Figure:
    """A line for each variant, or for each of its values of the option `y`.

    One that has no value for the axis, or ran only without one, is drawn level. A run that chose
    its own value, and reports it in `chosen_<x>`, is a star.
    """
    x, (_, time) = str(spec.x), measures(spec.with_plan)
    rows, shown = by_line(comparison.rows, spec.y), spec.value or time
    if spec.value:
        rows = rows[rows.variant.isin(rows.variant[rows[shown].notna()])].astype({shown: float})
    variants = replace(comparison, rows=rows).ran()
    levels, labels = (
        style.levels(rows, x),
        {name: _label(comparison, rows, name, [x]) for name in variants},
    )
    facets = list(style.groups(rows, [n for n in ["dataset", *comparison.parameters] if n != x]))
    figure, axes = style.panels(len(facets), 2, 1.2 if len(facets) > 1 else 1.7)
    lines, stars = {}, []
    # Nothing lies between names or between seeds, so no line joins them.
    joined = x != "seed" and bool(pd.to_numeric(pd.Series(levels), errors="coerce").notna().any())
    for ax, (title, group) in zip(axes, facets, strict=True):
        failures: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for index, variant in enumerate(variants):
            best = fastest(group[group.variant == variant], [x], time)
            stars += _mark_choice(ax, best, x, levels, shown, index)
            ran = best[best.status != "skipped"]
            unconstrained = len(levels) > 1 and list(map(str, ran[x])) == [style.UNSET]
            best = ran if unconstrained else best
            level = unconstrained or best[x].isna().all()
            best = best.iloc[[0] * len(levels)] if level else best.set_index(x).reindex(levels)
            look: dict[str, Any] = style.line_style(index) | ({"marker": ""} if level else {})
            look |= {} if joined or level else {"linestyle": ""}
            (lines[variant],) = ax.plot(range(len(levels)), best[shown], **look)
            if unconstrained:
                labels[variant] = f"{_label(comparison, rows, variant, [x])}, unconstrained"
            for position, row in enumerate(best.itertuples()):
                if row.status in style.FAILURE_MARKS and not (level and position):
                    failures[position][style.FAILURE_MARKS[row.status]].append(variant)
                elif row.status == "ok" and row.check == "none":
                    ax.annotate(" ?", (position, getattr(row, shown)), fontsize=style.SMALL)
        level_text = len(facets) == 1 and len(levels) <= 5
        for position, failed in failures.items():
            marks = [f"{_named(names)} {mark}" for mark, names in failed.items()]
            ax.text(
                position,
                0.02,
                "\n".join(textwrap.fill(mark, 14) if level_text else mark for mark in marks),
                transform=ax.get_xaxis_transform(),
                rotation=0 if level_text else 90,
                ha="center",
                va="bottom",
                fontsize=style.SMALL,
            )
        _level_ticks(ax, levels, len(facets) > 1)
        ax.set(title=title, xlim=(-0.4, len(levels) - 0.6))
        if not spec.value and group[time].notna().any():
            ax.set_yscale("log")
            low, high = ax.get_ylim()
            low, high = low / 1.2, high * 1.2
            for_marks = (0.2 if level_text else 0.7) * bool(failures)
            ax.set_ylim(low * (low / high) ** for_marks, high)
            style.plain_log_ticks(ax.yaxis, *ax.get_ylim())
        ax.grid(axis="y")
    for ax in axes[-2:]:
        ax.set_xlabel(style.axis_name(x))
    of_time = "Time with plan (ms)" if spec.with_plan else "Time (ms)"
    figure.supylabel(style.value_name(spec.value) if spec.value else of_time)
    if stars:
        lines[""], labels[""] = Line2D([], [], color="white", **STAR), "its own choice"
    style.legend(figure, list(lines.values()), list(labels.values()))
    style.footnote(figure, rows)
    return figure


def _named(variants: list[str]) -> str:
    """More names would cover the lines."""
    return ", ".join(variants) if len(variants) <= 2 else f"{len(variants)} variants"


def _mark_choice(
    ax: Axes, rows: pd.DataFrame, x: str, levels: list, time: str, index: int
) -> list[int]:
    """Returns the values that were chosen."""
    chosen = rows.reindex(columns=[f"chosen_{x}", time]).dropna()
    for value, ms in chosen.itertuples(index=False):
        place = np.interp(np.log(value), np.log(levels), range(len(levels)))
        colour = style.line_style(index)["color"]
        ax.scatter(place, ms, s=45, c=colour, marker="*", lw=0.3, edgecolors="black", zorder=3)
        how: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "top"}
        ax.annotate(str(value), (place, ms), (0, -4), fontsize=style.SMALL, **how)
    return chosen[f"chosen_{x}"].tolist()


def by_line(rows: pd.DataFrame, option: str | None) -> pd.DataFrame:
    """With the option's value as part of the variant's name."""
    if option is None:
        return rows
    values = rows[option].map(lambda value: "" if pd.isna(value) else f" {style.short(value)}")
    return rows.assign(variant=rows.variant + values.astype(str))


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
    xs, ys = style.levels(rows, x), style.levels(rows, y)
    others = [name for name in ["dataset", *comparison.parameters] if name not in (x, y)]
    facets = [
        (", ".join(filter(None, [title, _label(comparison, rows, str(variant), [x, y])])), group)
        for variant, own in rows.groupby("variant", sort=False)
        for title, group in style.groups(own, others)
    ]
    across = 2 if len(xs) <= 4 and y != "dataset" else 1
    figure, axes = style.panels(len(facets), across, 0.45 + 0.17 * len(ys), sharey=True)
    values = rows[column].dropna() if rows[column].notna().any() else pd.Series([1.0])
    norm = LogNorm(values.min() / 1.05, values.max() * 1.05)
    for ax, (title, group) in zip(axes, facets, strict=True):
        fields = {
            (ys.index(row[y]), xs.index(row[x])): (row[column], row.status, row.checked)
            for _, row in fastest(group, [x, y], time).iterrows()
        }
        mesh = _fill(ax, (len(ys), len(xs)), fields, norm, "cividis")
        _level_ticks(ax, xs, across > 1 and len(facets) > 1)
        ax.set_yticks(range(len(ys)), [style.short(level) for level in ys])
        ax.set(title=title, ylim=(len(ys) - 0.5, -0.5))
    for ax in axes[-across:]:
        ax.set_xlabel(style.axis_name(x))
    if y != "dataset":
        figure.supylabel(style.axis_name(y))
    _scale(figure, axes, mesh, comparison.title(spec.with_plan), values)
    style.footnote(figure, comparison.rows)
    return figure


def _fill(
    ax: Axes, shape: tuple[int, int], fields: Fields, norm: LogNorm, colours: str
) -> QuadMesh:
    grid, shades = np.full(shape, np.nan), colormaps[colours]
    for (i, j), (value, status, checked) in fields.items():
        text, dark = style.FAILURE_MARKS.get(status, "no ratio"), False
        if pd.notna(value):
            grid[i, j], text = value, style.number(value) + "?" * (not checked)
            dark = np.dot(shades(norm(value))[:3], LUMINANCE) < 0.5
        colour = "white" if dark else "black"
        ax.text(j, i, text, ha="center", va="center", color=colour, fontsize=style.SMALL)
    ys, xs = (np.arange(size + 1) - 0.5 for size in shape)
    return ax.pcolormesh(xs, ys, grid, norm=norm, cmap=shades)


def _scale(figure: Figure, axes: list[Axes], mesh: QuadMesh, label: str, values: pd.Series) -> None:
    figure.set_figheight(figure.get_figheight() + 0.25)
    scale = figure.colorbar(mesh, ax=axes, location="top", aspect=45, pad=0.02, fraction=0.1)
    scale.set_label(label)
    style.plain_log_ticks(scale.ax.xaxis, values.min(), values.max())


def with_choices(comparison: Comparison) -> pd.DataFrame:
    """The rows of the variants that ran with more than one setting."""
    rows = comparison.rows
    varied = rows.groupby("variant")[comparison.options].nunique().gt(1).any(axis=1)
    return rows[rows.variant.isin(varied.index[varied]) & (rows.status != "skipped")]


def choices(comparison: Comparison, spec: FigureSpec) -> Figure:
    """What each value of each option costs: the best time with it, over the variant's best."""
    rows, (_, time) = comparison.rows, measures(spec.with_plan)
    rows = rows.assign(cost=rows[time] / rows.groupby(["cell", "variant"])[time].transform("min"))
    panels = []
    for variant, own in rows.groupby("variant", sort=False):
        varied = [option for option in comparison.options if own[option].nunique() > 1]
        ys = [(option, level) for option in varied for level in style.levels(own, option)]
        cells = dict(style.groups(own, ["dataset", *comparison.parameters]))
        fields = {
            (ys.index((option, row[option])), j): (row.cost, row.status, row.check != "none")
            for j, cell in enumerate(cells.values())
            for option in varied
            for _, row in fastest(cell.dropna(subset=option), [option], time).iterrows()
        }
        panels.append((variant, list(cells), ys, fields))

    values = pd.Series([1.0, *(cost for *_, fields in panels for cost, *_ in fields.values())])
    norm = LogNorm(1, values.max() * 1.05)
    figure, axes = style.panels(len(panels), 1, 0.45 + 0.125 * max(len(ys) for *_, ys, _ in panels))
    for ax, (variant, xs, ys, fields) in zip(axes, panels, strict=True):
        mesh = _fill(ax, (len(ys), len(xs)), fields, norm, "cividis_r")
        for i in range(1, len(ys)):
            if ys[i][0] != ys[i - 1][0]:
                ax.axhline(i - 0.5, color="white", linewidth=2)
        _level_ticks(ax, xs, narrow=True)
        ax.set_yticks(range(len(ys)), [f"{option} {style.short(level)}" for option, level in ys])
        ax.set(title=comparison.label(str(variant), 1), ylim=(len(ys) - 0.5, -0.5))
    label = f"Best time with this choice / best time{', with plan' * spec.with_plan}"
    _scale(figure, axes, mesh, label, values)
    style.footnote(figure, rows)
    return figure
