"""The algorithms, as a library. It knows nothing of benchmarks."""

from sparsemark.ops.triangles import count_triangles

__all__ = ["count_triangles"]
