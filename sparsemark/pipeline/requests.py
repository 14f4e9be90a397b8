"""What the rules ask Snakemake for, by a job's wildcards: threads, GPUs, memory, time, software."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from sparsemark.files import workflow_root
from sparsemark.pipeline import resources
from sparsemark.pipeline.plan import Plan
from sparsemark.pipeline.resources import Need


class Requests:
    def __init__(self, plan: Plan, workflow: Any) -> None:
        self._plan, self._workflow = plan, workflow
        self._needs: dict[tuple[str, ...], Need] = {}

    def threads(self, wildcards: Any) -> int:
        """A timed job takes all of the run's cores, or its GPU's share of them."""
        if self._workflow.non_local_exec or self._workflow.remote_exec:
            return resources.CLUSTER_THREADS
        return max(
            1, int(self._workflow.cores) // resources.side_by_side(self._plan.job(wildcards))
        )

    def gpus(self, wildcards: Any) -> int:
        return resources.gpus(self._plan.job(wildcards))

    def conda_environment(self, wildcards: Any) -> str:
        return str(
            workflow_root() / "envs" / resources.conda_environment(self._plan.job(wildcards))
        )

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return self._need(wildcards).mem_mb(attempt)

    def runtime(self, wildcards: Any, attempt: int) -> int:
        return self._need(wildcards).minutes(attempt)

    def _need(self, wildcards: Any) -> Need:
        """Snakemake asks again, for every job that waits, whenever one ends."""
        if need := self._needs.get(key := tuple(wildcards)):
            return need
        if wildcards.get("job"):
            estimate = partial(resources.to_measure, self._plan.job(wildcards))
            receipts = [self._plan.conversion(wildcards)]
        else:
            estimate = partial(resources.to_convert, self._plan.source(wildcards))
            receipts = self._plan.downloaded(wildcards)
        try:
            receipt = json.loads(Path(receipts[0]).read_text()) if receipts else {}
        except FileNotFoundError:
            return estimate({})
        return self._needs.setdefault(key, estimate(receipt))
