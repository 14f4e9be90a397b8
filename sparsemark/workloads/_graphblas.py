"""SuiteSparse:GraphBLAS's product of CSR arrays. Nothing is copied on the way in or out."""

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from suitesparse_graphblas import ffi, lib
from suitesparse_graphblas.api import container, matrix

from sparsemark.data.csr import Array, Csr

TYPES: dict[np.dtype, Any] = {
    np.dtype(np.int32): lib.GrB_INT32,
    np.dtype(np.int64): lib.GrB_INT64,
    np.dtype(np.uint32): lib.GrB_UINT32,
    np.dtype(np.uint64): lib.GrB_UINT64,
    np.dtype(np.float32): lib.GrB_FP32,
    np.dtype(np.float64): lib.GrB_FP64,
}
SEMIRINGS = {4: lib.GrB_PLUS_TIMES_SEMIRING_FP32, 8: lib.GrB_PLUS_TIMES_SEMIRING_FP64}

_blocks: dict[int, Array] = {}
"""All that the library holds, by address."""


@ffi.callback("void*(size_t)")
def _allocate(size: int) -> Any:
    """From NumPy, as our own memory is: so it too gets huge pages, and counts in the peak."""
    with suppress(MemoryError):
        block = np.empty(size, np.uint8)
        _blocks[block.ctypes.data] = block
        return ffi.cast("void*", block.ctypes.data)
    return ffi.NULL


def _release(address: Any) -> Array:
    return _blocks.pop(int(ffi.cast("uintptr_t", address)), np.empty(0, np.uint8))


@ffi.callback("void(void*)")
def _free(address: Any) -> None:
    _release(address)


@cache
def _start() -> None:
    _call("GxB_init", lib.GrB_NONBLOCKING, _allocate, ffi.NULL, ffi.NULL, _free)


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(lib, name)(*arguments):
        raise (MemoryError if status == lib.GrB_OUT_OF_MEMORY else RuntimeError)(
            f"{name}: {status}"
        )


def _borrowed(factor: Csr, values: Array) -> Any:
    box = container.container_new()
    parts = box[0]
    for vector, array in ((parts.p, factor.indptr), (parts.i, factor.indices), (parts.x, values)):
        data = ffi.new("void**", ffi.cast("void*", array.ctypes.data))
        sizes = (len(array), array.nbytes, lib.GxB_IS_READONLY)
        _call("GxB_Vector_load", vector, data, TYPES[array.dtype], *sizes, ffi.NULL)
    parts.nrows, parts.ncols, parts.nvals = *factor.shape, factor.entries
    parts.nrows_nonempty = parts.ncols_nonempty = -1
    parts.format, parts.orientation = lib.GxB_SPARSE, lib.GrB_ROWMAJOR
    loaded = matrix.matrix_new(TYPES[values.dtype], *factor.shape)
    _call("GxB_load_Matrix_from_Container", loaded[0], parts, ffi.NULL)
    return loaded


class Product:
    """Finished, with sorted rows, in whichever of its formats the library chose."""

    def __init__(self, a: Csr, a_values: Array, b: Csr, b_values: Array) -> None:
        _start()
        left, right = _borrowed(a, a_values), _borrowed(b, b_values)
        self._shape = (a.shape[0], b.shape[1])
        self._c = matrix.matrix_new(TYPES[a_values.dtype], *self._shape)
        operands = (SEMIRINGS[a_values.itemsize], left[0], right[0], ffi.NULL)
        _call("GrB_mxm", self._c[0], ffi.NULL, ffi.NULL, *operands)
        _call("GrB_Matrix_wait", self._c[0], lib.GrB_MATERIALIZE)

    def tocsr(self) -> Csr:
        """For the check. It empties this."""
        matrix.matrix_set_sparsity_control(self._c, lib.GxB_SPARSE)
        matrix.matrix_set_format(self._c, lib.GxB_BY_ROW)
        box = container.container_new()
        _call("GxB_unload_Matrix_into_Container", self._c[0], box[0], ffi.NULL)
        indptr, indices, values = (_claimed(vector) for vector in (box[0].p, box[0].i, box[0].x))
        entries = int(indptr[self._shape[0]])
        values = np.full(entries, values[0]) if box[0].iso else values[:entries]
        offsets = indptr[: self._shape[0] + 1].astype(np.int64)
        return Csr(self._shape, offsets, indices[:entries].astype(np.int32, copy=False), values)


def _claimed(vector: Any) -> Array:
    data, kind = ffi.new("void**"), ffi.new("GrB_Type*")
    length, size, handling = ffi.new("uint64_t*"), ffi.new("uint64_t*"), ffi.new("int*")
    _call("GxB_Vector_unload", vector, data, kind, length, size, handling, ffi.NULL)
    dtype = next(dtype for dtype, known in TYPES.items() if known == kind[0])
    return _release(data[0])[: length[0] * dtype.itemsize].view(dtype)
