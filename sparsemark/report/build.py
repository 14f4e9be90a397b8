"""Everything in a results folder that follows from its tables."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import jinja2
import matplotlib
import pandas as pd
import pyarrow as pa
from matplotlib.figure import Figure

from sparsemark.errors import UserError
from sparsemark.files import atomic, write_json
from sparsemark.report import bars, columns, grids, series, style, summary, tables
from sparsemark.report.spec import FORMATS, LEARNING_CURVES, Description, FigureSpec
from sparsemark.report.speedups import Comparison, compare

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
}
ROWS_OF_KIND = {"phases": bars.with_phases, "choices": grids.with_choices}
"""For the kinds that draw only some variants."""
SPEEDUP_COLUMNS = [
    *("status", "checked", "best", "settings", "device", "run_ms", "plan_ms", "tune_ms"),
    *("baseline", "baseline_device", "baseline_ms"),
    *("speedup", "speedup_low", "speedup_high", "speedup_with_plan", "runs_to_repay"),
]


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
    """Write `timings.parquet`, `speedups.parquet`, the figures and `index.html`."""
    comparisons = [compare(table) for table in all_tables]
    timings = pa.concat_tables([table.arrow for table in all_tables], promote_options="permissive")
    tables.write_parquet(timings, results / "timings.parquet")
    speedups = pd.concat(
        one.rows[
            [
                *columns.CASE,
                *table.description.parameters,
                *table.description.options,
                *SPEEDUP_COLUMNS,
            ]
        ]
        for table, one in zip(all_tables, comparisons, strict=True)
    )
    tables.write_parquet(
        pa.Table.from_pandas(speedups, preserve_index=False), results / "speedups.parquet"
    )

    _remove_superseded(results, all_tables)
    experiments = []
    for table, comparison in zip(all_tables, comparisons, strict=True):
        about = table.description
        for spec in about.figures:
            _draw(comparison, spec, results / "figures" / about.stem(spec))
        experiments.append(
            {
                "name": about.experiment,
                "speedups": summary.speedup_lines(comparison),
                "trouble": summary.trouble_lines([comparison]),
                "figures": [about.stem(spec) for spec in about.figures],
            }
        )
    template = jinja2.Template(
        Path(__file__).with_name("index.html.jinja").read_text(), autoescape=True
    )
    with atomic(results / "index.html") as draft:
        draft.write_text(template.render(experiments=experiments, headings=summary.HEADINGS))
    return comparisons


def _remove_superseded(results: Path, all_tables: Sequence[tables.Table]) -> None:
    """Delete the figures drawn earlier that are no longer asked for, lest old numbers linger."""
    ledger = results / "work" / "figures.json"
    wanted = [name for table in all_tables for name in table.description.figure_files()]
    for name in set(json.loads(ledger.read_text()) if ledger.exists() else ()) - set(wanted):
        (results / "figures" / name).unlink(missing_ok=True)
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
    return PAINTERS[spec.kind](replace(comparison, rows=drawn), spec)


def _draw(comparison: Comparison, spec: FigureSpec, stem: Path) -> None:
    with matplotlib.rc_context(style.RC):
        figure = paint(comparison, spec)
        for extension in FORMATS:
            undated = {"CreationDate": None} if extension == "pdf" else None
            with atomic(stem.with_name(f"{stem.name}.{extension}")) as draft:
                figure.savefig(draft, format=extension, metadata=undated)
