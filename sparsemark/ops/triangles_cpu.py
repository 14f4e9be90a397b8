"""Triangle counting on the CPU's threads."""

from collections.abc import Callable

import numba
import numpy as np

from sparsemark.data.csr import Array
from sparsemark.ops.graph import Graph

STRIDE = 64
"""Threads take turns at this many vertices, which evens out a skewed graph's work."""


def orient(graph: Graph) -> tuple[Array, Array, Array]:
    """Ascending out-lists, with vertices numbered by falling degree and edges pointed at hubs.

    Returns their starts, their targets, and the new number of each of the caller's vertices.
    """
    order = np.argsort(-graph.degrees, kind="stable")
    rank = np.empty(graph.vertices, np.int32)
    rank[order] = np.arange(graph.vertices, dtype=np.int32)
    return *_out_lists(graph.indptr, graph.indices, rank), rank


def plan(graph: Graph) -> Callable[[Array], Array]:
    """A counter, which writes the number of triangles to an array of one uint64."""
    starts, targets, _ = orient(graph)

    def count(total: Array) -> Array:
        total[0] = _count(starts, targets, numba.get_num_threads())
        return total

    return count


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


@numba.njit(parallel=True, cache=True)
def _count(starts: Array, targets: Array, threads: int) -> int:
    """Marks a vertex's targets, and looks for marks among the targets' own."""
    vertices, total = len(starts) - 1, 0
    for thread in numba.prange(threads):
        marks = np.zeros(vertices, np.uint8)
        for first in range(thread * STRIDE, vertices, threads * STRIDE):
            for u in range(first, min(first + STRIDE, vertices)):
                total += _count_at(starts, targets, u, marks)
    return total


@numba.njit(cache=True)
def _count_at(starts: Array, targets: Array, u: int, marks: Array) -> int:
    found, own = 0, targets[starts[u] : starts[u + 1]]
    for v in own:
        for entry in range(starts[v], starts[v + 1]):
            found += marks[np.uint32(targets[np.uint64(entry)])]
        marks[v] = 1
    for v in own:
        marks[v] = 0
    return found
