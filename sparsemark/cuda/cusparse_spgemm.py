"""cuSPARSE's sparse product, called as its manual shows, with all buffers from CuPy's pool."""

from contextlib import ExitStack
from ctypes import byref, c_double, c_float, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.cusparse import INDEX_TYPES, ZERO_BASED, call, current_handle, pointer
from sparsemark.errors import Unsupported

ALGORITHMS = {"alg1": 3, "alg2": 4, "alg3": 5}
"""The library's default is the first. The others need less memory."""
ELEMENTS = {4: (0, c_float), 8: (1, c_double)}  # by their size in bytes
CHUNK_FRACTION = 0.2
"""The share of the products that alg3 holds at a time."""

Matrix = tuple[tuple[int, int], Any, Any, Any]
"""Shape, offsets, columns and values."""


def spgemm(a: Matrix, b: Matrix, algorithm: str) -> Matrix:
    """A MemoryError says that the algorithm ran out of resources."""
    if a[1].itemsize > 4 or b[1].itemsize > 4:
        raise Unsupported("it is called with 32-bit offsets only")
    xp, dtype, shape = runtime.arrays(), a[3].dtype, (a[0][0], b[0][1])
    element, scalar = ELEMENTS[dtype.itemsize]
    indptr = xp.empty(shape[0] + 1, np.int32)
    with ExitStack() as stack:

        def describe(shape: tuple[int, int], *arrays: Any) -> c_void_p:
            sizes, found = map(c_int64, (*shape, len(arrays[-1]))), c_void_p()
            types = (INDEX_TYPES[4], INDEX_TYPES[4], ZERO_BASED, element)
            call("CreateCsr", byref(found), *sizes, *map(pointer, arrays), *types)
            stack.callback(call, "DestroySpMat", found)
            return found

        c, state = describe(shape, indptr, xp.empty(0, np.int32), xp.empty(0, dtype)), c_void_p()
        call("SpGEMM_createDescr", byref(state))
        stack.callback(call, "SpGEMM_destroyDescr", state)
        terms = (byref(scalar(1)), describe(*a), describe(*b), byref(scalar(0)), c)
        product = (current_handle(), 0, 0, *terms, element, ALGORITHMS[algorithm], state)

        def with_buffer(name: str, *before: Any, after: tuple[Any, ...] = ()) -> Any:
            """A first call asks for the buffer's size."""
            size = c_size_t()
            call(name, *product, *before, byref(size), None, *[None] * len(after))
            buffer = xp.empty(size.value, np.uint8)
            call(name, *product, *before, byref(size), pointer(buffer), *after)
            return buffer

        held = [with_buffer("SpGEMM_workEstimation")]
        if algorithm == "alg1":
            held.append(with_buffer("SpGEMM_compute"))
        else:
            size = c_size_t()
            with_buffer("SpGEMM_estimateMemory", c_float(CHUNK_FRACTION), after=(byref(size),))
            held.append(xp.empty(size.value, np.uint8))
            call("SpGEMM_compute", *product, byref(size), pointer(held[-1]))
        entries = c_int64()
        call("SpMatGetSize", c, byref(c_int64()), byref(c_int64()), byref(entries))
        arrays = (indptr, xp.empty(entries.value, np.int32), xp.empty(entries.value, dtype))
        call("CsrSetPointers", c, *map(pointer, arrays))
        call("SpGEMM_copy", *product)
    return shape, *arrays
