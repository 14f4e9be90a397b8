"""Whether a valid pattern is a simple graph, on the CPU. See kernels/triangles/graph.cu."""

import numba
import numpy as np

from sparsemark.data.csr import Array, Csr
from sparsemark.ops.intrinsics import read_only


def images(pattern: Csr) -> int:
    """The entries above the diagonal that have their mirror image; 0 unless all rows ascend."""
    found, unsorted = _images(read_only(pattern.indptr), read_only(pattern.indices))
    return 0 if unsorted else found


@numba.njit(parallel=True, cache=True)
def _images(indptr: Array, indices: Array) -> tuple[int, int]:
    found = unsorted = 0
    for u in numba.prange(len(indptr) - 1):
        own = _images_of(indptr, indices, int(np.int64(u)))
        found += max(own, 0)
        unsorted += own < 0
    return found, unsorted


@numba.njit(cache=True)
def _images_of(indptr: Array, indices: Array, u: int) -> int:
    found, last = 0, -1
    for v in indices[indptr[u] : indptr[u + 1]]:
        if v <= last:
            return -1
        if v > u:
            other = indices[indptr[v] : indptr[v + 1]]
            place = np.searchsorted(other, u)
            found += int(place < len(other) and other[place] == u)
        last = v
    return found
