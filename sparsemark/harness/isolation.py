"""Cases run in a worker process, so that a hang or a crash costs one case."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

from sparsemark.harness.cases import Case

STDERR = 2
THREAD_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def environment_of(threads: int, visible_gpu: str) -> dict[str, str]:
    return {
        **dict.fromkeys(THREAD_VARIABLES, str(threads)),
        # Threads that spin while they wait are up to 40 times slower beside any other process.
        "OMP_WAIT_POLICY": "passive",
        "KINETO_LOG_LEVEL": "6",  # Or PyTorch's profiler prints its start and its end.
        "CUDA_VISIBLE_DEVICES": visible_gpu,
    }


class Worker:
    """Starts its process when first needed, and again after any case that failed."""

    def __init__(self, bench: tuple, environment: dict[str, str], timeout_s: float) -> None:
        """`bench` holds the arguments of `worker.Bench`."""
        self._bench, self._environment, self._timeout_s = bench, environment, timeout_s
        self._process: subprocess.Popen | None = None

    def measure(self, case: Case) -> dict[str, Any]:
        columns: dict[str, Any] = {"stage": "starting"}
        try:
            if self._process is None:
                self._start()
            self._connection.send(case)
            while "status" not in columns:
                if self._connection.poll(self._timeout_s):
                    columns |= self._connection.recv()
                else:
                    detail = f"still {columns['stage']} after {self._timeout_s:g} s"
                    columns |= {"status": "timeout", "detail": detail}
        except (EOFError, ConnectionError):
            columns |= self._death(columns["stage"])
        if columns["status"] not in ("ok", "skipped"):
            self.close()
        del columns["stage"]
        return columns

    def close(self) -> None:
        if self._process is not None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._connection.close()
            self._process = None

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "sparsemark.harness.worker", str(theirs.fileno())],
                env={**os.environ, **self._environment, "PYTHONPATH": os.pathsep.join(sys.path)},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=STDERR,  # What a variant prints must not mix with the rows.
                start_new_session=True,
            )
        self._connection.send(self._bench)

    def _death(self, stage: str) -> dict[str, str]:
        assert self._process is not None
        code = self._process.wait()
        if code == -signal.SIGKILL:
            detail = f"killed while {stage}, as the system does when memory runs out"
            return {"status": "oom", "detail": detail}
        how = f"signal {signal.strsignal(-code)!r}" if code < 0 else f"exit status {code}"
        return {"status": "error", "detail": f"its process ended with {how} while {stage}"}
