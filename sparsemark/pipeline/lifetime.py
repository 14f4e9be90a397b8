"""One run in a results folder at a time, with room on its disks, and no process left behind."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Thread

import psutil
from filelock import FileLock, Timeout

from sparsemark.errors import UserError
from sparsemark.files import LEAST_FREE, writing_to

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


def check_room(*folders: Path) -> None:
    """Where Snakemake itself meets a full disk, its own message is buried in tracebacks."""
    for folder in folders:
        with writing_to(folder), TemporaryFile(dir=folder) as probe:
            probe.write(bytes(LEAST_FREE))


def end_with(pid: int) -> None:
    """Kill this process once that one has ended."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(WATCH_EVERY_S)
        os.kill(os.getpid(), signal.SIGKILL)

    Thread(target=watch, daemon=True).start()
