"""The reference for triangles: it neither renumbers nor orients, as every variant does.

Each edge's triangles are found from its end of higher degree, after Chiba and Nishizeki (1985).
"""

import numba
import numpy as np

from sparsemark.data.csr import Array


def triangles(indptr: Array, indices: Array) -> int:
    return int(_support_sum(indptr, indices, numba.get_num_threads())) // 3


@numba.njit(parallel=True, cache=True)
def _support_sum(indptr: Array, indices: Array, threads: int) -> int:
    vertices, total = len(indptr) - 1, 0
    for thread in numba.prange(threads):
        neighbour_of = np.full(vertices, -1, np.int32)
        for u in range(np.int64(thread), vertices, threads):
            total += _supports_at(indptr, indices, u, neighbour_of)
    return total


@numba.njit(cache=True)
def _supports_at(indptr: Array, indices: Array, u: int, neighbour_of: Array) -> int:
    found, neighbours = 0, indices[indptr[u] : indptr[u + 1]]
    for v in neighbours:
        neighbour_of[v] = u
    for v in neighbours:
        degree = indptr[v + 1] - indptr[v]
        if degree < len(neighbours) or (degree == len(neighbours) and v < u):
            for entry in range(indptr[v], indptr[v + 1]):
                found += neighbour_of[indices[entry]] == u
    return found
