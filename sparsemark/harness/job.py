"""A job: the cases of one experiment on one data set. Each case becomes one row."""

import logging
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from sparsemark import __version__
from sparsemark.cuda import driver
from sparsemark.data.sources import Source
from sparsemark.data.store import Dataset
from sparsemark.files import fingerprint
from sparsemark.harness.cases import Case, Known, known_cell
from sparsemark.harness.digest import code_digest
from sparsemark.harness.gpu_lock import locked_gpus, visible_name
from sparsemark.harness.isolation import Worker, environment_of
from sparsemark.harness.sampling import Timing
from sparsemark.harness.spec import workload_named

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

    def __post_init__(self) -> None:
        self.from_source()  # So that a source is refused before anything runs.

    @property
    def known(self) -> Known:
        """Those that its cases use."""
        cells = {known_cell(key): answer for key, answer in self.source.known.items()}
        workload = workload_named(self.workload)
        points = (workload.answer_key(case.parameters) for case in self.cases)
        return {p: cells[self.workload, p] for p in points if (self.workload, p) in cells}

    def from_source(self) -> list[Any]:
        """By case. It raises a UserError if the workload cannot take the source."""
        taken = workload_named(self.workload).from_source
        return [taken(self.source, **case.parameters) for case in self.cases]

    def key(self) -> str:
        """Changes with anything that could change the rows, and with nothing else."""
        data = [self.source.key, self.source.stamp(), sorted(map(str, self.known.items()))]
        data.append(sorted(set(map(fingerprint, self.from_source()))))
        method = [code_digest(self.workload), asdict(self.timing), self.seed]
        return fingerprint([self.workload, data, sorted(map(str, self.cases)), method])


def run_job(job: Job, dataset: Dataset, threads: int | None = None) -> Iterator[Row]:
    """Measure the cases, on at most `threads` cores. No failure of a case is raised."""
    from sparsemark.harness import provenance

    workload = workload_named(job.workload)
    variants = workload.variants
    lacks = {name: variants[name].lack() for name in {case.variant for case in job.cases}}
    cores = len(os.sched_getaffinity(0))
    threads = min(threads or cores, cores)
    shared = {
        "experiment": job.experiment,
        "workload": job.workload,
        "dataset": job.source.name,
        **{name: dataset.record[name] for name in ("source", "rows", "cols", "entries")},
        "check": "none",
        "host_cpu": provenance.cpu_model(),
        "cpu_threads": threads,
        "version": __version__,
        "commit": provenance.commit(),
        "code_digest": code_digest(job.workload),
        "data_digest": dataset.record["digest"],
        "source_sha256": dataset.record["sha256"],
        "seed": job.seed,
    }
    on_gpu = (case for case in job.cases if variants[case.variant].gpu and not lacks[case.variant])
    wanted = (workload.gpus(**case.parameters) for case in on_gpu)
    count = max((n if n <= len(driver.visible_gpus()) else 1 for n in wanted), default=0)
    with locked_gpus(count) as gpus:
        environment = environment_of(threads, ",".join(map(visible_name, gpus)))
        bench = (job.workload, dataset.folder, job.source, job.seed, job.known, job.timing)
        with closing(Worker(bench, environment, job.timing.timeout_s)) as worker:
            for number, case in enumerate(job.cases, 1):
                lack = lacks[case.variant]
                outcome = {"status": "skipped", "detail": lack} if lack else worker.measure(case)
                if not lack:
                    progress = f"{job.source.name} {number}/{len(job.cases)}"
                    log.info("%s: %s: %s", progress, case, _in_brief(outcome))
                now = datetime.now(UTC).isoformat(timespec="seconds")
                settings = {"variant": case.variant, **case.parameters, **case.options}
                yield {**shared, **settings, **outcome, "measured_at": now}


def _in_brief(outcome: Row) -> str:
    if outcome["status"] == "ok":
        return f"{outcome['run_ms']:.4g} ms"
    return f"{outcome['status']}: {outcome['detail']}"
