"""What each rule does. Each step takes the `snakemake` object of its script."""

import json
import logging
import os
import signal
import sys
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from sparsemark.data.sources import Remote, Source
from sparsemark.datasets import DataFolder
from sparsemark.errors import UserError
from sparsemark.files import write_json
from sparsemark.harness import digest
from sparsemark.harness.isolation import first_to_go
from sparsemark.harness.job import Job, rows_without_data, run_job
from sparsemark.pipeline import lifetime, resources
from sparsemark.pipeline.plan import CHANGED, job_prefix

log = logging.getLogger(__name__)

NEXT_SUITE = "That was generated data. For real graphs, add: --config suite=small"


def run(step: Callable[[Any], None], snakemake: Any) -> None:
    """Run a step. Its messages go to its log and to the terminal."""
    lifetime.end_with(int(os.environ[lifetime.RUN]))
    logger = logging.getLogger("sparsemark")
    logger.handlers, logger.propagate = [logging.StreamHandler()], False
    logger.setLevel(logging.INFO)
    logging.raiseExceptions = False  # A log on a full disk must not hide the step's own message.
    try:
        logger.addHandler(logging.FileHandler(snakemake.log[0], "w"))
        step(snakemake)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception as error:
        _failure(error)
        sys.exit(1)


def _failure(error: Exception) -> str:
    """Logs it, with a traceback unless its message says all."""
    is_plain = isinstance(error, UserError | OSError)
    message = str(error) if is_plain else f"{type(error).__name__}: {error}"
    log.error("error: %s", message, exc_info=not is_plain)
    return message


def _receipt(work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    try:
        return work()
    except Exception as error:
        return {"failure": _failure(error)}


def _downloaded(data: DataFolder, source: Source) -> dict[str, Any]:
    return _receipt(lambda: {"bytes": data.fetch(source)})


def fetch(snakemake: Any) -> None:
    data, sources = snakemake.params.data, snakemake.params.sources.values()
    remote = [source for source in sources if isinstance(source.origin, Remote)]
    if failed := sum("failure" in _downloaded(data, source) for source in remote):
        raise UserError(f"{failed} of {len(remote)} downloads failed; the others are kept")
    log.info("The %d files that the suite needs are at hand.", len(remote))


def download(snakemake: Any) -> None:
    receipt = _downloaded(snakemake.params.data, snakemake.params.source)
    write_json(Path(snakemake.output[0]), receipt)


def convert(snakemake: Any) -> None:
    receipt = _read(snakemake.input[0]) if snakemake.input else {}
    if "failure" not in receipt:
        receipt = _receipt(lambda: _converted(snakemake.params.data, snakemake.params.source))
    write_json(Path(snakemake.output[0]), receipt)


def _converted(data: DataFolder, source: Source) -> dict[str, Any]:
    """In a process of its own, which the system may kill for its memory."""
    try:
        with ProcessPoolExecutor(1, get_context("fork")) as pool:
            return pool.submit(_record_of, data, source, os.getpid()).result()
    except BrokenProcessPool:
        raise UserError(f"{source.label}: converting it was killed, perhaps for memory") from None


def _record_of(data: DataFolder, source: Source, parent: int) -> dict[str, Any]:
    lifetime.end_with(parent)
    first_to_go()
    return data.load(source).record


def _read(path: str) -> Any:
    return json.loads(Path(path).read_text())


def measure(snakemake: Any) -> None:
    job, output = snakemake.params.job, Path(snakemake.output[0])
    _check_unchanged(job, output)
    lacking = sorted(job.lacks())
    _protect(snakemake.params.results / "tables" / f"{job.experiment}.parquet", lacking)
    found = _read(snakemake.input[0]) if snakemake.input else {}
    if "failure" not in found:
        found = _receipt(lambda: {"dataset": snakemake.params.data.load(job.source)})
    if "failure" in found:
        rows = rows_without_data(job, found["failure"])
    else:
        share = len(os.sched_getaffinity(0)) // resources.side_by_side(job)
        rows = list(run_job(job, found["dataset"], min(snakemake.threads, share)))
    _check_unchanged(job, output)
    write_json(output, {"lacking": lacking, "rows": rows})
    for superseded in set(output.parent.glob(f"{job_prefix(job)}.*.json")) - {output}:
        superseded.unlink(missing_ok=True)


def _check_unchanged(job: Job, output: Path) -> None:
    """Or rows of other code would be kept under this one's name."""
    digest.forget()
    if job.key() != output.name.split(".")[1]:
        raise UserError(f"{job.experiment} on {job.source.name}: {CHANGED}")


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

    rows = [row for path in snakemake.input for row in _read(path)["rows"]]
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
