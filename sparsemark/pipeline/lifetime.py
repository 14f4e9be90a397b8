"""One run in a results folder at a time, and no process that outlives its run."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import psutil
from filelock import FileLock, Timeout

from sparsemark.errors import UserError

RUN = "SPARSEMARK_RUN"
"""The variable that holds the id of the Snakemake process that started a step."""
WATCH_EVERY_S = 0.2


def claim(results: Path) -> FileLock:
    """Unlike Snakemake's own lock, the system frees this one however the run ends."""
    lock = FileLock(results / "work" / "run.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"another run is writing to {results}: choose other `results`") from None
    for pattern in (".*.part", "*/.*.part", "*/*/.*.part", "work/jobs/*/.*.part"):
        for draft in results.glob(pattern):  # What `files.atomic` left when it was killed.
            draft.unlink(missing_ok=True)
    return lock


def end_with(pid: int) -> None:
    """Kill this process once that one has ended."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(WATCH_EVERY_S)
        os.kill(os.getpid(), signal.SIGKILL)

    Thread(target=watch, daemon=True).start()
