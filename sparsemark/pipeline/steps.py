"""What each rule does. Each step takes the `snakemake` object of its script."""

import json
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sparsemark.errors import UserError
from sparsemark.files import write_json
from sparsemark.harness.job import run_job
from sparsemark.harness.spec import workload_named
from sparsemark.pipeline.plan import job_prefix

log = logging.getLogger(__name__)

NEXT_SUITE = "That was generated data. For real graphs, add: --config suite=small"


def run(step: Callable[[Any], None], snakemake: Any) -> None:
    """Run a step. Its messages go to its log and to the terminal."""
    logger = logging.getLogger("sparsemark")
    logger.handlers = [logging.FileHandler(snakemake.log[0], "w"), logging.StreamHandler()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        step(snakemake)
    except (UserError, OSError) as error:
        log.error("error: %s", error)
        sys.exit(1)
    except Exception:
        log.exception("sparsemark failed")
        sys.exit(1)


def fetch(snakemake: Any) -> None:
    snakemake.params.data.fetch(snakemake.params.source)
    Path(snakemake.output[0]).touch()


def convert(snakemake: Any) -> None:
    write_json(
        Path(snakemake.output[0]), snakemake.params.data.load(snakemake.params.source).record
    )


def measure(snakemake: Any) -> None:
    job, output = snakemake.params.job, Path(snakemake.output[0])
    variants = workload_named(job.workload).variants
    lacking = sorted({case.variant for case in job.cases if variants[case.variant].lack()})
    _protect(snakemake.params.results / "tables" / f"{job.experiment}.parquet", lacking)
    rows = list(run_job(job, snakemake.params.data.load(job.source), snakemake.threads))
    write_json(output, {"lacking": lacking, "rows": rows})
    for superseded in set(output.parent.glob(f"{job_prefix(job)}.*.json")) - {output}:
        superseded.unlink()


def _protect(table: Path, lacking: list[str]) -> None:
    """Refuse to put `skipped` rows in the place of times that another machine measured."""
    if lacking and table.exists():
        from sparsemark.report import tables

        rows = tables.read(table).frame()
        if lost := sorted(set(rows.variant[rows.status == "ok"]) & set(lacking)):
            raise UserError(
                f"{table} holds times of {', '.join(lost)}, which cannot run here: use the target "
                "`figures`, choose another `results` folder, or delete that table"
            )


def tabulate(snakemake: Any) -> None:
    from sparsemark.report import tables

    rows = [row for path in snakemake.input for row in json.loads(Path(path).read_text())["rows"]]
    tables.from_rows(snakemake.params.description, rows).write(Path(snakemake.output[0]))


def plot(snakemake: Any) -> None:
    from sparsemark.report import build

    results = snakemake.params.results
    build.build(results, build.read_tables(results, {}))


def redraw(snakemake: Any) -> None:
    from sparsemark.report import build

    results = snakemake.params.results
    _announce(
        build.build(results, build.read_tables(results, snakemake.params.descriptions)), results
    )


def conclude(snakemake: Any) -> None:
    from sparsemark.report import speedups, tables

    comparisons = [speedups.compare(tables.read(Path(path))) for path in snakemake.input.tables]
    _announce(comparisons, snakemake.params.results)
    if failed := sum(one.rows.status.isin(["wrong", "error"]).sum() for one in comparisons):
        raise UserError(f"{failed} rows are `wrong` or `error`; the tables and figures are written")
    if snakemake.params.suite == ["quick"]:
        print(NEXT_SUITE, end="\n\n")


def _announce(comparisons: list, results: Path) -> None:
    from sparsemark.report import summary

    print(f"\n{summary.text(comparisons)}\n")
    print(f"Figures: {results / 'figures'}\nReport:  {results / 'index.html'}\n", flush=True)
