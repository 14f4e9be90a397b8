"""Ordering and orientation on the GPU: the first step of every search for triangles."""

from dataclasses import dataclass

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops.graph import Graph

SPAN = 1024
"""The entries of one block."""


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

    @property
    def vertices(self) -> int:
        return len(self.starts) - 1


def orient(graph: Graph, chunk: int = 1, in_lists: bool = False) -> Oriented:
    """Orient a graph that is on the GPU, with `chunk` ids to a chunk."""
    xp = runtime.arrays()
    indptr, indices, vertices = graph.indptr, graph.indices, graph.vertices
    entries, per_vertex = len(indices), blocks_for(vertices + 1)
    macros = {"OFFSET": runtime.c_type(indptr), "CHUNK": chunk, "IN_LISTS": int(in_lists)}
    launch = runtime.Kernels("truss/orient.cu", SPAN=SPAN, **macros).launch

    keys = xp.empty(vertices, np.uint32)
    launch("order_keys", per_vertex, indptr, indices, vertices, keys)
    order = xp.argsort(keys)
    rank = xp.empty(vertices, np.int32)
    launch("invert_order", per_vertex, order, vertices, rank)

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
    return Oriented(starts, targets, owners, in_starts, split, places)
