"""Counts k-cliques on the GPU: bit matrices, a first look at their rows, and then a search."""

import numpy as np

from sparsemark.cuda import host_memory, runtime
from sparsemark.cuda.runtime import BLOCK, blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops.cliques import sums
from sparsemark.ops.cliques.matrices import Matrices, Piece
from sparsemark.ops.graph import Graph

METHODS = ("plain", "pivot")
LARGEST_PLAIN_K = 6
WARPS = BLOCK // 32
BLOCKS_A_MULTIPROCESSOR = 3
MOST_BYTES = 16 << 30
"""Without a budget. Larger pieces would gain nothing."""
ROUNDING_BYTES = 16 << 10
"""Allocations are rounded up, and library calls make small ones of their own."""
TOTAL, TALLIED, TASKS, TAKEN, SPILLED, CONTROL_WORDS = 0, 2, 3, 4, 5, 6
"""The words of Control in sums.cuh."""
HEAD_WORDS = 2
RECORDS_A_WARP = 48


def evident_count(graph: Graph, k: int) -> int | None:
    """That which the graph's size gives away, if any."""
    return {1: graph.vertices, 2: graph.edges}.get(k, 0 if k * (k - 1) > 2 * graph.edges else None)


class Counter:
    """A call returns the count. With a `budget` in bytes, the graph is given on the host."""

    def __init__(
        self, graph: Graph, k: int, budget: int | None = None, method: str | None = None
    ) -> None:
        self._k, self.launches, self.pieces = k, 0, 0
        self.method = method or ("plain" if k <= LARGEST_PLAIN_K else "pivot")
        self._evident = evident_count(graph, k)
        if self._evident is not None:
            return
        self._matrices = Matrices(graph, budget)
        if self._matrices.largest < k - 1:
            self._evident = 0
        elif budget is None:
            self._allocate(min(host_memory.free_bytes() // 2, MOST_BYTES))
        else:
            self._allocate(budget - self._matrices.bytes - ROUNDING_BYTES)

    def _allocate(self, room: int) -> None:
        xp, k, largest = runtime.arrays(), self._k, self._matrices.largest
        width = blocks_for(largest, 64)
        frames = min(k, largest // 2 + 2) if self.method == "pivot" else k
        frame_words, record_words = frames * (width + 1), HEAD_WORDS + width
        branch_words = 2 * 32 * min(k - 3, 33) * (self.method == "pivot")
        warp_words = 2 * blocks_for(branch_words + frame_words + blocks_for(largest, 2), 2)
        block_bytes = 8 * WARPS * (warp_words + 2 * RECORDS_A_WARP * record_words)
        room -= 24 * (largest + 1) * k
        spare = room - self._matrices.least_bytes()
        if spare < block_bytes:
            raise MemoryError(f"it needs at least {block_bytes - spare} more bytes on the GPU")
        most_blocks = BLOCKS_A_MULTIPROCESSOR * runtime.device().multiprocessors
        self._blocks = min(max(spare // 2 // block_bytes, 1), most_blocks)
        rows = self._matrices.cut(room - self._blocks * block_bytes)
        self.pieces = len(self._matrices)

        self._control = xp.empty(CONTROL_WORDS, np.uint64)
        self._tallies = xp.zeros((largest + 1, k, 2), np.uint64)
        self._sum = (xp.asarray(sums.binomials(largest, k)), self._tallies, self._control, k)
        self._tasks, self._capacity = (
            xp.empty((rows, 2), np.int32),
            self._blocks * WARPS * RECORDS_A_WARP,
        )
        scratch = xp.empty(self._blocks * WARPS * warp_words, np.uint64)
        self._memory = (
            self._tasks,
            scratch,
            warp_words,
            branch_words,
            frame_words,
            record_words,
            self._capacity,
        )
        self._records = [xp.empty(self._capacity * record_words, np.uint64) for _ in range(2)]
        self._sifting = runtime.Kernels("clique/sift.cu")
        self._searching = runtime.Kernels("clique/search.cu", PIVOTING=int(self.method == "pivot"))

    def __call__(self) -> int:
        if self._evident is not None:
            return self._evident
        self._control.fill(0)
        self.launches = 0
        for number, piece in enumerate(self._matrices):
            if number:
                self._control[TASKS:].fill(0)
            state = self._count(piece)
        total = sums.wide(*state[TOTAL:TALLIED])
        if state[TALLIED]:
            total += sums.multiplied_out(runtime.to_host(self._tallies))
            self._tallies.fill(0)
        return total

    def _count(self, piece: Piece) -> Array:
        """Returns the control words, on the host."""
        blocks, common = blocks_for(piece.rows), (*piece.arguments, *self._sum)
        self._sifting.launch("sift", blocks, *common, self._tasks)
        if self.method == "pivot":
            self._sifting.launch("mirror", blocks, *piece.arguments)
        (old, new), spilled = self._records, 0
        while True:
            self._searching.launch(
                "search", self._blocks, *common, *self._memory, old, spilled, new
            )
            self.launches += 1
            state = runtime.to_host(self._control)
            if not (spilled := min(int(state[SPILLED]), self._capacity)):
                return state
            self._control[TAKEN:].fill(0)
            old, new = new, old
