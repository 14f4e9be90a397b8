"""Cases run in a worker process, so that a hang or a crash costs one case."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from sparsemark.data.sources import Source
from sparsemark.errors import ending
from sparsemark.harness.cases import Case, Known
from sparsemark.harness.catalog import Catalog
from sparsemark.harness.sampling import Timing

STDERR = 2
GUARD = 'trap "" HUP INT TERM; read -r _; rm -rf -- "$1"; kill -s KILL 0'
"""Leads the worker's process group, and ends it when its input closes: however the job ends."""
START = """import sys
descriptor, *sys.path[:] = sys.argv[1:]
from sparsemark.harness.worker import serve
serve(int(descriptor))"""
"""It is given our import path. As PYTHONPATH that would reach a rival's program, and its Python."""
THREAD_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def environment_of(threads: int, visible_gpu: str) -> dict[str, str]:
    return {
        **dict.fromkeys(THREAD_VARIABLES, str(threads)),
        # Threads that spin while they wait are up to 40 times slower beside any other process.
        "OMP_WAIT_POLICY": "passive",
        "NUMBA_THREADING_LAYER_PRIORITY": "omp tbb workqueue",  # So that it binds ours too.
        "KINETO_LOG_LEVEL": "6",  # Or PyTorch's profiler prints its start and its end.
        "CUDA_VISIBLE_DEVICES": visible_gpu,
    }


def first_to_go() -> None:
    """If memory runs out, the system should end this process and not the one that started it."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


@dataclass(frozen=True)
class Setup:
    """What all cases of a job share."""

    catalog: Catalog
    workload: str
    folder: Path
    """Of the stored matrix."""
    source: Source
    seed: int
    known: Known
    timing: Timing


class Worker:
    """Starts its process when first needed, and again after any case that failed."""

    def __init__(self, setup: Setup, environment: dict[str, str]) -> None:
        self._setup, self._environment, self._timeout_s = setup, environment, setup.timing.timeout_s
        self._process: subprocess.Popen | None = None
        self.stage = "starting"

    def measure(self, case: Case) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        self.stage = "starting"
        try:
            if self._process is None:
                self._start()
            self._connection.send(case)
            while "status" not in columns:
                if self._connection.poll(self._timeout_s):
                    columns |= self._connection.recv()
                    self.stage = columns.pop("stage", self.stage)
                else:
                    detail = f"still {self.stage} after {self._timeout_s:g} s"
                    columns |= {"status": "timeout", "detail": detail}
        except (EOFError, ConnectionError):
            columns |= self._death(self.stage)
        if columns["status"] not in ("ok", "skipped"):
            self.close()
        return columns

    def close(self) -> None:
        if self._process is not None:
            with suppress(ProcessLookupError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()
            self._process.wait()
            self._connection.close()
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._process = None

    def _start(self) -> None:
        self._scratch = Path(tempfile.mkdtemp(prefix="sparsemark-"))
        self._guard = subprocess.Popen(
            ["sh", "-c", GUARD, "guard", self._scratch], stdin=subprocess.PIPE, process_group=0
        )
        self._connection, theirs = Pipe()
        # `auto` is timed with an empty tuning cache.
        own = {"SPARSEMARK_CACHE": str(self._scratch)}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", START, str(theirs.fileno()), *sys.path],
                env={**os.environ, **self._environment, **own},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=STDERR,  # What a variant prints must not mix with the rows.
                process_group=self._guard.pid,
            )
        self._connection.send((self._setup, self._scratch))

    def _death(self, stage: str) -> dict[str, str]:
        assert self._process is not None
        code = self._process.wait()
        if code == -signal.SIGKILL:
            detail = f"killed while {stage}, as the system does when memory runs out"
            return {"status": "oom", "detail": detail}
        return {"status": "error", "detail": f"its process ended with {ending(code)} while {stage}"}
