"""Ordering and orientation on the GPU: the first step of every search for triangles."""

from dataclasses import dataclass

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops.graph import SPAN, Graph

SHORT = 32
"""Up to this length of out-lists, building sets costs more than it saves."""


@dataclass(frozen=True)
class Oriented:
    """Vertices numbered by falling degree, and each edge pointed at its smaller end.

    Out-lists ascend and are stored in chunks. A list's last chunk is filled up with its own vertex.
    """

    starts: Array
    """Each vertex's first chunk, and then the number of chunks."""
    targets: Array
    owners: Array
    """The vertex of each chunk."""
    in_starts: Array
    """The running sum of in-degrees, from 0. All 0 unless the in-lists were asked for."""
    split: Array
    """Each vertex's out-neighbours and then its in-neighbours, unsorted."""
    places: Array
    """Each vertex's first entry in `split`, and its out-degree."""
    rank: Array
    """The new number of each of the caller's vertices."""

    @property
    def vertices(self) -> int:
        return len(self.starts) - 1


def _kernels(graph: Graph, chunk: int = 1, in_lists: bool = False) -> runtime.Kernels:
    macros = {"OFFSET": runtime.c_type(graph.indptr), "CHUNK": chunk, "IN_LISTS": int(in_lists)}
    return runtime.Kernels("triangles/orient.cu", SPAN=SPAN, **macros)


def has_short_lists(graph: Graph) -> bool:
    """As in roads and meshes. A few hubs do no harm: edges point at them, not away."""
    if not 0 < 2 * graph.edges <= SHORT * graph.vertices:
        return False
    hubs, blocks = runtime.arrays().zeros(1, np.uint64), blocks_for(graph.vertices, SPAN)
    _kernels(graph).launch("count_hubs", blocks, graph.indptr, graph.vertices, SHORT, hubs)
    return int(runtime.to_host(hubs)[0]) <= SHORT


def order_by_degree(graph: Graph, kernels: runtime.Kernels | None = None) -> tuple[Array, Array]:
    """The vertices by falling degree, with near degrees tied, and each one's place among them."""
    xp, launch = runtime.arrays(), (kernels or _kernels(graph)).launch
    vertices, blocks = graph.vertices, blocks_for(graph.vertices)
    keys = xp.empty(vertices, np.uint32)
    launch("order_keys", blocks, graph.indptr, graph.indices, vertices, keys)
    order = xp.argsort(keys)
    rank = xp.empty(vertices, np.int32)
    launch("invert_order", blocks, order, vertices, rank)
    return order, rank


def orient(graph: Graph, chunk: int = 1, in_lists: bool = False) -> Oriented:
    """Orient a graph that is on the GPU, with `chunk` ids to a chunk."""
    xp, kernels = runtime.arrays(), _kernels(graph, chunk, in_lists)
    indptr, indices, vertices = graph.indptr, graph.indices, graph.vertices
    entries, per_vertex, launch = len(indices), blocks_for(vertices + 1), kernels.launch
    order, rank = order_by_degree(graph, kernels)

    sides, split = xp.zeros((vertices, 2), np.int32), xp.empty(entries, np.int32)
    blocks = blocks_for(entries, SPAN)
    launch("split_rows", blocks, indptr, indices, rank, vertices, entries, sides, split)
    starts, in_starts = xp.empty(vertices + 1, np.int32), xp.empty(vertices + 1, np.int32)
    places = xp.empty((vertices, 2), np.uint32)
    launch("list_sizes", per_vertex, indptr, order, sides, vertices, starts, in_starts, places)
    xp.cumsum(starts, dtype=np.int32, out=starts)
    if in_lists:
        xp.cumsum(in_starts, dtype=np.int32, out=in_starts)

    chunks = int(starts[-1])
    slots = chunks * chunk
    targets, owners = xp.empty(slots, np.int32), xp.empty(chunks, np.int32)
    blocks = blocks_for(slots, SPAN)
    launch("sort_lists", blocks, split, places, starts, vertices, slots, targets, owners)
    return Oriented(starts, targets, owners, in_starts, split, places, rank)
