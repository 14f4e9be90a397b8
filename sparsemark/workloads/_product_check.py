"""Holds a sparse product against fp64 sums, a row at a time, so that no reference is stored.

The factors' values are positive: so a column has a product exactly if its sum is not 0, and every
sum is known to within a few roundings for each of its terms.
"""

from typing import Any

import numba
import numpy as np

from sparsemark.cuda import runtime
from sparsemark.data.csr import Array, Csr
from sparsemark.harness.spec import Verdict

PIECE = 1 << 25
"""A result on the GPU is fetched in pieces of so many entries."""
STRIDE = 8
"""Threads take turns at this many rows."""
FAULTS = (
    None,
    "has a column that has no product, or one twice",
    "lacks a column",
    "has a wrong value",
    "is not sorted",
)


def judge(a: Csr, b: Csr, c: Csr, known: int | None, sorted_rows: bool = True) -> Verdict:
    """The factors are in host memory."""
    assert a.values is not None and c.values is not None
    indptr, shape = runtime.to_host(c.indptr).astype(np.int64), (a.shape[0], b.shape[1])
    if (tuple(c.shape), c.values.dtype) != (shape, a.values.dtype):
        return Verdict(f"the result is {c.values.dtype} {c.shape}, not {a.values.dtype} {shape}")
    sizes = (len(indptr) - 1, indptr[0], indptr[-1], len(c.values))
    if sizes != (shape[0], 0, c.entries, c.entries) or (np.diff(indptr) < 0).any():
        return Verdict("its offsets are not those of its entries")
    if known not in (None, c.entries):
        return Verdict(f"the known answer is {known}", c.entries)

    factors = tuple(np.array(x) for one in (a, b) for x in (one.indptr, one.indices, one.values))
    scratch = np.zeros((numba.get_num_threads(), shape[1] + STRIDE, 2))
    starts = np.searchsorted(indptr[:-1], np.arange(0, c.entries + 1, PIECE))
    for first, end in zip(starts, [*starts[1:], shape[0]], strict=True):
        columns, values = (
            runtime.to_host(x[indptr[first] : indptr[end]]) for x in (c.indices, c.values)
        )
        offsets, faults = indptr[first : end + 1] - indptr[first], np.zeros(end - first, np.uint8)
        rounding = float(np.finfo(a.values.dtype).eps)
        _check_rows(
            factors, first, offsets, columns, values, rounding, sorted_rows, scratch, faults
        )
        if faults.any():
            row = int(np.flatnonzero(faults)[0])
            return Verdict(f"row {first + row} {FAULTS[faults[row]]}", c.entries)
    return Verdict(None, c.entries)


def entries(a: Csr, b: Csr) -> int:
    """Those of the product, in host memory."""
    count: Any = _count
    return int(count(*(np.array(x) for m in (a, b) for x in (m.indptr, m.indices)), b.shape[1]))


@numba.njit(cache=True)
def _count(
    a_offsets: Array, a_columns: Array, b_offsets: Array, b_columns: Array, width: int
) -> int:
    last_row, total = np.full(width, -1, np.int32), 0
    for row in range(len(a_offsets) - 1):
        for middle in a_columns[a_offsets[row] : a_offsets[row + 1]]:
            for column in b_columns[b_offsets[middle] : b_offsets[middle + 1]]:
                total += last_row[column] != row
                last_row[column] = row
    return total


@numba.njit(parallel=True, cache=True)
def _check_rows(
    factors: tuple[Array, ...],
    first: int,
    offsets: Array,
    columns: Array,
    values: Array,
    rounding: float,
    sorted_rows: bool,
    scratch: Array,
    faults: Array,
) -> None:
    """A thread ends at its first fault. `scratch` has each column's sum and number of terms."""
    a_offsets, a_columns, a_values, b_offsets, b_columns, b_values = factors
    for thread in numba.prange(len(scratch)):
        sums, fault = scratch[thread], 0
        for start in range(np.int64(thread) * STRIDE, len(faults), len(scratch) * STRIDE):
            for row in range(start, 0 if fault else min(start + STRIDE, len(faults))):
                products, last = 0.0, -1
                for i in range(a_offsets[first + row], a_offsets[first + row + 1]):
                    begin, end = b_offsets[a_columns[i]], b_offsets[a_columns[i] + 1]
                    scale, products = np.float64(a_values[i]), products + end - begin
                    for j in range(np.uint64(begin), np.uint64(end)):
                        sums[np.uint32(b_columns[j]), 0] += scale * b_values[j]
                        sums[np.uint32(b_columns[j]), 1] += 1
                for i in range(offsets[row], offsets[row + 1]):
                    column = columns[i]
                    if not 0 <= column < len(sums) or sums[column, 1] == 0:
                        fault = 1
                        break
                    wanted, terms = sums[column, 0], sums[column, 1]
                    if not abs(values[i] - wanted) <= _allowed(terms, rounding) * wanted:
                        fault = 3
                    if sorted_rows and column < last:
                        fault = 4
                    sums[column, 0], sums[column, 1], products, last = (
                        0,
                        0,
                        products - terms,
                        column,
                    )
                faults[row] = fault = fault or 2 * (products != 0)


@numba.njit(cache=True)
def _allowed(terms: float, rounding: float) -> float:
    """As a share of the sum. Roundings add up as a random walk, whose standard deviation is under a
    tenth of this, until a term is only a few roundings of the sum and they become one-sided.
    """
    return (2 + 2 * np.sqrt(terms)) * rounding + min((terms * rounding) ** 2 / 32, 0.5)
