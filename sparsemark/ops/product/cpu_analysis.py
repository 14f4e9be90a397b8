"""The analysis on the CPU's threads, and the packed form of B."""

from typing import NamedTuple

import numba
import numpy as np

from sparsemark.data.csr import Array, Csr
from sparsemark.ops.intrinsics import inlined, leading_zeros, read_only
from sparsemark.ops.product import groups
from sparsemark.ops.product.cpu_kernels import LOW_BITS, ONE, SHIFT, ZERO, Lists, U
from sparsemark.ops.product.factors import require_sound, row_cuts, same_pattern
from sparsemark.ops.product.groups import GROUPS, SAMPLED_PRODUCTS, SAMPLES, TALLIES, Group

CHUNKS = 64
"""Passes over a matrix take it in so many ranges of rows."""
PACKING_SAMPLES = 1024
GROUP_OF = np.array(
    [[groups.group_of(n or 1, size) for size in range(65)] for n in range(32)], np.uint8
)
"""By a row's entries, with the last for any more, and the size of its products."""


class Analysis(NamedTuple):
    groups: list[Group]
    products: int
    packing: float
    """The share of B's entries that would be left in its packed form."""
    row_groups: Array
    row_products: Array
    chunks: Array
    """The first row of each, and the end."""


def lists_of(matrix: Csr) -> Lists:
    indptr = matrix.indptr.view(f"u{matrix.indptr.itemsize}")
    views = (indptr[:-1], indptr[1:], matrix.indices.view(np.uint32), matrix.values)
    return Lists(*map(read_only, views))


def analyse(a: Csr, b: Csr) -> Analysis:
    """It also checks the factors."""
    of_a = _faults(a)
    require_sound(a, b, of_a, of_a if same_pattern(a, b) else _faults(b))
    rows, chunks = a.shape[0], row_cuts(a.indptr, CHUNKS)
    row_groups, row_products = np.empty(rows, np.uint8), np.empty(rows)
    factors, (sizes, picks) = (lists_of(a), lists_of(b)), np.zeros((2, CHUNKS, GROUPS), np.int64)
    products = _classify_all(*factors, GROUP_OF, chunks, row_groups, row_products, sizes, picks)
    samples = np.zeros((SAMPLES, GROUPS, TALLIES), np.int64)
    _sample_all(*factors, _picked(sizes, picks, SAMPLES), SAMPLED_PRODUCTS, samples)
    tallies = samples.sum(axis=0)  # The peaks stay 0: no table of the CPU's is sized by them.
    tallies[:, 0] = sizes.sum(axis=0)
    found = groups.groups_of(tallies.tolist(), b.shape[1])
    return Analysis(found, products, _packing(b), row_groups, row_products, chunks)


def _faults(matrix: Csr) -> tuple[int, int]:
    if matrix.indptr[0] != 0 or matrix.indptr[-1] != matrix.entries:
        return 1, 0
    return _check(lists_of(matrix), matrix.shape[1])


@numba.njit(parallel=True, cache=True)
def _check(matrix: Lists, cols: int) -> tuple[int, int]:
    """Rows are sorted and distinct if columns fail to rise only from one row to the next."""
    firsts, ends, columns, _ = matrix
    invalid, unsorted = int(len(columns) and columns[0] >= cols), 0
    earlier, later = columns[:-1], columns[1:]
    for entry in numba.prange(len(later)):
        invalid += later[entry] >= cols
        unsorted += earlier[entry] >= later[entry]
    for row in numba.prange(len(firsts)):
        first, end = firsts[row], ends[row]
        invalid += first > end
        if 0 < first < end <= len(columns):
            unsorted += -int(columns[U(first) - ONE] >= columns[first])
    return invalid, unsorted


@inlined
def _classify(a: Lists, b: Lists, group_of: Array, ends: Array, found: tuple[Array, ...]) -> int:
    row_groups, row_products, sizes, picks = found
    total = ZERO
    for row in range(U(ends[0]), U(ends[1])):
        products = ZERO
        for entry in range(U(a.firsts[row]), U(a.ends[row])):
            products += U(b.ends[a.keys[entry]] - b.firsts[a.keys[entry]])
        entries = min(U(a.ends[row] - a.firsts[row]), U(len(group_of) - 1))
        group = group_of[entries, U(64) - leading_zeros(products - ONE)] if products else 0
        row_groups[row], row_products[row] = group, products
        sizes[group] += 1
        if sizes[group] & (sizes[group] - 1) == 0:  # One from the later half of the group.
            picks[group] = row
        total += products
    return int(total)


@numba.njit(cache=True)
def _sample(a: Lists, b: Lists, row: int, most: int, found: Array) -> None:
    """Takes some of the row's products, and counts their columns in a hash table."""
    products, low, high = 0, 2**31, 0
    numbers = a.keys[a.firsts[row] : a.ends[row]]
    numbers = numbers[:: 1 + len(numbers) // most]
    for number in numbers:
        first, end = b.firsts[number], b.ends[number]
        if first < end:
            products += int(np.int64(end - first))
            low, high = min(low, b.keys[first]), max(high, b.keys[end - ONE])
    products = min(products, most)
    table, left, distinct = np.full(4 * products, -1, np.int32), products, 0
    for number in numbers:
        for column in b.keys[b.firsts[number] : b.ends[number]][:left]:
            slot = (column * 0x9E3779B1 & 0xFFFFFFFF) * len(table) >> 32
            while table[slot] != column and table[slot] >= 0:
                slot -= 1
            distinct += table[slot] < 0
            table[slot] = column
            left -= 1
    if products:
        found[1], found[2], found[3] = 1, a.ends[row] - a.firsts[row], products
        found[4], found[5] = distinct, high - low + 1


@numba.njit(parallel=True, cache=True)
def _classify_all(
    a: Lists,
    b: Lists,
    group_of: Array,
    chunks: Array,
    row_groups: Array,
    row_products: Array,
    sizes: Array,
    picks: Array,
) -> int:
    """Also counts each chunk's rows of each group, and picks one of them."""
    products = 0
    for chunk in numba.prange(CHUNKS):
        found = (row_groups, row_products, sizes[chunk], picks[chunk])
        products += _classify(a, b, group_of, chunks[chunk : chunk + 2], found)
    return products


@numba.njit(cache=True)
def _picked(sizes: Array, picks: Array, most: int) -> Array:
    """By sample and group, a row or -1."""
    rows = np.full((most, sizes.shape[1]), -1)
    for group in range(1, sizes.shape[1]):
        chunks = np.flatnonzero(sizes[:, group])
        samples = min(len(chunks), most)
        for turn in range(samples):
            rows[turn, group] = picks[chunks[(2 * turn + 1) * len(chunks) // (2 * samples)], group]
    return rows


@numba.njit(parallel=True, cache=True)
def _sample_all(a: Lists, b: Lists, rows: Array, most: int, samples: Array) -> None:
    for index in numba.prange(rows.size):
        turn, group = divmod(np.int64(index), rows.shape[1])
        if rows[turn, group] >= 0:
            _sample(a, b, rows[turn, group], most, samples[turn, group])


def _packing(b: Csr) -> float:
    if b.entries < 2:
        return 1.0
    entries = np.arange(PACKING_SAMPLES) * (2**31 - 1) % (b.entries - 1)
    return float(np.mean(b.indices[entries] >> 6 != b.indices[entries + 1] >> 6))


def pack(b: Csr | None, like: Lists) -> Lists:
    """B's rows as words of 64 columns, with the bits of each; for None, no rows."""
    rows, entries = (b.shape[0], b.entries) if b else (0, 0)
    firsts, ends = np.empty((2, rows), like.firsts.dtype)
    packed = Lists(firsts, ends, np.empty(entries, np.uint32), np.empty(entries, np.uint64))
    if b:
        _pack(like, row_cuts(b.indptr, CHUNKS), packed)
    return packed


@inlined
def _pack_rows(b: Lists, first_row: int, end_row: int, packed: Lists) -> None:
    """They start where they do in B. The gap after them is never touched, and takes no memory."""
    at = U(b.firsts[first_row])
    for row in range(first_row, end_row):
        packed.firsts[row], last, bits = at, ~ZERO, ZERO
        for entry in range(U(b.firsts[row]), U(b.ends[row])):
            word = U(b.keys[entry]) >> SHIFT
            bits = (bits & ZERO - U(word == last)) | ONE << (U(b.keys[entry]) & LOW_BITS)
            at += U(word != last)
            packed.keys[at - ONE], packed.values[at - ONE], last = word, bits, word
        packed.ends[row] = at


@numba.njit(parallel=True, cache=True)
def _pack(b: Lists, chunks: Array, packed: Lists) -> None:
    for chunk in numba.prange(CHUNKS):
        if chunks[chunk] < chunks[chunk + 1]:
            _pack_rows(b, chunks[chunk], chunks[chunk + 1], packed)
