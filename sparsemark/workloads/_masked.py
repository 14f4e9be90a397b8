"""SciPy's way to triangles: a product of sparse matrices, kept only at the entries of one."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from sparsemark.data.csr import Array

PRODUCTS_AT_A_TIME = 1 << 24


def row_blocks(matrix: Any) -> list[Any]:
    """Runs of rows, each short enough that its product with the whole matrix fits in memory."""
    pieces = np.cumsum(matrix @ np.diff(matrix.indptr).astype(np.int64)) // PRODUCTS_AT_A_TIME
    cuts = [0, *(np.flatnonzero(np.diff(pieces)) + 1), len(pieces)]
    return [matrix[first:end] for first, end in pairwise(cuts)]


def masked_products(blocks: list[Any], matrix: Any) -> Iterator[Any]:
    return ((block @ matrix).multiply(block) for block in blocks)


def supports(vertices: int, ends: Array) -> Array:
    """The triangles of each of the edges (u, v), which ascend and have u < v."""
    from scipy.sparse import csr_array, triu, vstack

    upper = csr_array((np.ones(len(ends), np.int32), tuple(ends.T)), (vertices, vertices))
    both = upper + upper.T
    counts = triu(vstack(list(masked_products(row_blocks(both), both))), format="csr") + upper
    counts.sort_indices()
    return counts.data - 1
