"""The memory and the launch of the peeling kernel, peel.cu."""

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops.truss.links import Links
from sparsemark.ops.truss.supports import Supports
from sparsemark.ops.wedges import CHUNK

BLOCK = 1024
SMALL_GRAPH = 1 << 21
"""Edges. Below this rounds are short, so narrower blocks gain, and asking the host does not."""
SHRINK_PERCENT = 70
GRID_NOTE_WORDS = 4
"""As in grid.cuh."""


class Peeler:
    """Peels from the first to the last of two `levels`, once `counts` holds the supports."""

    def __init__(
        self, linked: Links, counter: Supports, levels: tuple[int, int], recount_percent: int
    ) -> None:
        lists, slots = linked.lists, linked.chunks * CHUNK
        self._blocks = runtime.device().multiprocessors
        block = BLOCK // 2 if linked.edges < SMALL_GRAPH else BLOCK
        macros = {"BLOCK": block, "CHUNK": CHUNK, "SHRINK_PERCENT": SHRINK_PERCENT}
        self._kernels = runtime.Kernels("truss/peel.cu", **macros)
        self._marking, self._weighing = (
            runtime.Kernels("truss/strong.cu", CHUNK=CHUNK, WEIGHING=on) for on in (0, 1)
        )

        # One buffer holds all that starts as zeros.
        scratch_words = 3 + 2 * GRID_NOTE_WORDS * self._blocks
        self._zeros = runtime.arrays().empty(5 * slots + 8 * (2 + scratch_words), np.uint8)
        self.supports = self._zeros[: 4 * slots].view(np.int32)
        self.counts = self.supports.view(np.uint32)
        stamps, words = self._zeros[4 * slots : 5 * slots], self._zeros[5 * slots :].view(np.uint64)
        self._sums, self._scratch = words[:2], words[2:]

        self._strong = (self.supports, lists.owners, linked.offsets, linked.chunks, levels[0])
        self._strong_blocks = blocks_for(linked.chunks)
        self._arguments = (
            *(lists.targets, lists.owners, linked.chunks),
            *(linked.offsets, lists.split, linked.slots, lists.vertices, linked.edges),
            *(counter.hub_words, counter.hubs),
            *_spare(lists.vertices, linked.edges),
            *(self.supports, stamps, self._scratch, *levels, recount_percent),
        )

    def clear(self) -> None:
        self._zeros.fill(0)

    def peel(self) -> None:
        self._kernels.launch_resident("peel", self._blocks, *self._arguments)

    def rounds(self) -> int:
        return int(self._scratch[0]) >> 32

    def mark_strong(self, marks: Array) -> None:
        """Marks the edges with more triangles than the first level."""
        self._marking.launch("mark_strong", self._strong_blocks, *self._strong, marks, self._sums)

    def weigh_strong(self, marks: Array) -> list[int]:
        """The same, and waits for two sums: the other edges that have any triangle, and what a
        count among the marked ones would save."""
        self._weighing.launch("mark_strong", self._strong_blocks, *self._strong, marks, self._sums)
        return runtime.to_host(self._sums).view(np.int64).tolist()


def _spare(vertices: int, edges: int) -> tuple:
    """Room for compacted lists, and the queue."""
    xp = runtime.arrays()
    first = edges * SHRINK_PERCENT // 100
    entries = 2 * (first + first * SHRINK_PERCENT // 100)
    return (
        xp.empty(2 * (vertices + 1), np.uint32),
        *(xp.empty(entries, np.int32), xp.empty(entries, np.int32), 2 * first),
        xp.empty((2 * edges // 32 + 1, 2), np.uint32),
        xp.empty(edges, np.int32),
    )
