"""The number of triangles of a graph."""

from typing import Any

import numpy as np

from sparsemark.data.csr import as_csr
from sparsemark.ops import triangles_gpu
from sparsemark.ops.arrays import arrays_of
from sparsemark.ops.graph import simple_graph


def count_triangles(matrix: Any, device: str = "gpu") -> int:
    """The triangles of the simple undirected graph of a square `Csr` or SciPy sparse matrix.

    Directions, values and self-loops are ignored, and a stored zero is an edge.
    """
    xp, plan = arrays_of(device), triangles_gpu.plan_auto
    if device == "cpu":
        from sparsemark.ops import triangles_cpu

        plan = triangles_cpu.plan
    count = plan(simple_graph(as_csr(matrix), xp))
    return int(count(xp.empty(1, np.uint64))[0])
