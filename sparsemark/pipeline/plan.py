"""The files of a run, for the rules to name.

A job's rows are in a file named after all that they depend on, so exactly what changed is timed
again, whatever the files' dates. The name ends in the number of the attempt: a job that is to be
redone asks for the next.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from sparsemark.data.sources import Remote, Source
from sparsemark.errors import UserError
from sparsemark.files import PACKAGE, fingerprint, sha256_of, slug
from sparsemark.harness.job import Job
from sparsemark.harness.spec import workload_named
from sparsemark.pipeline import config as configuration
from sparsemark.pipeline.experiments import data_folder, experiments_of, jobs_of, selection


class Plan:
    def __init__(self, overrides: Mapping[str, Any]) -> None:
        self.config = config = configuration.load(overrides)
        self.results = Path(config.results).expanduser()
        if set(str(self.results)) & set("{}"):
            raise UserError("config.results: Snakemake cannot use a path with braces")
        self.data = data_folder(config)
        experiments = experiments_of(config)
        self.descriptions = {name: one.description for name, one in experiments.items()}
        self.selected = selection(config)
        self.jobs: dict[str, dict[str, Job]] = {}
        """By experiment, and by the stem of the job's file."""
        self.sources: dict[str, Source] = {}
        """By the stem of their receipts."""
        for name in self.selected:
            jobs = jobs_of(config, experiments[name])
            self.jobs[name] = _by_stem(jobs, self.results / "work" / "jobs" / name)
            self.sources |= {_receipt(job.source): job.source for job in jobs}

    def path(self, pattern: str) -> str:
        return str(self.results / pattern)

    def job(self, wildcards: Any) -> Job:
        return self.jobs[wildcards.experiment][wildcards.job]

    def fetched(self, wildcards: Any) -> list[str]:
        remote = isinstance(self.sources[wildcards.source].origin, Remote)
        return [self.path(f"work/data/{wildcards.source}.fetched")] if remote else []

    def converted(self, wildcards: Any) -> str:
        return self.path(f"work/data/{_receipt(self.job(wildcards).source)}.json")

    def job_files(self, *experiments: str) -> list[str]:
        return [
            self.path(f"work/jobs/{name}/{stem}.json")
            for name in experiments
            for stem in self.jobs[name]
        ]

    def table_files(self) -> list[str]:
        return [self.path(f"tables/{name}.parquet") for name in self.selected]

    def report_files(self) -> list[str]:
        drawn = (file for name in self.selected for file in self.descriptions[name].figure_files())
        names = ["timings.parquet", "speedups.parquet", "index.html"]
        return [*map(self.path, names), *(self.path(f"figures/{file}") for file in drawn)]

    def table_key(self, experiment: str) -> str:
        """Changes when a table must be written anew from the same jobs."""
        return fingerprint([asdict(self.descriptions[experiment]), list(self.jobs[experiment])])

    @cached_property
    def report_key(self) -> str:
        """Changes with the code that draws."""
        return fingerprint([sha256_of(path) for path in sorted((PACKAGE / "report").glob("*.*"))])


def _by_stem(jobs: list[Job], folder: Path) -> dict[str, Job]:
    """Each job under the stem of its latest attempt's file, or the next if that must be redone."""
    attempts: dict[str, dict[int, Path]] = defaultdict(dict)
    for path in folder.glob("*.json"):
        name, _, number = path.stem.rpartition(".")
        if number.isdecimal():
            attempts[name][int(number)] = path
    named = {}
    for job in jobs:
        done = attempts[name := f"{job_prefix(job)}.{job.key()}"]
        last = max(done, default=1)
        named[f"{name}.{last + (last in done and _needs_redoing(job, done[last]))}"] = job
    return named


def plan_or_exit(overrides: Mapping[str, Any]) -> Plan:
    try:
        return Plan(overrides)
    except UserError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        sys.exit(2)


def job_prefix(job: Job) -> str:
    """What the files of all versions and attempts of a job begin with."""
    return f"{slug(job.source.name)}-{fingerprint(job.source.name)[:6]}"


def _receipt(source: Source) -> str:
    return f"{source.key}-{fingerprint([source.stamp(), source.sha256])[:8]}"


def _needs_redoing(job: Job, path: Path) -> bool:
    """Whether it holds an error, or a row that was skipped for lack of something now here."""
    record, variants = json.loads(path.read_text()), workload_named(job.workload).variants
    errors = any(row["status"] == "error" for row in record["rows"])
    return errors or any(variants[name].lack() is None for name in record["lacking"])
