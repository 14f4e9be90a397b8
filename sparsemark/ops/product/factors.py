"""What can be wrong with the factors. Both devices find it during their analysis."""

from itertools import pairwise
from typing import Any

import numpy as np

from sparsemark.data.csr import Array, Csr, pack, row_of_entries
from sparsemark.errors import UserError

SORTED_AT_ONCE = 1 << 18
SORTING_STEPS = 32
"""Sorting takes about 60 bytes an entry, so a large matrix is taken in so many steps."""


class Unsorted(Exception):
    """The columns of a row of B do not ascend strictly. Those of A need not."""


def invalid(name: str, matrix: Csr) -> UserError:
    rows, cols = matrix.shape
    return UserError(f"the arrays of {name} are not those of a {rows} x {cols} CSR matrix")


def same_pattern(a: Csr, b: Csr) -> bool:
    return a.indptr is b.indptr and a.indices is b.indices and a.shape == b.shape


def require_sound(a: Csr, b: Csr, of_a: Any, of_b: Any) -> None:
    """Each factor's faults are how many of its indices are out of range, and out of order."""
    for name, factor, faults in (("A", a, of_a), ("B", b, of_b)):
        if faults[0]:
            raise invalid(name, factor)
    if of_b[1]:
        raise Unsorted


def values_of(matrix: Csr) -> Array:
    assert matrix.values is not None
    return matrix.values


def row_cuts(indptr: Array, count: int, xp: Any = np) -> Array:
    """The first rows of so many ranges with about equal entries, and then the end."""
    shares = xp.arange(count) * int(indptr[-1]) // count
    return xp.append(xp.searchsorted(indptr, shares.astype(indptr.dtype)), len(indptr) - 1)


def with_sorted_rows(matrix: Csr, xp: Any) -> Csr:
    """A copy, in which repeated entries are summed."""
    offsets, old_values, done = matrix.indptr, values_of(matrix), 0
    indptr, indices, values = map(xp.zeros_like, (offsets, matrix.indices, old_values))
    cuts = row_cuts(offsets, min(1 + matrix.entries // SORTED_AT_ONCE, SORTING_STEPS), xp).tolist()
    for first, end in pairwise(cuts):
        own = slice(int(offsets[first]), int(offsets[end]))
        rows = Csr((end - first, 0), offsets[first : end + 1] - own.start, matrix.indices[own])
        keys, places = xp.unique(pack(row_of_entries(rows, xp), rows.indices), return_inverse=True)
        indices[done : done + len(keys)] = keys.astype(np.int32)
        xp.add.at(values[done:], places, old_values[own])
        ends = xp.searchsorted(keys, xp.arange(1, end - first + 1, dtype=np.int64) << 32)
        indptr[first + 1 : end + 1] = done + ends
        done += len(keys)
    return Csr(matrix.shape, indptr, indices[:done], values[:done])
