"""All that the algorithms ask of CuPy: arrays, the device's size, and kernels.

Work goes to CuPy's current device and stream.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from sparsemark.cuda import driver
from sparsemark.cuda.sources import compile_flags, source_of
from sparsemark.errors import Unsupported

BLOCK = 256
"""Threads a block. Kernels see it as the macro BLOCK."""


@dataclass(frozen=True)
class Device:
    name: str
    capability: tuple[int, int]
    multiprocessors: int
    l2_bytes: int


@cache
def arrays() -> Any:
    """The module that makes device arrays."""
    if reason := driver.why_no_gpu():
        raise Unsupported(reason)
    import cupy

    return cupy


def to_host(array: Any) -> Any:
    return array if isinstance(array, np.ndarray) else array.get()


def device() -> Device:
    return _describe(arrays().cuda.runtime.getDevice())


@cache
def _describe(index: int) -> Device:
    facts = arrays().cuda.runtime.getDeviceProperties(index)
    capability = (facts["major"], facts["minor"])
    return Device(
        facts["name"].decode(), capability, facts["multiProcessorCount"], facts["l2CacheSize"]
    )


@cache
def load_kernel(file: str, name: str, flags: tuple[str, ...]) -> Callable[..., None]:
    """Compile with NVRTC. The result is called with a grid, a block and the arguments."""
    return arrays().RawKernel(source_of(file), name, options=flags)


class Kernels:
    """The kernels of `kernels/<file>`, compiled with the keywords as macros."""

    def __init__(self, file: str, **macros: object) -> None:
        self.file, self.flags = file, compile_flags({"BLOCK": BLOCK, **macros})

    def launch(self, name: str, blocks: int, *arguments: Any) -> None:
        """A Python int arrives as `int64`, and an array as its address."""
        if blocks:
            load_kernel(self.file, name, self.flags)((blocks,), (BLOCK,), arguments)


def blocks_for(items: int, per_block: int = BLOCK) -> int:
    return -(-items // per_block)


def c_type(array: Any) -> str:
    """The name in `common/types.cuh` of an integer array's elements."""
    return f"int{8 * array.itemsize}"
