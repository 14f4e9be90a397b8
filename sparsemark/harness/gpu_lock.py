"""One job on a GPU at a time, across all runs on this machine."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from sparsemark.cuda import driver

log = logging.getLogger(__name__)

LOCKS = Path("/tmp")
"""Not TMPDIR, which clusters set for each job."""


@contextmanager
def locked_gpus(wanted: int) -> Iterator[list[int]]:
    """Wait until so many visible GPUs are free at once, hold them, and yield their indices."""
    uuids = driver.visible_gpus() if wanted else ()
    locks = [FileLock(LOCKS / f"sparsemark-{u}.lock", mode=0o666, blocking=False) for u in uuids]
    for attempt in count():
        with ExitStack() as holding:
            held: list[int] = []
            for index, lock in enumerate(locks):
                if len(held) < wanted:
                    with suppress(Timeout):
                        holding.enter_context(lock)
                        held.append(index)
            if len(held) == wanted:
                yield held
                return
        if attempt == 0:
            log.info("waiting for a GPU that another job holds")
        time.sleep(0.1)


def visible_name(index: int) -> str:
    """The value of CUDA_VISIBLE_DEVICES that shows a child process this GPU alone."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[index].strip() if visible else str(index)
