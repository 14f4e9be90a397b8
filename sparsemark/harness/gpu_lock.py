"""One job on a GPU at a time, across all runs on this machine."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from sparsemark.cuda import driver

log = logging.getLogger(__name__)

LOCKS = Path("/tmp")
"""Not TMPDIR, which clusters set for each job."""


@contextmanager
def locked_gpu() -> Iterator[int]:
    """Wait until one of the visible GPUs is free, hold it, and yield its index."""
    paths = [LOCKS / f"sparsemark-{uuid}.lock" for uuid in driver.visible_gpus()]
    locks = [FileLock(path, mode=0o666, blocking=False) for path in paths]
    for attempt in count():
        for index, lock in enumerate(locks):
            with suppress(Timeout):
                lock.acquire()
            if lock.is_locked:
                try:
                    yield index
                finally:
                    lock.release()
                return
        if attempt == 0:
            log.info("waiting for a GPU that another job holds")
        time.sleep(0.1)


def visible_name(index: int) -> str:
    """The value of CUDA_VISIBLE_DEVICES that shows a child process this GPU alone."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[index].strip() if visible else str(index)
