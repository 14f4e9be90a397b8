"""Three ways to time one call from cold caches. Each returns milliseconds."""

import time
from collections.abc import Callable
from typing import Protocol

import numpy as np

from sparsemark.cuda import runtime

Call = Callable[[], object]

HOST_FLUSH_BYTES = 64 << 20
MOST_FLUSHES = 256


class Clock(Protocol):
    method: str

    def __call__(self, call: Call) -> float: ...


def _wall_ms(call: Call) -> float:
    start = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - start)


class HostClock:
    method = "wall clock"

    def __init__(self) -> None:
        self._buffer = np.zeros(HOST_FLUSH_BYTES, np.uint8)

    def __call__(self, call: Call) -> float:
        self._buffer += 1
        return _wall_ms(call)


class SynchronisedClock:
    """For GPU calls that wait for the host, or make it wait."""

    method = "wall clock between synchronisations"

    def __init__(self) -> None:
        xp = runtime.arrays()
        self._cuda = xp.cuda
        self._buffer = xp.empty(2 * runtime.device().l2_bytes, np.uint8)

    def __call__(self, call: Call) -> float:
        synchronize = self._cuda.runtime.deviceSynchronize
        self._buffer.fill(0)
        synchronize()
        return _wall_ms(lambda: (call(), synchronize()))


class EventClock(SynchronisedClock):
    """For GPU calls that never wait for the host.

    The call is queued while the GPU is still flushing its L2, so launch latency stays out. If the
    GPU got to the call before the host had queued all of it, the next flush is made longer.
    """

    method = "CUDA events"
    _flushes = 4

    def __call__(self, call: Call) -> float:
        start, stop = self._cuda.Event(), self._cuda.Event()
        for _ in range(self._flushes):
            self._buffer.fill(0)
        start.record()
        call()
        stop.record()
        if start.done:
            self._flushes = min(2 * self._flushes, MOST_FLUSHES)
        stop.synchronize()
        return self._cuda.get_elapsed_time(start, stop)
