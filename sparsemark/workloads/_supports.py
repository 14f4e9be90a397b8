"""The reference for triangles and trusses: it neither renumbers nor orients, as variants do.

Each edge's triangles are found from its end of higher degree, after Chiba and Nishizeki (1985).
"""

import numba
import numpy as np

from sparsemark.data.csr import Array

UNCOUNTED = -1


def triangles(indptr: Array, indices: Array) -> int:
    counts = supports(indptr, indices, np.zeros(len(indices), np.int8))
    return int(counts.sum(where=counts != UNCOUNTED, dtype=np.int64)) // 3


def supports(indptr: Array, indices: Array, grades: Array) -> Array:
    """For each edge, its triangles whose other two edges have at least its own grade.

    Both entries of an edge hold its grade, of 0 or more. One gets its count, the other UNCOUNTED.
    """
    counts = np.full(len(indices), UNCOUNTED, np.int32)
    _count(indptr, indices, grades, counts, numba.get_num_threads())
    return counts


@numba.njit(parallel=True, cache=True)
def _count(indptr: Array, indices: Array, grades: Array, counts: Array, threads: int) -> None:
    vertices = len(indptr) - 1
    for thread in numba.prange(threads):
        grade_to = np.full(vertices, -1, grades.dtype)
        for u in range(np.int64(thread), vertices, threads):
            _count_at(indptr, indices, grades, u, grade_to, counts)


@numba.njit(cache=True)
def _count_at(
    indptr: Array, indices: Array, grades: Array, u: int, grade_to: Array, counts: Array
) -> None:
    first, end = indptr[u], indptr[u + 1]
    for entry in range(first, end):
        grade_to[indices[entry]] = grades[entry]
    for entry in range(first, end):
        v, found = indices[entry], 0
        if (indptr[v + 1] - indptr[v], v) < (end - first, u):
            for far in range(np.uint64(indptr[v]), np.uint64(indptr[v + 1])):
                found += min(grades[far], grade_to[np.uint32(indices[far])]) >= grades[entry]
            counts[entry] = found
    for entry in range(first, end):
        grade_to[indices[entry]] = -1
