"""Ordering and orientation on the CPU's threads."""

import numba
import numpy as np

from sparsemark.data.csr import Array
from sparsemark.ops.graph import Graph


def orient(graph: Graph) -> tuple[Array, Array, Array]:
    """Ascending out-lists, with vertices numbered by falling degree and edges pointed at hubs.

    Returns their starts, their targets, and the new number of each of the caller's vertices.
    """
    order = np.argsort(-graph.degrees, kind="stable")
    rank = np.empty(graph.vertices, np.int32)
    rank[order] = np.arange(graph.vertices, dtype=np.int32)
    return *_out_lists(graph.indptr, graph.indices, rank), rank


@numba.njit(parallel=True, cache=True)
def _out_lists(indptr: Array, indices: Array, rank: Array) -> tuple[Array, Array]:
    degrees = np.zeros(len(rank) + 1, np.int64)
    for row in numba.prange(len(rank)):
        degree = 0
        for entry in range(indptr[row], indptr[row + 1]):
            degree += rank[indices[entry]] < rank[row]
        degrees[rank[row] + 1] = degree
    starts = np.cumsum(degrees)
    targets = np.empty(starts[-1], np.int32)
    for row in numba.prange(len(rank)):
        _fill_list(indices[indptr[row] : indptr[row + 1]], rank, rank[row], starts, targets)
    return starts, targets


@numba.njit(cache=True)
def _fill_list(neighbours: Array, rank: Array, u: int, starts: Array, targets: Array) -> None:
    """Sorts by insertion: quadratic, but no more work than any search for triangles afterwards."""
    own, length = targets[starts[u] : starts[u + 1]], 0
    for neighbour in neighbours:
        v, place = rank[neighbour], length
        if v < u:
            while place and own[place - 1] > v:
                own[place] = own[place - 1]
                place -= 1
            own[place] = v
            length += 1
