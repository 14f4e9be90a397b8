"""The files of a run, for the rules to name.

A job's rows are in a file named after all that they depend on, so exactly what changed is timed
again, whatever the files' dates. The name ends in the number of the attempt: a job that is to be
redone asks for the next. So do the receipts of downloads and conversions.
"""

import atexit
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sparsemark.cuda import driver
from sparsemark.data.sources import Remote, Source
from sparsemark.errors import UserError
from sparsemark.files import PACKAGE, fingerprint, sha256_of, slug
from sparsemark.harness.job import Job
from sparsemark.pipeline import config as configuration
from sparsemark.pipeline import lifetime
from sparsemark.pipeline.attempts import Attempts
from sparsemark.pipeline.experiments import data_folder, experiments_of, jobs_of, selection
from sparsemark.pipeline.own import catalog_of
from sparsemark.report.spec import JOINT_FILES

CHANGED = "its code or data changed after the run began: start the run again"


class Plan:
    def __init__(self, overrides: Mapping[str, Any], workflow: Any = None) -> None:
        """`workflow` is Snakemake's. It knows its executor only once it builds the DAG."""
        self.config = config = configuration.load(overrides)
        self.results, self._workflow = Path(config.results).expanduser(), workflow
        if set(str(self.results)) & set("{}"):
            raise UserError("config.results: Snakemake cannot use a path with braces")
        self.data, catalog = data_folder(config), catalog_of(config)
        experiments = experiments_of(config, catalog)
        self.descriptions = {name: one.description for name, one in experiments.items()}
        self.selected = selection(config)
        self.jobs: dict[str, dict[str, Job]] = {}
        """By experiment, and by what the job's file begins with."""
        self.sources: dict[str, Source] = {}
        """By what their receipts begin with."""
        for name in self.selected:
            jobs = jobs_of(config, catalog, experiments[name])
            self.jobs[name] = {job_prefix(job): job for job in jobs}
            self.sources |= {_receipt(job.source): job.source for job in jobs}

    def begin(self) -> None:
        folders = (self.results.absolute(), Path.cwd() / ".snakemake")
        with _or_exit():
            self._lock = lifetime.claim(self.results)
            lifetime.check_room(*folders)
        atexit.register(_warn_of_full_disk, folders)

    def path(self, pattern: str) -> str:
        return str(self.results / pattern)

    def job(self, wildcards: Any) -> Job:
        return self.jobs[wildcards.experiment][wildcards.job.partition(".")[0]]

    def source(self, wildcards: Any) -> Source:
        if source := self.sources.get(name := wildcards.source.partition(".")[0]):
            return source
        raise UserError(f"{name}: {CHANGED}")

    def downloaded(self, wildcards: Any) -> list[str]:
        """It is asked for again whenever its conversion is."""
        is_remote = isinstance(self.source(wildcards).origin, Remote)
        return [self.path(f"work/downloads/{wildcards.source}.json")] * is_remote

    def converted(self, wildcards: Any) -> list[str]:
        """A finished job has no input, so that converting again does not time it again.

        `ancient` would not do: where a conversion must run again, Snakemake skips all after it.
        """
        receipt, folder = self.conversion(wildcards), self.results / "work" / "jobs"
        if self._workflow.remote_exec:
            return [receipt] * Path(receipt).exists()
        return [receipt] * (not (folder / wildcards.experiment / f"{wildcards.job}.json").exists())

    def conversion(self, wildcards: Any) -> str:
        """Its receipt. On a cluster's node, that is the one that the job was submitted with."""
        may_redo, name = not self._workflow.remote_exec, _receipt(self.job(wildcards).source)
        stem = self._conversions.stem(name, lambda receipt, _: may_redo and "failure" in receipt)
        return self.path(f"work/data/{stem}.json")

    def job_files(self, *experiments: str) -> list[str]:
        return [file for name in experiments for file in self._job_files[name]]

    def table_files(self) -> list[str]:
        return [self.path(f"tables/{name}.parquet") for name in self.selected]

    def report_files(self) -> dict[str, str]:
        """Each with the heading that Snakemake's report lists it under."""
        files = dict.fromkeys(JOINT_FILES, "All experiments")
        for name in self.selected:
            files |= dict.fromkeys(self.descriptions[name].files(), name)
        return {self.path(file): heading for file, heading in files.items()}

    def table_key(self, experiment: str) -> str:
        """Changes when a table must be written anew from the same jobs."""
        jobs = [Path(file).stem for file in self._job_files[experiment]]
        return fingerprint([asdict(self.descriptions[experiment]), jobs])

    @cached_property
    def report_key(self) -> str:
        """Changes with the code that draws."""
        return fingerprint([sha256_of(path) for path in sorted((PACKAGE / "report").glob("*.*"))])

    @cached_property
    def _conversions(self) -> Attempts:
        return Attempts(self.results / "work" / "downloads", self.results / "work" / "data")

    @cached_property
    def _job_files(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for experiment, jobs in self.jobs.items():
            attempts = Attempts(folder := self.results / "work" / "jobs" / experiment)
            tag = self._elsewhere(next(iter(jobs.values())))
            stems = (
                attempts.stem(f"{prefix}.{job.key()}", partial(_is_void, job, bool(tag)), tag)
                for prefix, job in jobs.items()
            )
            files[experiment] = [str(folder / f"{stem}.json") for stem in stems]
        return files

    def _elsewhere(self, job: Job) -> str:
        """If it is to run on a cluster or under conda, a tag for what we know of that place."""
        workflow = self._workflow
        methods = sorted(map(str, workflow.deployment_settings.deployment_method))
        if not (workflow.non_local_exec or methods):
            return ""
        limit = workflow.global_resources.get("gpu")
        lacks = {name: variant.lack_of_software() for name, variant in job.variants.items()}
        is_denied = limit is not None and limit.value == 0
        settings = workflow.resource_settings
        asked = [
            workflow.spawned_job_args_factory.get_set_resources_args(),
            getattr(settings._parsed_default_resources, "args", None),
        ]
        here = [lacks, driver.why_no_gpu(), find_spec("cupy") is None]
        return fingerprint([workflow.non_local_exec, methods, is_denied, asked, here])[:6]


@contextmanager
def _or_exit() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        sys.exit(2)


def _warn_of_full_disk(folders: tuple[Path, ...]) -> None:
    with suppress(SystemExit), _or_exit():
        lifetime.check_room(*filter(Path.is_dir, folders))


def plan_or_exit(overrides: Mapping[str, Any], workflow: Any) -> Plan:
    logging.raiseExceptions = False  # Or a full disk gives a traceback for every line of the log.
    os.environ[lifetime.RUN] = str(os.getpid())
    with _or_exit():
        return Plan(overrides, workflow)


def job_prefix(job: Job) -> str:
    """What the files of all versions and attempts of a job begin with."""
    return f"{slug(job.source.name)}-{fingerprint(job.source.name)[:6]}"


def _receipt(source: Source) -> str:
    return f"{source.key}-{fingerprint([source.stamp(), source.sha256])[:8]}"


def _is_void(job: Job, is_elsewhere: bool, record: dict[str, Any], has_other_tag: bool) -> bool:
    """Whether it holds an error, or a row that was skipped for lack of something it may now have.

    Only the job can tell what there is elsewhere, so it is tried once for each tag.
    """
    if any(row["status"] == "error" for row in record["rows"]):
        return True
    if is_elsewhere:
        return has_other_tag and bool(record["lacking"])
    return any(job.variants[name].lack() is None for name in record["lacking"])
