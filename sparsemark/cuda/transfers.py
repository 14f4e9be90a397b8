"""Large copies between the GPU and ordinary host memory.

The driver makes them through a pinned buffer on one thread, which also meets all page faults of a
fresh array. Several threads with a buffer each are 4 to 6 times as fast.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

LEAST_BYTES = 16 << 20
PIECE_BYTES = 4 << 20
MOST_THREADS = 8


def suits(array: Any) -> bool:
    return bool(array.nbytes >= LEAST_BYTES and array.flags.c_contiguous)


def copy(source: Any, target: Any) -> Any:
    """One is a CuPy array. It waits for the current stream's work, and then for the copy."""
    from cupy import cuda

    upward, device = isinstance(source, np.ndarray), cuda.Device().id
    old, new = (array.ravel().view(np.uint8) for array in (source, target))
    threads = min(MOST_THREADS, len(os.sched_getaffinity(0)), len(old) // (2 * PIECE_BYTES) + 1)

    def copy_share(number: int) -> None:
        with cuda.Device(device), cuda.Stream.ptds as stream:
            buffer = np.frombuffer(cuda.alloc_pinned_memory(PIECE_BYTES), np.uint8, PIECE_BYTES)
            for first in range(number * PIECE_BYTES, len(old), threads * PIECE_BYTES):
                own, staged = slice(first, first + PIECE_BYTES), buffer[: len(old) - first]
                if upward:
                    staged[:] = old[own]
                    new[own].set(staged)
                    stream.synchronize()
                else:
                    new[own] = old[own].get(out=staged)

    cuda.get_current_stream().synchronize()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(copy_share, range(threads)))
    return target
