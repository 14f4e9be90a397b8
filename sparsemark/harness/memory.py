"""The most memory that a call holds at once, beyond what was held before it."""

import sys
import tracemalloc
from collections.abc import Callable
from itertools import accumulate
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


def tensor_peak(call: Callable[[], object]) -> int:
    """Counts the tensors that PyTorch allocates in host memory."""
    from torch.autograd.profiler import profile

    with profile(profile_memory=True) as record:
        call()
    events = sorted(record.kineto_results.events(), key=lambda event: event.start_ns())
    return max(accumulate((event.nbytes() for event in events), initial=0))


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
        sys.modules["torch"]._C._cuda_clearCublasWorkspaces()  # So that they count for all alike.
        torch.empty_cache()
        torch.reset_peak_memory_stats()
        held, for_graphs = torch.memory_allocated(), _graph_bytes(torch)
    with xp.cuda.using_allocator(allocate):
        call()
    peak = int(max(levels) - levels[0])
    if torch:
        kept = torch.memory_allocated() + _graph_bytes(torch) - for_graphs
        peak += max(torch.max_memory_allocated(), kept) - held
    return peak


def _graph_bytes(torch: Any) -> int:
    """What CUDA graphs keep for their temporaries, which PyTorch does not count as allocated."""
    private = (segment for segment in torch.memory_snapshot() if any(segment["segment_pool_id"]))
    return sum(segment["total_size"] - segment["allocated_size"] for segment in private)


def release_unused() -> None:
    """Empty the pools, so that what one library keeps in reserve is not missing for the next."""
    runtime.arrays().get_default_memory_pool().free_all_blocks()
    if torch := _torch_cuda():
        torch.empty_cache()


def _torch_cuda() -> Any:
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None
