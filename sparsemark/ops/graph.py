"""The simple undirected graph that mining works on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import (
    MAX_INDEX,
    Array,
    Csr,
    from_edges,
    is_valid,
    offset_type,
    pack,
    require_valid,
    row_of_entries,
    sort_distinct,
    vertices_of,
)
from sparsemark.errors import Unsupported

SPAN = 1024
"""The entries of one block, in a pass over all."""


@dataclass(frozen=True)
class Graph:
    """Sorted adjacency lists that hold each edge in both directions, with no self-loops."""

    indptr: Array
    indices: Array

    @property
    def vertices(self) -> int:
        return len(self.indptr) - 1

    @property
    def edges(self) -> int:
        return len(self.indices) // 2

    @property
    def matrix(self) -> Csr:
        return Csr((self.vertices,) * 2, self.indptr, self.indices)

    @property
    def degrees(self) -> Array:
        return self.indptr[1:] - self.indptr[:-1]

    def on_host(self) -> "Graph":
        return Graph(runtime.to_host(self.indptr), runtime.to_host(self.indices))


def upper_entries(graph: Graph, xp: Any = np) -> tuple[Array, Array]:
    """Each entry's row, and whether it is the one that stands for its edge."""
    rows = row_of_entries(graph.matrix, xp)
    return rows, rows < graph.indices


def edge_ends(graph: Graph, xp: Any = np) -> Array:
    """A row (u, v) with u < v for each edge, ascending. Results for edges are in this order."""
    if xp is np:
        rows, upper = upper_entries(graph)
        return np.stack([rows[upper], graph.indices[upper]], axis=1)
    launch, lists = _kernels(graph.indptr).launch, (graph.indptr, graph.indices, graph.vertices)
    starts, ends = xp.empty(graph.vertices + 1, np.int32), xp.empty((graph.edges, 2), np.int32)
    launch("count_upper", blocks_for(len(starts)), *lists, starts)
    xp.cumsum(starts, dtype=np.int32, out=starts)
    launch("list_ends", blocks_for(graph.edges, SPAN), *lists, starts, graph.edges, ends)
    return ends


def _kernels(indptr: Array) -> runtime.Kernels:
    return runtime.Kernels("triangles/graph.cu", OFFSET=runtime.c_type(indptr), SPAN=SPAN)


def simple_graph(matrix: Csr, xp: Any = np) -> Graph:
    """The graph of A + Aᵀ without self-loops, in the memory of `xp`. Stored zeros are edges."""
    rows, move = vertices_of(matrix), runtime.to_host if xp is np else runtime.to_device
    pattern = Csr(matrix.shape, move(matrix.indptr), move(matrix.indices))
    if _is_simple(pattern, xp):
        lists = (pattern.indptr, pattern.indices)
        return Graph(*map(np.array, lists)) if xp is np else Graph(*lists)
    require_valid(pattern)
    keys = sort_distinct(_edge_keys(pattern, xp), xp)
    if len(keys) > MAX_INDEX:
        raise Unsupported(f"the graph has {len(keys)} edges, and the limit is {MAX_INDEX}")
    u, v = (keys >> 32).astype(np.int32), keys.astype(np.int32)
    del keys
    both_ways = from_edges(rows, u, v, xp)
    return Graph(both_ways.indptr, both_ways.indices)


def _is_simple(pattern: Csr, xp: Any) -> bool:
    """Finding that out costs a fraction of sorting the edges."""
    indptr, indices = pattern.indptr, pattern.indices
    rows, entries = pattern.shape[0], pattern.entries
    wanted = [((rows + 1,), offset_type(entries), True), ((entries,), np.int32, True)]
    layout = [(array.shape, array.dtype, array.flags.c_contiguous) for array in (indptr, indices)]
    if layout != wanted or not (rows and 0 < entries <= 2 * MAX_INDEX):
        return False
    if xp is np:
        from sparsemark.ops import graph_cpu

        return is_valid(rows, rows, indptr, indices) and 2 * graph_cpu.images(pattern) == entries
    found = xp.zeros(2, np.uint64)
    arguments = (indptr, indices, rows, entries, found)
    _kernels(indptr).launch("find_images", blocks_for(entries, SPAN), *arguments)
    images, amiss = runtime.to_host(found).tolist()
    return 2 * images == entries and not amiss


def _edge_keys(pattern: Csr, xp: Any) -> Array:
    u, v = row_of_entries(pattern, xp), pattern.indices
    return pack(xp.minimum(u, v), xp.maximum(u, v))[u != v]
