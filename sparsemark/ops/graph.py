"""The simple undirected graph that mining works on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.data.csr import (
    MAX_INDEX,
    Array,
    Csr,
    from_edges,
    pack,
    row_of_entries,
    sort_distinct,
)
from sparsemark.errors import Unsupported, unknown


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


def upper_entries(graph: Graph, xp: Any = np) -> tuple[Array, Array]:
    """Each entry's row, and whether it is the one that stands for its edge."""
    rows = row_of_entries(graph.matrix, xp)
    return rows, rows < graph.indices


def edge_ends(graph: Graph, xp: Any = np) -> Array:
    """A row (u, v) with u < v for each edge, ascending. Results for edges are in this order."""
    rows, upper = upper_entries(graph, xp)
    entries = xp.flatnonzero(upper)
    return xp.stack([rows[entries], graph.indices[entries]], axis=1)


def arrays_of(device: str) -> Any:
    """NumPy or CuPy."""
    if device not in ("gpu", "cpu"):
        raise unknown("device", device, ["gpu", "cpu"])
    return runtime.arrays() if device == "gpu" else np


def simple_graph(matrix: Csr, xp: Any = np) -> Graph:
    """The graph of A + Aᵀ without self-loops, in the memory of `xp`. Stored zeros are edges."""
    rows, cols = matrix.shape
    if rows != cols:
        raise Unsupported(f"a graph needs a square matrix, and this one is {rows} x {cols}")
    keys = sort_distinct(_edge_keys(matrix.pattern_on(xp), xp), xp)
    if len(keys) > MAX_INDEX:
        raise Unsupported(f"the graph has {len(keys)} edges, and the limit is {MAX_INDEX}")
    u, v = (keys >> 32).astype(np.int32), keys.astype(np.int32)
    del keys
    both_ways = from_edges(rows, u, v, xp)
    return Graph(both_ways.indptr, both_ways.indices)


def _edge_keys(pattern: Csr, xp: Any) -> Array:
    u, v = row_of_entries(pattern, xp), pattern.indices
    return pack(xp.minimum(u, v), xp.maximum(u, v))[u != v]
