"""cuSPARSE's generic API, called as its manual advises for repeated products.

CuPy's own wrappers rebuild descriptors and buffers on each call and use one algorithm, which would
make an unfair baseline. Here all that, and the library's preprocessing, is done once beforehand.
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

ELEMENT_TYPES = {"fp32": 0, "fp16": 2, "bf16": 14}
ROW_MAJOR = 2
ZERO_BASED = 0
INDEX_TYPES = {4: 2, 8: 3}  # by their size in bytes
STATUS_ERRORS = {2: MemoryError, 10: Unsupported, 11: MemoryError}


@cache
def _library() -> ctypes.CDLL:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    library = ctypes.CDLL(load_nvidia_dynamic_lib("cusparse").abs_path)
    library.cusparseGetErrorString.restype = ctypes.c_char_p
    return library


def call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), f"cusparse{name}")(*arguments):
        reason = _library().cusparseGetErrorString(status).decode()
        raise STATUS_ERRORS.get(status, RuntimeError)(f"cusparse{name}: {reason}")


@cache
def _handle(device: int) -> c_void_p:
    handle = c_void_p()
    call("Create", byref(handle))
    return handle


def current_handle() -> c_void_p:
    cuda = runtime.arrays().cuda
    handle = _handle(cuda.runtime.getDevice())
    call("SetStream", handle, c_void_p(cuda.get_current_stream().ptr))
    return handle


def pointer(array: Any) -> c_void_p:
    return c_void_p(array.data.ptr)


def version() -> str:
    number = ctypes.c_int()
    call("GetVersion", current_handle(), byref(number))
    return f"{number.value // 1000}.{number.value // 100 % 10}.{number.value % 100}"


class _Product:
    """A product of one sparse and two dense row-major matrices, set up for one pattern and width.

    `rows` holds the offsets of the rows or, with `coo`, the row of each entry.
    """

    def __init__(
        self, shape: tuple[int, int], rows: Any, columns: Any, width: int, precision: str, coo: bool
    ) -> None:
        columns = columns.astype(rows.dtype, copy=False)  # cuSPARSE wants one index type.
        # The set-up reads no operand, but wants an address for each.
        placeholder = runtime.arrays().empty(1, np.float32)
        self._held = [rows, columns, placeholder]
        element = ELEMENT_TYPES[precision]

        sizes = map(c_int64, (*shape, len(columns)))
        types = (*[INDEX_TYPES[rows.itemsize]] * (1 if coo else 2), ZERO_BASED, element)
        arrays = map(pointer, self._held)
        self._sparse = self._describe("Coo" if coo else "Csr", "SpMat", *sizes, *arrays, *types)
        layout = (c_int64(width), c_int64(width), pointer(placeholder), element, ROW_MAJOR)
        self._by_row, self._by_column = (
            self._describe("DnMat", "DnMat", c_int64(height), *layout) for height in shape
        )

    def _describe(self, kind: str, family: str, *arguments: Any) -> c_void_p:
        descriptor = c_void_p()
        call(f"Create{kind}", byref(descriptor), *arguments)
        weakref.finalize(self, call, f"Destroy{family}", descriptor)
        return descriptor

    def _preprocess(
        self, name: str, transposed: int, a: c_void_p, b: c_void_p, c: c_void_p, algorithm: int
    ) -> None:
        """Set up c = a·b, or a·bᵀ, summed in fp32."""
        product = (
            0,
            transposed,
            byref(c_float(1)),
            a,
            b,
            byref(c_float(0)),
            c,
            ELEMENT_TYPES["fp32"],
            algorithm,
        )
        size = c_size_t()
        call(f"{name}_bufferSize", current_handle(), *product, byref(size))
        self._held.append(runtime.arrays().empty(size.value, np.uint8))
        self._name, self._arguments = name, (*product, pointer(self._held[-1]))
        call(f"{name}_preprocess", current_handle(), *self._arguments)

    def _multiply(self, values: Any, by_row: Any, by_column: Any) -> None:
        call("SpMatSetValues", self._sparse, pointer(values))
        call("DnMatSetValues", self._by_row, pointer(by_row))
        call("DnMatSetValues", self._by_column, pointer(by_column))
        call(self._name, current_handle(), *self._arguments)


class Spmm(_Product):
    """out = A·x."""

    def __init__(
        self,
        shape: tuple[int, int],
        rows: Any,
        columns: Any,
        width: int,
        precision: str,
        algorithm: str,
    ) -> None:
        super().__init__(shape, rows, columns, width, precision, algorithm.startswith("coo"))
        self._preprocess(
            "SpMM", 0, self._sparse, self._by_column, self._by_row, SPMM_ALGORITHMS[algorithm]
        )

    def __call__(self, x: Any, values: Any, out: Any) -> Any:
        self._multiply(values, out, x)
        return out


class Sddmm(_Product):
    """out = v·uᵀ at the entries of A. cuSPARSE has one algorithm for it."""

    def __init__(
        self, shape: tuple[int, int], rows: Any, columns: Any, width: int, precision: str
    ) -> None:
        super().__init__(shape, rows, columns, width, precision, coo=False)
        self._preprocess("SDDMM", 1, self._by_row, self._by_column, self._sparse, 0)

    def __call__(self, u: Any, v: Any, out: Any) -> Any:
        self._multiply(out, v, u)
        return out
