"""A job: the cases of one experiment on one data set. Each case becomes one row."""

import logging
import os
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

from sparsemark import __version__
from sparsemark.cuda import driver
from sparsemark.data.sources import Source
from sparsemark.data.store import Dataset
from sparsemark.files import fingerprint
from sparsemark.harness.cases import Case, Known, known_cell
from sparsemark.harness.catalog import Catalog
from sparsemark.harness.digest import code_digest
from sparsemark.harness.gpu_lock import locked_gpus, visible_name
from sparsemark.harness.isolation import Setup, Worker, environment_of
from sparsemark.harness.sampling import Timing
from sparsemark.harness.spec import Variant, Workload
from sparsemark.progress import heartbeat

log = logging.getLogger(__name__)

Row = dict[str, Any]


@dataclass(frozen=True)
class Job:
    experiment: str
    workload: str
    source: Source
    cases: list[Case]
    timing: Timing
    seed: int
    catalog: Catalog = field(default_factory=Catalog)
    """Narrowed to its cases."""

    def __post_init__(self) -> None:
        self.from_source()  # So that a source is refused before anything runs.

    @property
    def declared(self) -> Workload:
        return self.catalog.workload(self.workload)

    @property
    def variants(self) -> dict[str, Variant]:
        """Those that its cases use."""
        declared = self.declared.variants
        return {case.variant: declared[case.variant] for case in self.cases}

    @property
    def known(self) -> Known:
        """Those that its cases use."""
        cells = {
            known_cell(key, self.catalog)[1]: answer
            for key, answer in self.source.known.items()
            if key.split()[0] == self.workload
        }
        answer_key = self.declared.answer_key
        points = (answer_key(case.parameters) for case in self.cases if cells)
        return {point: cells[point] for point in points if point in cells}

    def lacks(self) -> dict[str, str]:
        """Its variants that cannot run on this machine, and why."""
        return {name: lack for name, variant in self.variants.items() if (lack := variant.lack())}

    def gpus(self, variants: Collection[str]) -> set[int]:
        """The numbers of GPUs that the cases of these variants take."""
        workload = self.declared
        on_gpu = {name for name in variants if workload.variants[name].gpu}
        return {workload.gpus(**case.parameters) for case in self.cases if case.variant in on_gpu}

    def from_source(self) -> list[Any]:
        """By case. It raises a UserError if the workload cannot take the source."""
        taken = self.declared.from_source
        return [taken(self.source, **case.parameters) for case in self.cases]

    def key(self) -> str:
        """Changes with the data, the cases, the code and the timing, but not with the machine."""
        data = [self.source.key, self.source.stamp(), sorted(map(str, self.known.items()))]
        data.append(sorted(set(map(fingerprint, self.from_source()))))
        method = [code_digest(self.workload, self.catalog), asdict(self.timing), self.seed]
        return fingerprint([self.workload, data, sorted(map(str, self.cases)), method])


def run_job(job: Job, dataset: Dataset, threads: int | None = None) -> Iterator[Row]:
    """Measure the cases, on at most `threads` cores. No failure of a case is raised."""
    from sparsemark.harness import provenance

    lacks = job.lacks()
    cores = len(os.sched_getaffinity(0))
    threads = min(threads or cores, cores)
    shared = _shared(job) | {
        **{name: dataset.record[name] for name in ("source", "rows", "cols", "entries")},
        "host_cpu": provenance.cpu_model(),
        "cpu_threads": threads,
        "data_digest": dataset.record["digest"],
        "source_sha256": dataset.record["sha256"],
    }
    wanted = job.gpus(job.variants.keys() - lacks)
    count = max((n if n <= len(driver.visible_gpus()) else 1 for n in wanted), default=0)
    with locked_gpus(count) as gpus:
        environment = environment_of(threads, ",".join(map(visible_name, gpus)))
        given = (job.workload, dataset.folder, job.source, job.seed, job.known, job.timing)
        worker = Worker(Setup(job.catalog, *given), environment)
        with closing(worker):
            for number, case in enumerate(job.cases, 1):
                title = f"{job.source.name} {number}/{len(job.cases)}: {case}"
                lack = lacks.get(case.variant)
                outcome = (
                    {"status": "skipped", "detail": lack} if lack else _run(worker, case, title)
                )
                yield _row(shared, case, outcome)


def rows_without_data(job: Job, why: str) -> list[Row]:
    """For a data set that could not be fetched or converted."""
    shared = _shared(job) | {"source": job.source.label}
    skipped = {name: {"status": "skipped", "detail": lack} for name, lack in job.lacks().items()}
    failed = {"status": "error", "detail": why}
    return [_row(shared, case, skipped.get(case.variant, failed)) for case in job.cases]


def _shared(job: Job) -> Row:
    from sparsemark.harness import provenance

    return {
        "experiment": job.experiment,
        "workload": job.workload,
        "dataset": job.source.name,
        "version": __version__,
        "commit": provenance.commit(),
        "code_digest": code_digest(job.workload, job.catalog),
        "seed": job.seed,
    }


def _row(shared: Row, case: Case, outcome: Row) -> Row:
    """What a variant reports of itself cannot replace what the job knows."""
    settings = {"variant": case.variant, **case.parameters, **case.options}
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return {"check": "none", **outcome, **shared, **settings, "measured_at": now}


def _run(worker: Worker, case: Case, title: str) -> Row:
    with heartbeat(lambda: f"{title}: {worker.stage}"):
        outcome = worker.measure(case)
    log.info("%s: %s", title, _in_brief(outcome))
    return outcome


def _in_brief(outcome: Row) -> str:
    if outcome["status"] == "ok":
        return f"{outcome['run_ms']:.4g} ms"
    return f"{outcome['status']}: {outcome['detail']}"
