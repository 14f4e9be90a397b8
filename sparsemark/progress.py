"""Signs of life from long work."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

log = logging.getLogger(__name__)

EVERY_S = 15.0


@contextmanager
def heartbeat(doing: Callable[[], str]) -> Iterator[None]:
    """While the block runs, says now and then what it is doing, and for how long it has run."""
    start, done = time.monotonic(), Event()

    def beat() -> None:
        while not done.wait(EVERY_S):
            log.info("%s (%.0f s)", doing(), time.monotonic() - start)

    Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
