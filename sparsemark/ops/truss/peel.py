"""Trusses on the GPU: count once, and then peel in one launch (see peel.cu).

A plan takes a graph that is on the GPU. Its call never waits for the host, and may be repeated, on
one stream at a time.
"""

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.data.csr import MAX_INDEX, Array
from sparsemark.ops.graph import Graph
from sparsemark.ops.truss import links
from sparsemark.ops.truss.supports import Supports
from sparsemark.ops.wedges import CHUNK

BLOCK = 1024
SHRINK_PERCENT = 70
GRID_NOTE_WORDS = 4
RECOUNTS = {"cheaper": 100, "never": 0, "always": 2**62}
"""When to count anew: if it costs under so many percent of subtracting."""
LAB = {"MIN_BLOCKS": 1, "RUN_EDGES": 256, "NARROW_EDGES": 1, "WIDE_WAYS": 4}


class Peeling:
    """The edges of the k-truss, as bytes of 0 or 1; without k, each edge's trussness."""

    def __init__(
        self,
        graph: Graph,
        k: int | None,
        core: int | None = None,
        hubs: int | None = None,
        count_anew: str = "cheaper",
    ) -> None:
        xp = runtime.arrays()
        self._k, self._links = k, links.link(graph)
        self._levels = (0, MAX_INDEX) if k is None else (min(k - 3, graph.vertices),) * 2
        self._peels = graph.edges > 0 and (k is None or k > 3)
        self._count = Supports(self._links, core, hubs if self._peels else 0)

        # One buffer holds all that starts as zeros: supports, stamps, and the grid's scratch.
        slots = self._links.chunks * CHUNK
        self._blocks = runtime.device().multiprocessors * LAB["MIN_BLOCKS"]
        stamps, scratch = slots * self._peels, 8 * (3 + 2 * GRID_NOTE_WORDS * self._blocks)
        self._zeros = xp.empty(4 * slots + stamps + scratch, np.uint8)
        self._supports = self._zeros[: 4 * slots].view(np.int32)
        self._scratch = self._zeros[-scratch:].view(np.uint64)
        if self._peels:
            state = (self._supports, self._zeros[4 * slots : -scratch], self._scratch)
            self._arguments = (
                *self._graph(),
                *_spare(graph),
                *state,
                *self._levels,
                RECOUNTS[count_anew],
            )
            self._kernels = runtime.Kernels(
                "truss/peel.cu", BLOCK=BLOCK, CHUNK=CHUNK, SHRINK_PERCENT=SHRINK_PERCENT, **LAB
            )

    def _graph(self) -> tuple:
        linked, lists = self._links, self._links.lists
        return (
            *(lists.targets, lists.owners, linked.chunks),
            *(linked.offsets, lists.split, linked.slots, lists.vertices, linked.edges),
            *(self._count.hub_words, self._count.hubs),
        )

    def __call__(self, out: Array) -> Array:
        self._zeros.fill(0)
        if self._k != 2:
            self._count(self._supports)
        if self._peels:
            self._kernels.launch_resident("peel", self._blocks, *self._arguments)
        if self._k is None:
            links.write_trussness(self._links, self._supports, out)
        else:
            links.write_truss(self._links, self._supports, self._levels[0], out)
        return out

    def report(self) -> dict[str, int]:
        """Of the latest call: the rounds after the first count, and the bit matrices' sizes."""
        rounds = int(self._scratch[0]) >> 32
        return {
            "rounds": rounds,
            "core_vertices": self._count.core,
            "hub_vertices": self._count.hubs,
        }


def _spare(graph: Graph) -> tuple:
    """Room for compacted lists, and the queue."""
    xp = runtime.arrays()
    first = graph.edges * SHRINK_PERCENT // 100
    entries = 2 * (first + first * SHRINK_PERCENT // 100)
    return (
        xp.empty(2 * (graph.vertices + 1), np.uint32),
        *(xp.empty(entries, np.int32), xp.empty(entries, np.int32), 2 * first),
        xp.empty((2 * graph.edges // 32 + 1, 2), np.uint32),
        xp.empty(graph.edges, np.int32),
    )
