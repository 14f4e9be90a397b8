"""Room for C, or an error that says how large it would be."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsemark.data.csr import Array, Csr
from sparsemark.ops.product.factors import values_of

LONG_COUNT = 1 << 34
"""With more products, counting C's entries takes long enough to look for a bound first."""
SMALL_BYTES = 1 << 28
"""Asking how much memory is free takes longer than it is worth for less."""


def _too_large(entries: int, dtype: np.dtype, free: int, bound: str = "") -> MemoryError:
    size = entries * (4 + dtype.itemsize)
    return MemoryError(
        f"the product would have {bound}{entries:,} entries and take {bound}{size / 2**30:,.1f} "
        f"GiB, but {free / 2**30:,.1f} GiB are free"
    )


def refuse_early(a: Csr, b: Csr, products: int, xp: Any, free_bytes: Callable[[], int]) -> None:
    """A row of C has at least the mean length of the rows of B that it sums."""
    if products <= LONG_COUNT:
        return
    sums = xp.zeros(a.entries + 1, np.int64)
    xp.cumsum(xp.diff(b.indptr)[a.indices], dtype=np.int64, out=sums[1:])
    least = int((xp.diff(sums[a.indptr]) // xp.maximum(xp.diff(a.indptr), 1)).sum())
    dtype = values_of(a).dtype
    if least * (4 + dtype.itemsize) > (free := free_bytes()):
        raise _too_large(least, dtype, free, "at least ")


def allocate(
    entries: int, dtype: np.dtype, xp: Any, free_bytes: Callable[[], int]
) -> tuple[Array, Array]:
    """C's columns and values."""
    size = entries * (4 + dtype.itemsize)
    # A GPU refuses what it lacks, but the host's system promises it and later ends the process.
    if xp is np and size > SMALL_BYTES and size > free_bytes():
        raise _too_large(entries, dtype, free_bytes())
    try:
        return xp.empty(entries, np.int32), xp.empty(entries, dtype)
    except MemoryError:
        raise _too_large(entries, dtype, free_bytes()) from None
