"""`index.html`: one file, which needs no other and no network."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from sparsemark.report import provenance, style, summary
from sparsemark.report.spec import Description
from sparsemark.report.speedups import Comparison

MOST_ROWS = 300
"""In one of its tables. The Parquet tables have all."""


def html(results: Path, experiments: Sequence[tuple[Description, Comparison]]) -> str:
    """It holds the figures as they are in `results`."""
    text = Path(__file__).with_name("index.html.jinja").read_text()
    template = jinja2.Template(text, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    sections = [_section(results, *experiment) for experiment in experiments]
    return template.render(experiments=sections, headings=summary.HEADINGS, most=MOST_ROWS)


def _section(results: Path, about: Description, comparison: Comparison) -> dict[str, Any]:
    rows = comparison.rows
    settings = [*comparison.parameters, *about.options]
    cases = [
        style.case_name(row["variant"], {n: row[n] for n in settings if pd.notna(row[n])})
        for row in rows[["variant", *settings]].to_dict("records")
    ]
    rows = rows.assign(case=cases)
    fixed = rows[[n for n in about.parameters if n not in comparison.parameters]].iloc[0].dropna()
    failed = rows[~rows.status.isin(["ok", "skipped"])]
    timed, dates = rows[rows.status == "ok"], rows.measured_at.dropna()
    data = rows.drop_duplicates("dataset")
    figures = (about.stem(spec) for spec in about.figures)
    return {
        "name": about.experiment,
        "workload": about.workload,
        "fixed": ", ".join(f"{name} {value}" for name, value in fixed.items()),
        "counts": rows.status.value_counts().to_dict(),
        "speedups": summary.speedup_lines(comparison),
        "skipped": summary.skipped_lines(rows),
        "failures": _fields(failed, "status", "dataset", "case", "detail"),
        "times": _fields(
            timed, "dataset", "case", "run_ms", "plan_ms", "speedup", "answer", "check"
        ),
        "data": _fields(data, "dataset", "source", "rows", "cols", "entries", "data_digest"),
        "facts": provenance.facts(rows) | {"measured": sorted({*dates.str[:10]})},
        "figures": {
            stem: b64encode((results / "figures" / f"{stem}.png").read_bytes()).decode()
            for stem in figures
        },
    }


def _fields(rows: pd.DataFrame, *names: str) -> dict[str, Any]:
    def text(value: Any) -> str:
        if pd.isna(value):
            return ""
        return style.number(value, 3) if isinstance(value, float) else str(value)

    shown = rows[list(names)][:MOST_ROWS].itertuples(index=False)
    return {"headings": names, "rows": [list(map(text, row)) for row in shown], "count": len(rows)}
