"""Trusses as functions. docs/truss.md is their manual."""

from typing import Any, NamedTuple

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.data.csr import Array, as_csr
from sparsemark.errors import at_least
from sparsemark.ops.arrays import arrays_of
from sparsemark.ops.graph import edge_ends, simple_graph
from sparsemark.ops.truss import peel


class Decomposition(NamedTuple):
    edges: Array
    """A row (u, v) with u < v for each edge, ascending."""
    trussness: Array
    """The largest k for which each is in the k-truss."""

    @property
    def largest_k(self) -> int:
        """That of the last truss that has an edge; 0 for a graph with none."""
        return int(self.trussness.max(initial=0))


def ktruss(matrix: Any, k: int, device: str = "gpu") -> Array:
    """The edges of the largest subgraph in which each lies in at least k - 2 triangles.

    They are rows (u, v) with u < v, ascending, in a NumPy array. The graph is that of
    `count_triangles`.
    """
    ends, kept = _peeled(matrix, at_least("k", k, 2), device)
    pairs = ends.ravel().view(np.int64)[kept.view(bool)]
    return runtime.to_host(pairs).view(np.int32).reshape(-1, 2)


def trussness(matrix: Any, device: str = "gpu") -> Decomposition:
    """All edges, as `ktruss` gives them for k = 2, and the trussness of each."""
    return Decomposition(*map(runtime.to_host, _peeled(matrix, None, device)))


def _peeled(matrix: Any, k: int | None, device: str) -> tuple[Array, Array]:
    xp = arrays_of(device)
    graph = simple_graph(as_csr(matrix), xp)
    out = xp.empty(graph.edges, np.int32 if k is None else np.uint8)
    if device == "cpu":
        from sparsemark.ops.truss import cpu

        cpu.Peeling(graph, k)(out)
    else:
        peel.Peeling(graph, k)(out)
    return edge_ends(graph, xp), out
