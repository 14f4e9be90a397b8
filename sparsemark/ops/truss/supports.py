"""Each edge's number of triangles, on the GPU, by the search that `triangles` makes."""

import math
from functools import cache, partial

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops import wedges
from sparsemark.ops.truss.links import Links
from sparsemark.ops.wedges import CHUNK, CORE_TILE, MAX_CORE

CORE_COSTS = wedges.CoreCosts(launch=1e7, pair=0.05, triple=5e-4)
SPARSEST_HUB_ROW = 1 / 256
"""In a bit matrix of less density, a look-up meets the cache less often than a search does."""
MOST_HUB_PAIRS_AN_EDGE = 128
"""This bounds the matrix's memory, at 32 bytes an edge."""


class Supports:
    """Counts, and leaves the bit matrix of the first `hubs` vertices in `hub_words`.

    Tensor cores take the triangles among the first `core`. Sizes are chosen unless given.
    With `marking`, a count only sets a bit for each slot whose edge has a triangle.
    With `merging`, it merges lists and has no core.
    """

    def __init__(
        self, links: Links, core: int | None, hubs: int | None, marking: bool, merging: bool
    ) -> None:
        lists, vertices = links.lists, links.lists.vertices
        degrees = cache(partial(wedges.hub_degrees, lists))
        if core is None:
            core = 0 if merging else wedges.choose_core(degrees(), vertices, CORE_COSTS)
        if hubs is None:
            hubs = 0 if marking else _choose_hubs(degrees(), vertices, links.edges)
        self.core = core = wedges.whole_tiles(core, vertices)
        self.hubs = hubs = wedges.whole_tiles(max(hubs, core), vertices)
        self.hub_words = runtime.arrays().empty((hubs * hubs // 32, 2), np.uint32)
        self._links, self._slabs = links, wedges.core_slabs(core)
        self._rest: tuple = ()
        self._name, file = "credit_streamed", "truss/supports_stream.cu"
        macros = {"CHUNK": CHUNK, "MARKING": int(marking)}
        if merging:
            macros["LANES"] = lanes = _lanes(links)
            self._name, file = "credit_merged", "truss/supports_merge.cu"
            out_lists = (lists.starts, lists.targets, lists.owners)
            self._rest = (blocks_for(lanes * links.chunks), *out_lists, links.chunks)
        elif core < vertices:
            self._rest = (*wedges.plan_stream(lists, links.edges, core, None), links.in_slots)

        self._hub_kernels = runtime.Kernels("truss/hubs.cu", MAX_HUBS=MAX_CORE)
        self._core_kernels = runtime.Kernels("truss/supports_core.cu", TILE=CORE_TILE, **macros)
        self._rest_kernels = {
            masked: runtime.Kernels(file, MASKED=int(masked), **macros) for masked in (False, True)
        }

    def count(self, results: Array) -> None:
        """`results` are unsigned, and start as zeros."""
        lists = (self._links.offsets, self._links.lists.split, self._links.lists.vertices)
        matrices = (self.hubs, self.core, self.hub_words, self._slabs)
        self._hub_kernels.launch("build_hubs", self.hubs, *lists, *matrices)
        self._credit(results, results[:0], masked=False)

    def count_among(self, mask: Array, results: Array) -> None:
        """After `count`: the same for the subgraph of the marked edges."""
        lists = self._links.lists
        rows = (lists.starts, lists.targets, lists.vertices, self.core)
        self._core_kernels.launch("mask_core", blocks_for(32 * self.core), *rows, mask, self._slabs)
        self._credit(results, mask, masked=True)

    def _credit(self, results: Array, mask: Array, masked: bool) -> None:
        matrices = (self._slabs, self.core, self.hub_words, self.hubs)
        places = (self._links.offsets, self._links.lists.starts)
        blocks = wedges.core_blocks(self.core)
        self._core_kernels.launch("credit_core", blocks, *matrices, *places, results)
        if self._rest:
            self._rest_kernels[masked].launch(self._name, *self._rest, mask, results)


def _lanes(links: Links) -> int:
    """About one for each edge of a chunk, so that its credits reach the L2 cache together."""
    return 1 << max(links.edges // links.chunks, 1).bit_length() - 1


def _choose_hubs(degrees: Array, vertices: int, edges: int) -> int:
    """As many as are dense enough, or all if that is little more; and few beside the graph."""
    sizes = CORE_TILE * np.arange(1, len(degrees) + 1)
    dense = int(sizes[degrees >= SPARSEST_HUB_ROW * sizes].max(initial=0))
    most = math.isqrt(MOST_HUB_PAIRS_AN_EDGE * edges)
    return min(most, vertices if vertices <= 2 * dense + CORE_TILE else dense)
