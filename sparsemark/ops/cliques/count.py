"""Counts k-cliques on the GPU: bit matrices, a first look at their rows, and then a search."""

from collections.abc import Callable

import numpy as np

from sparsemark.cuda import budgets, runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.ops import triangles_gpu
from sparsemark.ops.cliques import sums
from sparsemark.ops.cliques.matrices import Matrices
from sparsemark.ops.cliques.search import CONTROL_WORDS, TALLIED, TASKS, TOTAL, Search, layout_for
from sparsemark.ops.graph import Graph

METHODS = ("plain", "pivot")
LARGEST_PLAIN_K = 6
MOST_BYTES = 16 << 30
"""Larger pieces would gain nothing."""


def evident_count(graph: Graph, k: int) -> int | None:
    """That which the graph's size gives away, if any."""
    return {1: graph.vertices, 2: graph.edges}.get(k, 0 if k * (k - 1) > 2 * graph.edges else None)


class Counter:
    """A call returns the count. With a `budget` in bytes, the graph is given on the host."""

    def __init__(
        self, graph: Graph, k: int, budget: int | None = None, method: str | None = None
    ) -> None:
        self.launches, self.pieces = 0, 0
        self._pivoting = method == "pivot" if method else k > LARGEST_PLAIN_K
        self._shortcut: Callable[[], int] | None = None
        if (evident := evident_count(graph, k)) is not None:
            self._shortcut = lambda: evident
        elif (k, budget, method) == (3, None, None):
            triangles, total = triangles_gpu.plan_auto(graph), runtime.arrays().empty(1, np.uint64)
            self._shortcut = lambda: int(runtime.to_host(triangles(total))[0])
        else:
            self._plan(graph, k, budget)

    def _plan(self, graph: Graph, k: int, budget: int | None) -> None:
        xp, room = runtime.arrays(), budgets.room_within(budget)
        self._matrices = matrices = Matrices(graph, None if budget is None else room)
        if matrices.largest < k - 1:  # A clique's last vertex has all others in its list.
            self._shortcut = lambda: 0
            return
        room = min(room if budget is None else room - matrices.bytes, MOST_BYTES)
        table = (matrices.largest + 1, k)
        room -= 24 * table[0] * table[1] + budgets.ROUNDING_BYTES
        layout, spare = (
            layout_for(matrices.largest, k, self._pivoting),
            room - matrices.least_bytes(),
        )
        if spare < layout.block_bytes:
            raise MemoryError(
                f"it needs at least {layout.block_bytes - spare} more bytes on the GPU"
            )
        self._search = Search(layout, self._pivoting, spare // 2)
        self._tasks = xp.empty((matrices.cut(room - self._search.bytes), 2), np.int32)
        self.pieces = len(matrices)

        self._control = xp.empty(CONTROL_WORDS, np.uint64)
        self._tallies = xp.zeros((*table, 2), np.uint64)
        binomials = xp.asarray(sums.binomials(matrices.largest, k))
        self._sum = (binomials, self._tallies, self._control, k)
        self._sifting = runtime.Kernels("clique/sift.cu")

    def __call__(self) -> int:
        if self._shortcut:
            return self._shortcut()
        self.launches = 0
        for number, piece in enumerate(self._matrices):
            self._control[TASKS if number else TOTAL :].fill(0)
            blocks, arguments = blocks_for(piece.rows), (*piece.arguments, *self._sum, self._tasks)
            self._sifting.launch("sift", blocks, *arguments)
            if self._pivoting:
                self._sifting.launch("mirror", blocks, *piece.arguments)
            state, launches = self._search(arguments, self._control)
            self.launches += launches
        total = sums.wide(*state[TOTAL:TALLIED])
        if state[TALLIED]:
            total += sums.multiplied_out(runtime.to_host(self._tallies))
            self._tallies.fill(0)
        return total
