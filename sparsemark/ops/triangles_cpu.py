"""Triangle counting on the CPU's threads."""

from collections.abc import Callable

import numba
import numpy as np

from sparsemark.data.csr import Array
from sparsemark.ops.graph import Graph
from sparsemark.ops.orient_cpu import orient

STRIDE = 64
"""Threads take turns at this many vertices, which evens out a skewed graph's work."""


def plan(graph: Graph) -> Callable[[Array], Array]:
    """A counter, which writes the number of triangles to an array of one uint64."""
    starts, targets, _ = orient(graph)

    def count(total: Array) -> Array:
        total[0] = _count(starts, targets, numba.get_num_threads())
        return total

    return count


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
