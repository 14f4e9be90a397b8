"""The most memory that a call holds at once, beyond what was held before it."""

import sys
import tracemalloc
from collections.abc import Callable
from typing import Any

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
    """Counts what is taken from CuPy's pool, and from PyTorch's if that is in use."""
    xp = runtime.arrays()
    pool = xp.get_default_memory_pool()
    levels = [pool.used_bytes()]

    def allocate(size: int) -> object:
        memory = pool.malloc(size)
        levels.append(pool.used_bytes())
        return memory

    if torch := _torch_cuda():
        torch.reset_peak_memory_stats()
        held = torch.memory_allocated()
    with xp.cuda.using_allocator(allocate):
        call()
    return int(max(levels) - levels[0]) + (torch.max_memory_allocated() - held if torch else 0)


def release_unused() -> None:
    """Empty the pools, so that what one library keeps in reserve is not missing for the next."""
    runtime.arrays().get_default_memory_pool().free_all_blocks()
    if torch := _torch_cuda():
        torch.empty_cache()


def _torch_cuda() -> Any:
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None
