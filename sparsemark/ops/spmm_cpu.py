"""out = A·x on the CPU's threads."""

from collections.abc import Callable

import numba
import numpy as np

from sparsemark.data.csr import Array, Csr


def plan(pattern: Csr, balance: str = "entries") -> Callable[[Array, Array, Array], Array]:
    """Give each thread equally many `rows`, or rows with equally many `entries`."""
    rows, threads = pattern.shape[0], numba.get_num_threads()
    work = np.arange(rows + 1)
    if balance == "entries":
        work += pattern.indptr
    cuts = np.searchsorted(work, np.linspace(0, work[-1], threads + 1))

    def run(values: Array, x: Array, out: Array) -> Array:
        _multiply(cuts, pattern.indptr, pattern.indices, values, x, out)
        return out

    return run


@numba.njit(parallel=True, cache=True, fastmath={"contract"})
def _multiply(
    cuts: Array, indptr: Array, indices: Array, values: Array, x: Array, out: Array
) -> None:
    for part in numba.prange(len(cuts) - 1):
        for row in range(cuts[part], cuts[part + 1]):
            _multiply_row(indices, values, indptr[row], indptr[row + 1], x, out[row])


@numba.njit(cache=True, fastmath={"contract"}, inline="always")
def _multiply_row(
    indices: Array, values: Array, entry: int, end: int, x: Array, out: Array
) -> None:
    """Takes four entries at a time, so that `out` is read and written a quarter as often."""
    for column in range(len(out)):
        out[column] = 0
    while entry + 4 <= end:
        a, b = x[indices[entry]], x[indices[entry + 1]]
        c, d = x[indices[entry + 2]], x[indices[entry + 3]]
        p, q, r, s = values[entry], values[entry + 1], values[entry + 2], values[entry + 3]
        for column in range(len(out)):
            out[column] += p * a[column] + q * b[column] + r * c[column] + s * d[column]
        entry += 4
    for rest in range(entry, end):
        a, p = x[indices[rest]], values[rest]
        for column in range(len(out)):
            out[column] += p * a[column]
