"""At level L, every edge with at most L triangles leaves, and so has the trussness L + 2."""

from sparsemark.data.csr import MAX_INDEX
from sparsemark.ops.graph import Graph


def levels_for(graph: Graph, k: int | None) -> tuple[int, int]:
    """The first and the last level: one for the k-truss, and all for a decomposition."""
    if k is None:
        return 0, MAX_INDEX
    level = min(k - 3, graph.vertices)
    return level, level
