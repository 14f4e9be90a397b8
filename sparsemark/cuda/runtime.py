"""All that the algorithms ask of CuPy: arrays, the device's size, and kernels.

Work goes to CuPy's current device and stream.
"""

import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from sparsemark.cuda import driver, transfers
from sparsemark.cuda.sources import compile_flags, source_of
from sparsemark.errors import Unsupported

DLPACK_CUDA = 2
WARP = 32
BLOCK = 256
"""Threads a block, unless the macro BLOCK says otherwise."""


@dataclass(frozen=True)
class Device:
    name: str
    capability: tuple[int, int]
    multiprocessors: int
    l2_bytes: int
    shared_bytes: int
    """The most shared memory of one block."""
    threads_each: int
    """As many as a multiprocessor holds."""


@cache
def arrays() -> Any:
    """The module that makes device arrays."""
    if reason := driver.why_no_gpu():
        raise Unsupported(reason)
    import cupy

    return cupy


def to_host(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return array
    if transfers.suits(array) and is_here(array):
        return transfers.copy(array, np.empty(array.shape, array.dtype))
    return array.get()


def to_device(array: Any) -> Any:
    if isinstance(array, np.ndarray) and array.dtype.isnative and transfers.suits(array):
        return transfers.copy(array, arrays().empty(array.shape, array.dtype))
    return arrays().asarray(array)


def device() -> Device:
    return _describe(arrays().cuda.runtime.getDevice())


@cache
def _describe(index: int) -> Device:
    facts = arrays().cuda.runtime.getDeviceProperties(index)
    capability = (facts["major"], facts["minor"])
    sizes = (
        "multiProcessorCount",
        "l2CacheSize",
        "sharedMemPerBlockOptin",
        "maxThreadsPerMultiProcessor",
    )
    return Device(facts["name"].decode(), capability, *(facts[size] for size in sizes))


def current_stream() -> Any:
    return arrays().cuda.get_current_stream()


def is_here(value: Any) -> bool:
    """Whether an array of any library is in the current GPU's memory."""
    locate = getattr(value, "__dlpack_device__", tuple)
    return tuple(locate()) == (DLPACK_CUDA, arrays().cuda.runtime.getDevice())


def address(array: Any) -> int:
    return int(array.data.ptr)


def on_stream(stream: Any) -> AbstractContextManager:
    """Send work to another library's stream."""
    return arrays().cuda.Stream.from_external(stream)


class Stopwatch:
    """Adds up the time during which any thread is inside it."""

    def __init__(self) -> None:
        self.seconds, self._inside, self._since, self._lock = 0.0, 0, 0.0, Lock()

    def __enter__(self) -> None:
        self._step(+1)

    def __exit__(self, *_: object) -> None:
        self._step(-1)

    def _step(self, change: int) -> None:
        with self._lock:
            now = time.perf_counter()
            self.seconds += (now - self._since) * bool(self._inside)
            self._inside, self._since = self._inside + change, now


compiling = Stopwatch()


def load_together(loads: Iterable[Callable[[], object]]) -> None:
    """Call functions that load kernels, on threads: NVRTC compiles without the GIL."""
    current = arrays().cuda.runtime.getDevice()
    with (
        compiling,
        ThreadPoolExecutor(
            initializer=arrays().cuda.runtime.setDevice, initargs=(current,)
        ) as pool,
    ):
        list(pool.map(lambda load: load(), loads))


@cache
def load_kernel(
    file: str, name: str, flags: tuple[str, ...], prelude: str, shared_bytes: int
) -> Callable[..., None]:
    """Compile with NVRTC, or load from CuPy's cache on disk."""
    kernel = arrays().RawKernel(source_of(file, prelude), name, options=flags)
    with compiling:
        kernel.compile()
    if shared_bytes:
        kernel.max_dynamic_shared_size_bytes = shared_bytes
    # RawKernel's own switch for cooperative launches would link a library of the CUDA toolkit.
    return lambda *launch, **how: kernel.kernel(*launch, **how)


own_files: set[str] = set()
"""The users' files that kernels were made of in this process."""


class Kernels:
    """The kernels of `kernels/<file>`, compiled after `prelude` with the keywords as macros.

    A `Path` names a file of the user's own. BLOCK and SHARED_BYTES also size their launches.
    """

    def __init__(self, file: str | Path, prelude: str = "", /, **macros: Any) -> None:
        macros = {"BLOCK": BLOCK, "SHARED_BYTES": 0, **macros}
        self.file = str(file.absolute()) if isinstance(file, Path) else file
        own_files.update([self.file] * self.file.startswith("/"))
        self.prelude, self.flags = prelude, compile_flags(macros)
        self._block, self._shared_bytes = macros["BLOCK"], macros["SHARED_BYTES"]

    def load(self, name: str) -> Callable[..., None]:
        return load_kernel(self.file, name, self.flags, self.prelude, self._shared_bytes)

    def launch(self, name: str, blocks: int, *arguments: Any) -> None:
        """A Python int arrives as `int64`, and an array as its address."""
        if blocks:
            self.load(name)((blocks,), (self._block,), arguments, shared_mem=self._shared_bytes)

    def launch_resident(self, name: str, blocks: int, *arguments: Any) -> None:
        """All blocks run at once, so they may wait for each other (see `common/grid.cuh`)."""
        how = {"shared_mem": self._shared_bytes, "enable_cooperative_groups": True}
        self.load(name)((blocks,), (self._block,), arguments, **how)


def blocks_for(items: int, per_block: int = BLOCK) -> int:
    return -(-items // per_block)


def vector_of(columns: int) -> int:
    """The floats that move as one word in rows of so many: see kernels/common/vectors.cuh."""
    return math.gcd(4, columns)


def c_type(array: Any) -> str:
    """The name in `common/types.cuh` of an integer array's elements."""
    return f"int{8 * array.itemsize}"
