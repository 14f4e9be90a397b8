"""Memory that kernels can read although it is not the GPU's own."""

import ctypes
from typing import Any

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.errors import Unsupported

MOST_MANAGED_BYTES = 10**9


def pinned(array: Any) -> np.ndarray:
    """A copy, in pinned host memory, of an array in either memory."""
    from cupyx import empty_pinned

    copy: np.ndarray = empty_pinned(array.shape, array.dtype)
    if isinstance(array, np.ndarray):
        copy[...] = array
    else:
        array.get(out=copy)
    return copy


def mapped(array: np.ndarray) -> Any:
    """A pinned array as a device array, which kernels read over the bus."""
    xp = runtime.arrays()
    if not array.size:
        return xp.asarray(array)
    memory = xp.cuda.UnownedMemory(array.ctypes.data, array.nbytes, array, xp.cuda.Device().id)
    return xp.ndarray(array.shape, array.dtype, xp.cuda.MemoryPointer(memory, 0))


def managed(count: int, dtype: type) -> tuple[Any, np.ndarray]:
    """One array in managed memory, as the GPU and as the host see it. The first owns it.

    Asking for more than the GPU has free can hang it, so that is refused.
    """
    xp, size = runtime.arrays(), max(count, 1) * np.dtype(dtype).itemsize
    if size > MOST_MANAGED_BYTES:
        raise Unsupported(f"it needs {size} bytes of managed memory, and the limit is 1 GB")
    if size > (free := xp.cuda.runtime.memGetInfo()[0]):
        raise Unsupported(f"it needs {size} bytes of managed memory, and the GPU has {free} free")
    on_device = xp.ndarray(count, dtype, xp.cuda.malloc_managed(size))
    on_host: Any = (ctypes.c_byte * size).from_address(on_device.data.ptr)
    return on_device, np.frombuffer(on_host, dtype, count)
