"""The algorithms, as a library. It knows nothing of benchmarks."""

from sparsemark.ops.cliques.calls import count_cliques, list_cliques
from sparsemark.ops.gsparse.calls import attention, sddmm, spmm
from sparsemark.ops.gsparse.matrix import Matrix
from sparsemark.ops.gsparse.schedule import Schedule
from sparsemark.ops.product.calls import spgemm
from sparsemark.ops.triangles import count_triangles
from sparsemark.ops.truss.calls import ktruss, trussness

__all__ = [
    "Matrix",
    "Schedule",
    "attention",
    "count_cliques",
    "count_triangles",
    "ktruss",
    "list_cliques",
    "sddmm",
    "spgemm",
    "spmm",
    "trussness",
]
