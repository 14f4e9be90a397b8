"""Exact counts from multiples of binomial coefficients (see sums.cuh)."""

import math

import numpy as np

from sparsemark.data.csr import Array

TOO_LARGE = 2**64 - 1


def binomials(most: int, k: int) -> Array:
    """C(n, r) for n up to `most` and r below k, or TOO_LARGE from about 2^63."""
    exact, rough = np.zeros((k, most + 1), np.uint64), np.zeros((k, most + 1))
    exact[0] = rough[0] = 1
    for r in range(1, k):
        exact[r, 1:] = exact[r - 1, :-1].cumsum()
        rough[r, 1:] = np.minimum(rough[r - 1, :-1].cumsum(), 2.0**64)
    exact[rough > 2.0**63] = TOO_LARGE
    return np.ascontiguousarray(exact.T)


def wide(low: int, high: int) -> int:
    return int(high) << 64 | int(low)


def multiplied_out(tallies: Array) -> int:
    """`tallies[n, r]` holds the two words of the multiple of C(n, r)."""
    places = np.argwhere(tallies.any(axis=2)).tolist()
    return sum(math.comb(n, r) * wide(*tallies[n, r]) for n, r in places)
