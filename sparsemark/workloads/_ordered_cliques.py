"""Counts k-cliques one by one, after Danisch, Balalau and Sozio's kClist (WWW 2018).

It uses sorted lists and no pivots, so it is the CPU's baseline and the check of its pivoting.
"""

import numba
import numpy as np

from sparsemark.data.csr import Array

GAVE_UP = -1


@numba.njit(cache=True)
def count(starts: Array, targets: Array, k: int, most_steps: int) -> int:
    """From ascending out-lists. Returns GAVE_UP after so many steps of merging."""
    vertices = len(starts) - 1
    largest = np.max(np.diff(starts)) if vertices else 0
    if k == 1 or k > largest + 1:
        return vertices if k == 1 else 0
    # A level's candidates are the common out-neighbours of the vertices chosen before it.
    candidates, sizes = np.empty((k, largest), np.int32), np.empty(k, np.int64)
    total = steps = 0
    for root in range(vertices):
        level, sizes[1] = 1, starts[root + 1] - starts[root]
        candidates[1, : sizes[1]] = targets[starts[root] : starts[root + 1]]
        while level:
            if level == k - 1 or sizes[level] < k - level:
                total += sizes[level] * (level == k - 1)
                level -= 1
                continue
            sizes[level] -= 1
            v = candidates[level, sizes[level]]
            i, j, common = 0, starts[v], 0
            while i < sizes[level] and j < starts[v + 1]:
                a, b = candidates[level, i], targets[j]
                candidates[level + 1, common] = a
                i, j, common = i + (a <= b), j + (b <= a), common + (a == b)
            steps += 1 + i + j - starts[v]
            if steps > most_steps:
                return GAVE_UP
            level += 1
            sizes[level] = common
    return total
