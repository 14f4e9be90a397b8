"""Everything in a results folder that follows from its tables."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import matplotlib
import pandas as pd
import pyarrow as pa
from matplotlib.figure import Figure

from sparsemark import columns
from sparsemark.errors import UserError
from sparsemark.files import atomic, write_json, write_text
from sparsemark.report import bars, grids, latex, many, page, series, style, tables
from sparsemark.report.spec import FORMATS, LEARNING_CURVES, Description, FigureSpec
from sparsemark.report.speedups import Comparison, compare, settings_of

PAINTERS = {
    "speedup": bars.speedup,
    "breakdown": bars.breakdown,
    "sweep": grids.sweep,
    "heatmap": grids.heatmap,
    "curve": series.curve,
    "loads": series.loads,
    "learning": series.learning,
    "phases": bars.phases,
    "choices": grids.choices,
    "profile": many.profile,
    "scatter": many.scatter,
}
ROWS_OF_KIND = {"phases": bars.with_phases, "choices": grids.with_choices}
"""For the kinds that draw only some variants."""
MOST_DRAWN_APART = 24
"""With more data sets than this, figures no longer give each a bar or a panel."""


def read_tables(results: Path, current: Mapping[str, Description]) -> list[tables.Table]:
    """All tables of a folder. Where `current` describes one and fits it, its figures apply."""
    paths = sorted((results / "tables").glob("*.parquet"))
    if not paths:
        raise UserError(f"{results / 'tables'} holds no tables: run the target `all` first")
    return [_redescribed(tables.read(path), current.get(path.stem)) for path in paths]


def _redescribed(table: tables.Table, new: Description | None) -> tables.Table:
    old, variants = table.description, set(table.arrow["variant"].to_pylist())
    if new is None or new.workload != old.workload:
        return table
    axes = {axis for figure in new.figures for axis in (figure.x, figure.y) if axis}
    named = {*new.baselines, *(name for figure in new.figures for name in figure.variants)}
    if not (axes <= set(table.arrow.column_names) and named <= variants):
        return table
    return replace(table, description=replace(old, baselines=new.baselines, figures=new.figures))


def build(results: Path, all_tables: Sequence[tables.Table]) -> list[Comparison]:
    """Write the joint tables, the figures, the LaTeX and `index.html`."""
    comparisons = [compare(table) for table in all_tables]
    experiments = [(t.description, one) for t, one in zip(all_tables, comparisons, strict=True)]
    timings = tables.joined([table.arrow for table in all_tables])
    tables.write_parquet(timings, results / "timings.parquet")
    speedups = tables.joined([_speedups(*experiment) for experiment in experiments])
    tables.write_parquet(speedups, results / "speedups.parquet")

    _remove_superseded(results, all_tables)
    for about, comparison in experiments:
        for spec in about.figures:
            _draw(comparison, spec, results / "figures" / about.stem(spec))
        write_text(
            results / "latex" / "tables" / f"{about.experiment}.tex", latex.table(comparison)
        )
    names = [about.experiment for about, _ in experiments]
    write_text(results / "latex" / "macros.tex", latex.macros(comparisons))
    write_text(results / "latex" / "all.tex", latex.document(names))
    write_text(results / "index.html", page.html(results, experiments))
    return comparisons


def _speedups(about: Description, comparison: Comparison) -> pa.Table:
    rows = comparison.rows[[*columns.CASE, *about.parameters, *about.options, *columns.SPEEDUP]]
    return pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()


def _remove_superseded(results: Path, all_tables: Sequence[tables.Table]) -> None:
    """Delete the files made earlier that are no longer asked for, lest old numbers linger."""
    ledger = results / "work" / "figures.json"
    wanted = [name for table in all_tables for name in table.description.files()]
    earlier = json.loads(ledger.read_text()) if ledger.exists() else ()
    for name in {name if "/" in name else f"figures/{name}" for name in earlier} - set(wanted):
        (results / name).unlink(missing_ok=True)
    write_json(ledger, wanted)


def paint(comparison: Comparison, spec: FigureSpec) -> Figure:
    rows = comparison.rows
    if spec.variants:
        rows = rows[rows.variant.isin([*spec.variants, comparison.baseline])]
    needed = [axis for axis in (spec.x, None if spec.kind == "sweep" else spec.y) if axis]
    needed += LEARNING_CURVES if spec.kind == "learning" else filter(None, [spec.value])
    for axis in set(needed) & set(comparison.unset):
        # As text, in order, so that having no value is a place on the axis like any other.
        rows = rows.sort_values(axis, kind="stable")
        rows[axis] = [style.UNSET if pd.isna(value) else str(value) for value in rows[axis]]
    drawn = rows
    if select := ROWS_OF_KIND.get(spec.kind):
        drawn = select(replace(comparison, rows=rows))
    lacking = spec.value is not None and spec.value not in rows.select_dtypes("number")
    if (
        lacking
        or (drawn.status == "skipped").all()
        or drawn.reindex(columns=needed).dropna().index.empty
    ):
        figure, (ax,) = style.panels(1, 1, 0.2)
        ax.set_axis_off()
        ax.set_title("Nothing to draw" + f": no row has a number {spec.value}" * lacking)
        style.footnote(figure, rows)
        return figure
    if rows.dataset.nunique() > MOST_DRAWN_APART and spec.kind not in ("profile", "scatter"):
        return _for_many(replace(comparison, rows=rows), spec)
    return PAINTERS[spec.kind](replace(comparison, rows=drawn), spec)


def _for_many(comparison: Comparison, spec: FigureSpec) -> Figure:
    """A profile of the times, with a line for each value of the options that it has axes for."""
    if spec.kind == "speedup":
        return many.both(comparison, spec)
    rows = comparison.rows
    for option in (axis for axis in (spec.x, spec.y) if axis in comparison.options):
        rows = grids.by_line(rows, option)
    draw = many.scatter if spec.value else many.profile
    return draw(replace(comparison, rows=rows.assign(settings=settings_of(rows))), spec)


def _draw(comparison: Comparison, spec: FigureSpec, stem: Path) -> None:
    with matplotlib.rc_context(style.RC):
        figure = paint(comparison, spec)
        for extension in FORMATS:
            undated = {"CreationDate": None} if extension == "pdf" else None
            with atomic(stem.with_name(f"{stem.name}.{extension}")) as draft:
                figure.savefig(draft, format=extension, metadata=undated)
