"""What compiled CPU code needs and Numba lacks."""

import time
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic

from sparsemark.data.csr import Array

# Without counts of references to arrays, which threads would fight over at every call.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
uncounted: Any = numba.njit(**_OPTIONS)
inlined: Any = numba.njit(forceinline=True, **_OPTIONS)


def read_only(array: Array) -> Array:
    """A view of one type, whether or not the array is writable: Numba compiles for each."""
    view = np.asarray(array)[:]
    view.flags.writeable = False
    return view


def _fetch_add(_: Any, array: Any, index: Any, amount: Any) -> Any:
    """Adds to an array's element, atomically, and returns what that was."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(data, [arguments[1]])
        return builder.atomic_rmw("add", address, arguments[2], "monotonic")

    return array.dtype(array, numba.intp, array.dtype), generate


def _ones(_: Any, word: Any) -> Any:
    return numba.uint64(numba.uint64), lambda _, builder, __, words: builder.ctpop(words[0])


def _clock_ns(_: Any) -> Any:
    def generate(context: Any, builder: Any, *_: Any) -> Any:
        long, int_ = ir.IntType(64), ir.IntType(32)
        now = cgutils.alloca_once(builder, ir.LiteralStructType([long, long]))
        kind = ir.FunctionType(int_, [int_, now.type])
        read = cgutils.get_or_insert_function(builder.module, kind, "clock_gettime")
        builder.call(read, [int_(time.CLOCK_MONOTONIC), now])
        seconds, nanoseconds = cgutils.unpack_tuple(builder, builder.load(now), 2)
        return builder.add(builder.mul(seconds, long(10**9)), nanoseconds)

    return numba.int64(), generate


leading_zeros: Any = numbers.leading_zeros
trailing_zeros: Any = numbers.trailing_zeros
fetch_add: Any = intrinsic(_fetch_add)
ones: Any = intrinsic(_ones)
clock_ns: Any = intrinsic(_clock_ns)
