"""The compressed sparse row matrix, in host or device memory.

Functions that take `xp` work alike with NumPy and CuPy.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsemark.errors import Unsupported, UserError

type Array = Any
"""A NumPy or CuPy array."""

MAX_INDEX = 2**31 - 1
"""The most rows or columns, and the most entries that 32-bit offsets serve."""


@dataclass(frozen=True)
class Csr:
    """Rows are sorted and free of duplicates. `indices` is int32; `indptr` is int64 if need be."""

    shape: tuple[int, int]
    indptr: Array
    indices: Array
    values: Array | None = None
    """None for a pattern."""

    @property
    def entries(self) -> int:
        return len(self.indices)

    def pattern_on(self, xp: Any) -> "Csr":
        """The pattern alone, in the memory of `xp`."""
        return Csr(self.shape, xp.asarray(self.indptr), xp.asarray(self.indices))

    def to_scipy(self) -> Any:
        """A SciPy `csr_array` on the same host memory. A pattern gets values of 1."""
        from scipy.sparse import csr_array

        values = np.ones(self.entries, np.float32) if self.values is None else self.values
        return csr_array((values, self.indices, self.indptr), self.shape)


def check_shape(rows: int, cols: int) -> None:
    if not (0 <= rows <= MAX_INDEX and 0 <= cols <= MAX_INDEX):
        raise UserError(f"its size is {rows} x {cols}, but a side must be 0 to {MAX_INDEX}")


def is_valid(rows: int, cols: int, indptr: Array, indices: Array) -> bool:
    """Whether these can be read as such a matrix. Its rows need not be sorted."""
    if (
        indptr.shape != (rows + 1,)
        or indices.ndim != 1
        or {indptr.dtype.kind, indices.dtype.kind} - set("iu")
    ):
        return False
    valid = (indptr[0] == 0) & (indptr[-1] == len(indices)) & (indptr[1:] >= indptr[:-1]).all()
    if len(indices):
        valid &= (indices.min() >= 0) & (indices.max() < cols)
    return bool(valid)


def require_valid(matrix: Csr) -> None:
    rows, cols = matrix.shape
    if not is_valid(rows, cols, matrix.indptr, matrix.indices):
        raise UserError(f"the offsets and indices are not those of a {rows} x {cols} CSR matrix")


def vertices_of(matrix: Csr) -> int:
    rows, cols = matrix.shape
    if rows != cols:
        raise Unsupported(f"a graph needs a square matrix, and this one is {rows} x {cols}")
    return int(rows)


def offset_type(entries: int) -> type:
    return np.int32 if entries <= MAX_INDEX else np.int64


def pack(rows: Array, cols: Array) -> Array:
    """One 64-bit key an entry, which sorts by row and then by column."""
    keys = rows.astype(np.int64)
    keys <<= 32
    keys |= cols
    return keys


def sort_distinct(keys: Array, xp: Any = np) -> Array:
    """The distinct keys, ascending. Sorts `keys` in place."""
    keys.sort()
    first = xp.ones(len(keys), bool)
    first[1:] = keys[1:] != keys[:-1]
    return keys if first.all() else keys[first]


def from_keys(shape: tuple[int, int], keys: Array, xp: Any = np) -> Csr:
    """The pattern of packed entries, duplicates merged. Sorts `keys` in place."""
    keys = sort_distinct(keys, xp)
    indptr = xp.searchsorted(keys, xp.arange(shape[0] + 1, dtype=np.int64) << 32)
    return Csr(shape, indptr.astype(offset_type(len(keys))), keys.astype(np.int32))


def from_edges(vertices: int, u: Array, v: Array, xp: Any = np) -> Csr:
    """The pattern that holds each edge in both directions."""
    return from_keys((vertices, vertices), xp.concatenate([pack(u, v), pack(v, u)]), xp)


def from_scipy(matrix: Any) -> Csr:
    """Any SciPy sparse matrix, which is left as it is. Duplicates are summed, zeros kept."""
    check_shape(*matrix.shape)
    csr = matrix.tocsr()
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    indptr = csr.indptr.astype(offset_type(csr.nnz), copy=False)
    return Csr(csr.shape, indptr, csr.indices.astype(np.int32, copy=False), csr.data)


def row_of_entries(matrix: Csr, xp: Any = np) -> Array:
    """The row of each entry, as int32."""
    if xp is np:
        return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
    entries = xp.arange(matrix.entries, dtype=matrix.indptr.dtype)
    return xp.searchsorted(matrix.indptr[1:], entries, side="right").astype(np.int32)


def as_csr(matrix: Any) -> Csr:
    """A `Csr` as it is, or that of a SciPy sparse matrix."""
    if isinstance(matrix, Csr):
        return matrix
    if not hasattr(matrix, "tocsr"):
        raise UserError(f"expected a Csr or a SciPy sparse matrix, not {type(matrix).__name__}")
    return from_scipy(matrix)
