"""Which GPUs there are, asked of the driver without importing CuPy or making a context."""

import ctypes
from functools import cache
from importlib.util import find_spec
from uuid import UUID


@cache
def visible_gpus() -> tuple[str, ...]:
    """The UUIDs of the GPUs that this process may use, in CUDA's order."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return ()
    count = ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return ()
    uuids = []
    for index in range(count.value):
        uuid = ctypes.create_string_buffer(16)
        driver.cuDeviceGetUuid_v2(uuid, index)
        uuids.append(f"GPU-{UUID(bytes=uuid.raw)}")
    return tuple(uuids)


def why_no_gpu() -> str | None:
    """Why GPU code cannot run here, or None if it can."""
    if not visible_gpus():
        return "no NVIDIA GPU is visible"
    if find_spec("cupy") is None:
        return "CuPy is not installed (it comes with the `gpu` extra)"
    return None
