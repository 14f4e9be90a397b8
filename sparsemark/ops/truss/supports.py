"""Each edge's number of triangles, on the GPU, by the search that `triangles` makes."""

import math

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.data.csr import Array
from sparsemark.ops import wedges
from sparsemark.ops.truss.links import Links
from sparsemark.ops.wedges import CHUNK, CORE_TILE, MAX_CORE

CORE_COSTS = wedges.CoreCosts(launch=5e6, pair=0.1, triple=1e-3)
SPARSEST_HUB_ROW = 1 / 256
"""In a bit matrix of less density, a look-up meets the cache less often than a search does."""
MOST_HUB_PAIRS_AN_EDGE = 128
"""This bounds the matrix's memory, at 32 bytes an edge."""


class Supports:
    """Counts, and leaves the bit matrix of the first `hubs` vertices in `hub_words`.

    Tensor cores take the triangles among the first `core`. Sizes are chosen unless given.
    """

    def __init__(self, links: Links, core: int | None, hubs: int | None) -> None:
        lists, vertices = links.lists, links.lists.vertices
        degrees = wedges.hub_degrees(lists)
        if core is None:
            core = wedges.choose_core(degrees, vertices, CORE_COSTS)
        if hubs is None:
            hubs = _choose_hubs(degrees, vertices, links.edges)
        self.core = core = wedges.whole_tiles(core, vertices)
        self.hubs = hubs = wedges.whole_tiles(max(hubs, core), vertices)
        self.hub_words = runtime.arrays().empty((hubs * hubs // 32, 2), np.uint32)
        slabs = wedges.core_slabs(core)

        self._build = runtime.Kernels("truss/hubs.cu", MAX_HUBS=MAX_CORE)
        self._rows = (links.offsets, lists.split, vertices, hubs, core, self.hub_words, slabs)
        self._multiply = runtime.Kernels("truss/supports_core.cu", CHUNK=CHUNK, TILE=CORE_TILE)
        self._product = (slabs, core, self.hub_words, hubs, links.offsets, lists.starts)
        self._stream, self._tiles = runtime.Kernels("truss/supports_stream.cu", CHUNK=CHUNK), None
        if core < vertices:
            self._tiles = (*wedges.plan_stream(lists, links.edges, core, None), links.in_slots)

    def __call__(self, supports: Array) -> None:
        """`supports` has a zero for each slot."""
        self._build.launch("build_hubs", self.hubs, *self._rows)
        blocks = wedges.core_blocks(self.core)
        self._multiply.launch("write_core_supports", blocks, *self._product, supports)
        if self._tiles:
            self._stream.launch("add_supports", *self._tiles, supports)


def _choose_hubs(degrees: Array, vertices: int, edges: int) -> int:
    """The most whose matrix is dense enough, and small beside the graph."""
    sizes = CORE_TILE * np.arange(1, len(degrees) + 1)
    dense = sizes[degrees >= SPARSEST_HUB_ROW * sizes]
    most = math.isqrt(MOST_HUB_PAIRS_AN_EDGE * edges)
    return min(
        most,
        vertices if len(dense) == len(sizes) < MAX_CORE // CORE_TILE else int(dense.max(initial=0)),
    )
