"""How the rows of A are cut into the parts that the CPU's threads take."""

import heapq

import numba
import numpy as np

from sparsemark.data.csr import Array
from sparsemark.ops.product import tuner
from sparsemark.ops.product.cpu_analysis import Analysis
from sparsemark.ops.product.cpu_kernels import Parts
from sparsemark.ops.product.factors import row_cuts
from sparsemark.ops.product.groups import GROUPS
from sparsemark.ops.product.tuner import Bin

PART_NS = 200_000.0
"""Where two parts meet, both threads may clear the same fresh page of C."""
CHUNKS_A_THREAD = 64
"""Of the `dynamic` division."""


class Prediction:
    """The cost of any range of rows, in nanoseconds."""

    def __init__(self, indptr: Array, analysis: Analysis, bins: list[Bin]) -> None:
        """It takes over the memory of `analysis.row_products`."""
        rates = np.zeros((GROUPS, 3))
        for one in bins:
            row, entry, product, distinct, column = one.accumulator.costs
            for group in one.groups:
                each = product + distinct * group.distinct / group.products
                rates[group.number] = row + column * group.span, entry, each
        self._chunks, self._sums = analysis.chunks, analysis.row_products
        totals = _accumulate(indptr, analysis.row_groups, rates, self._chunks, self._sums)
        self._before = np.concatenate([[0], np.cumsum(totals)])
        self.total = float(self._before[-1])

    def before(self, rows: Array) -> Array:
        chunk = np.searchsorted(self._chunks, rows, "right") - 1
        return self._before[chunk] + np.where(rows > self._chunks[chunk], self._sums[rows - 1], 0)

    def of(self, parts: Parts) -> Array:
        return (self.before(parts.ends) - self.before(parts.firsts)) / parts.pieces

    def rows_at(self, shares: Array) -> Array:
        """The number of rows that have each share of the total."""
        return _rows_at(self._chunks, self._before, self._sums, shares * self.total)


@numba.njit(parallel=True, cache=True)
def _accumulate(indptr: Array, groups: Array, rates: Array, chunks: Array, sums: Array) -> Array:
    """Replaces each row's products by the cost of its chunk up to it, and returns the totals."""
    totals = np.empty(len(chunks) - 1)
    for chunk in numba.prange(len(totals)):
        total = 0.0
        for row in range(chunks[chunk], chunks[chunk + 1]):
            group, entries = groups[row], indptr[row + 1] - indptr[row]
            total += rates[group, 0] + rates[group, 1] * entries + rates[group, 2] * sums[row]
            sums[row] = total
        totals[chunk] = total
    return totals


@numba.njit(cache=True)
def _rows_at(chunks: Array, before: Array, sums: Array, costs: Array) -> Array:
    rows, chunk, row = np.empty(len(costs), np.int64), 0, 0
    for index, cost in enumerate(costs):
        while chunk + 2 < len(chunks) and before[chunk + 1] < cost:
            chunk += 1
        row, end = chunks[chunk], chunks[chunk + 1]
        while row < end:
            middle = (row + end) // 2
            row, end = (middle + 1, end) if before[chunk] + sums[middle] <= cost else (row, middle)
        rows[index] = row
    return rows


def _whole_rows(ends: Array, rows: int) -> Parts:
    cuts = np.unique(np.concatenate([[0, rows], ends]))
    count = len(cuts) - 1
    zeros, ones = np.zeros(count, np.int64), np.ones(count, np.int64)
    return Parts(cuts[:-1], cuts[1:], zeros, ones, np.arange(count))


def default_parts(division: str, threads: int) -> int:
    return threads * (CHUNKS_A_THREAD if division == "dynamic" else 1)


def plain(indptr: Array, division: str, parts: int) -> Parts:
    """The divisions that know nothing of products."""
    rows = len(indptr) - 1
    parts = max(1, min(parts, rows))
    if division == "equal-entries":
        return _whole_rows(row_cuts(indptr, parts), rows)
    return _whole_rows(np.arange(parts) * rows // parts, rows)


def tuned(
    analysis: Analysis, bins: list[Bin], prediction: Prediction, parts: int, threads: int
) -> Parts:
    """Ranges by predicted cost. A heavy row stands alone, in pieces. The dearest go first."""
    rows = len(analysis.row_groups)
    ends = prediction.rows_at(tuner.part_ends(max(1, min(parts, rows)), threads)[:-1])
    pieces_of = np.ones(GROUPS, np.int64)
    heavy = [np.empty(0, np.int64)]
    for one in bins:
        for group in one.groups if one.pieces > 1 else ():
            pieces_of[group.number] = one.pieces
            heavy.append(np.flatnonzero(analysis.row_groups == group.number))
    whole = _whole_rows(np.concatenate([ends, *heavy, *(found + 1 for found in heavy)]), rows)
    counts = pieces_of[analysis.row_groups[whole.firsts]]
    piece = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    firsts, ends, pieces = (np.repeat(one, counts) for one in (whole.firsts, whole.ends, counts))
    split = Parts(firsts, ends, piece, pieces, piece)
    return split._replace(turns=np.argsort(-prediction.of(split), kind="stable"))


def loads(parts: Parts, prediction: Prediction, threads: int) -> list[float]:
    """What each thread should get, when the first that is free takes the next part."""
    taken = [0.0] * threads
    for cost in prediction.of(parts)[parts.turns].tolist():
        heapq.heapreplace(taken, taken[0] + cost)
    return taken
