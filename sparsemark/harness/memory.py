"""The most memory that a call holds at once, beyond what was held before it."""

import tracemalloc
from collections.abc import Callable

from sparsemark.cuda import runtime


def host_peak(call: Callable[[], object]) -> int:
    """Counts what Python, NumPy and Numba allocate."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def device_peak(call: Callable[[], object]) -> int:
    """Counts what is taken from CuPy's pool."""
    xp = runtime.arrays()
    pool = xp.get_default_memory_pool()
    levels = [pool.used_bytes()]

    def allocate(size: int) -> object:
        memory = pool.malloc(size)
        levels.append(pool.used_bytes())
        return memory

    with xp.cuda.using_allocator(allocate):
        call()
    return int(max(levels) - levels[0])
