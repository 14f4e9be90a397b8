"""Trusses on the GPU: count, and then peel in one launch (see peel.cu).

A plan takes a graph that is on the GPU. It may be called any number of times, on one stream at a
time.
"""

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops.graph import Graph
from sparsemark.ops.orient import has_short_lists
from sparsemark.ops.truss import links
from sparsemark.ops.truss.levels import levels_for
from sparsemark.ops.truss.peeler import SMALL_GRAPH, Peeler
from sparsemark.ops.truss.supports import Supports
from sparsemark.ops.wedges import CHUNK

MERGED_DEGREE = 6
"""Beyond this mean, merging short lists adds to supports too often."""
MARKED_DEGREE = 20
"""The same for k = 3, whose marks stay in the cache."""
RECOUNTS = {"cheaper": 100, "never": 0, "always": 2**62}
"""When to count anew: if it costs under so many percent of subtracting."""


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
        xp, self._k, self._count_anew = runtime.arrays(), k, count_anew
        self._links = linked = links.link(graph)
        marking = k in (2, 3)
        sparse = 2 * graph.edges <= (MARKED_DEGREE if marking else MERGED_DEGREE) * graph.vertices
        merging = sparse and core is None and hubs is None and has_short_lists(graph)
        self._supports = Supports(linked, core, hubs, marking, merging)
        self._marks = xp.zeros(blocks_for(linked.chunks * CHUNK, 32), np.uint32)
        self._peeler, self._second_count = None, False
        if graph.edges and not marking:
            levels = levels_for(graph, k)
            self._peeler = Peeler(linked, self._supports, levels, RECOUNTS[count_anew])

    def __call__(self, out: Array) -> Array:
        if self._k == 2:
            out.fill(1)
        elif self._peeler is None:  # An edge in no triangle takes none from the others.
            self._marks.fill(0)
            self._supports.count(self._marks)
            links.write_truss(self._links, self._marks, out)
        else:
            self._count_and_peel(self._peeler, out)
        return out

    def _count_and_peel(self, peeler: Peeler, out: Array) -> None:
        peeler.clear()
        self._supports.count(peeler.counts)
        if self._k is None:
            peeler.peel()
            links.write_trussness(self._links, peeler.supports, out)
            return
        weak, self._second_count = self._first_look(peeler)
        if self._second_count:
            peeler.clear()
            self._supports.count_among(self._marks, peeler.counts)
        if weak:
            peeler.peel()
            peeler.mark_strong(self._marks)
        links.write_truss(self._links, self._marks, out)

    def _first_look(self, peeler: Peeler) -> tuple[bool, bool]:
        """Whether a weak edge may have triangles, and whether to drop those edges by counting
        without them. If none has, or if so, it has marked the rest."""
        forced = self._count_anew == "always"
        if not forced and (self._count_anew == "never" or self._links.edges < SMALL_GRAPH):
            return True, False
        weak, saving = peeler.weigh_strong(self._marks)
        return weak > 0, weak > 0 and (saving > 0 or forced)

    def report(self) -> dict[str, int]:
        """Of the latest call: the rounds after the first count, and the bit matrices' sizes."""
        return {
            "rounds": self._peeler.rounds() + self._second_count if self._peeler else 0,
            "core_vertices": self._supports.core,
            "hub_vertices": self._supports.hubs,
        }
