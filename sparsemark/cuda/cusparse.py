"""cuSPARSE's generic API, called as its manual advises for repeated products.

CuPy's own wrappers rebuild descriptors and buffers on each call and use one algorithm, which would
make an unfair baseline. Here all that, and `cusparseSpMM_preprocess`, is done once beforehand.
"""

import ctypes
import weakref
from ctypes import byref, c_float, c_int64, c_size_t, c_void_p
from functools import cache
from typing import Any

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.errors import Unsupported

SPMM_ALGORITHMS = {
    "default": 0,
    "csr1": 4,
    "csr2": 6,
    "csr3": 12,
    "coo1": 1,
    "coo2": 2,
    "coo3": 3,
    "coo4": 5,
}

FP32 = 0
ROW_MAJOR = 2
NOT_TRANSPOSED = 0
ZERO_BASED = 0
INDEX_TYPES = {4: 2, 8: 3}  # by their size in bytes
STATUS_ERRORS = {2: MemoryError, 10: Unsupported, 11: MemoryError}


@cache
def _library() -> ctypes.CDLL:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    library = ctypes.CDLL(load_nvidia_dynamic_lib("cusparse").abs_path)
    library.cusparseGetErrorString.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), f"cusparse{name}")(*arguments):
        reason = _library().cusparseGetErrorString(status).decode()
        raise STATUS_ERRORS.get(status, RuntimeError)(f"cusparse{name}: {reason}")


@cache
def _handle(device: int) -> c_void_p:
    handle = c_void_p()
    _call("Create", byref(handle))
    return handle


def _current_handle() -> c_void_p:
    cuda = runtime.arrays().cuda
    handle = _handle(cuda.runtime.getDevice())
    _call("SetStream", handle, c_void_p(cuda.get_current_stream().ptr))
    return handle


def _address(array: Any) -> c_void_p:
    return c_void_p(array.data.ptr)


def version() -> str:
    number = ctypes.c_int()
    _call("GetVersion", _current_handle(), byref(number))
    return f"{number.value // 1000}.{number.value // 100 % 10}.{number.value % 100}"


class Spmm:
    """out = A·x in fp32 with row-major operands, set up for one pattern and width.

    `rows` holds the offsets of the rows, or for a `coo*` algorithm the row of each entry.
    """

    def __init__(
        self, shape: tuple[int, int], rows: Any, columns: Any, width: int, algorithm: str
    ) -> None:
        xp = runtime.arrays()
        columns = columns.astype(rows.dtype, copy=False)  # cuSPARSE wants one index type.
        # The set-up reads no operand, but wants an address for each.
        placeholder = xp.empty(1, np.float32)
        self._held = [rows, columns, placeholder]

        sizes = map(c_int64, (*shape, len(columns)))
        kind, index_types = ("Coo", 1) if algorithm.startswith("coo") else ("Csr", 2)
        types = (*[INDEX_TYPES[rows.itemsize]] * index_types, ZERO_BASED, FP32)
        self._a = self._describe(kind, "SpMat", *sizes, *map(_address, self._held), *types)
        self._x, self._out = (
            self._describe(
                "DnMat",
                "DnMat",
                *map(c_int64, (height, width, width)),
                *(_address(placeholder), FP32, ROW_MAJOR),
            )
            for height in reversed(shape)
        )
        self._product = (
            *(NOT_TRANSPOSED, NOT_TRANSPOSED),
            *(byref(c_float(1)), self._a, self._x, byref(c_float(0)), self._out),
            *(FP32, SPMM_ALGORITHMS[algorithm]),
        )
        size = c_size_t()
        _call("SpMM_bufferSize", _current_handle(), *self._product, byref(size))
        self._buffer = xp.empty(size.value, np.uint8)
        _call("SpMM_preprocess", _current_handle(), *self._product, _address(self._buffer))

    def _describe(self, kind: str, family: str, *arguments: Any) -> c_void_p:
        descriptor = c_void_p()
        _call(f"Create{kind}", byref(descriptor), *arguments)
        weakref.finalize(self, _call, f"Destroy{family}", descriptor)
        return descriptor

    def __call__(self, values: Any, x: Any, out: Any) -> Any:
        _call("SpMatSetValues", self._a, _address(values))
        _call("DnMatSetValues", self._x, _address(x))
        _call("DnMatSetValues", self._out, _address(out))
        _call("SpMM", _current_handle(), *self._product, _address(self._buffer))
        return out
