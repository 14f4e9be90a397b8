"""Counts k-cliques on the CPU's threads, by Jain and Seshadhri's Pivoter (WSDM 2020).

In each out-neighbourhood, the candidate with the most neighbours is the pivot. Cliques among its
neighbours may hold it or not; any other clique must hold one of its non-neighbours.
"""

import numba
import numpy as np

from sparsemark.data.csr import Array
from sparsemark.ops import orient_cpu
from sparsemark.ops.cliques import sums
from sparsemark.ops.graph import Graph
from sparsemark.ops.intrinsics import ones, trailing_zeros

ONE = np.uint64(1)


class Counter:
    """A call returns the count."""

    def __init__(self, graph: Graph, k: int) -> None:
        self._k, (self._starts, self._targets, _) = k, orient_cpu.orient(graph)
        self._largest = int(np.diff(self._starts).max(initial=0))

    def __call__(self) -> int:
        total = self.within(2**62)
        assert total is not None
        return total

    def within(self, most_steps: int) -> int | None:
        """The count, unless a thread would have to look at more rows' words than this."""
        if self._largest < self._k - 1:
            return 0
        threads = numba.get_num_threads()
        tallies = np.zeros((threads, self._largest + 1, self._k, 2), np.uint64)
        steps_left = np.full(threads, most_steps)
        _count(self._starts, self._targets, tallies, steps_left)
        return sum(map(sums.multiplied_out, tallies)) if steps_left.min() >= 0 else None


@numba.njit(cache=True, inline="always")
def _popcount(word: np.uint64) -> int:
    return int(np.int64(ones(word)))


@numba.njit(parallel=True, cache=True)
def _count(starts: Array, targets: Array, tallies: Array, steps_left: Array) -> None:
    for thread in numba.prange(len(tallies)):
        steps_left[thread] = _count_share(
            starts, targets, thread, len(tallies), tallies[thread], steps_left[thread]
        )


@numba.njit(cache=True)
def _count_share(
    starts: Array, targets: Array, first: int, step: int, tallies: Array, steps_left: int
) -> int:
    sizes, k, _ = tallies.shape
    places, shape = np.full(len(starts) - 1, -1, np.int32), (sizes + 1, sizes // 64 + 1)
    matrix, sets = np.empty(shape, np.uint64), np.empty(shape, np.uint64)
    stack = (sets, np.empty_like(sets), np.empty((sizes + 1, 3), np.int64))
    for root in range(np.int64(first), len(places), step):
        own = targets[starts[root] : starts[root + 1]]
        if len(own) >= k - 1 and steps_left >= 0:
            _build(starts, targets, own, places, matrix)
            steps_left = _search(matrix, len(own), k - 1, stack, tallies, steps_left)
    return steps_left


@numba.njit(cache=True, inline="always")
def _bit(place: int) -> np.uint64:
    return ONE << np.uint64(place & 63)


@numba.njit(cache=True, inline="always")
def _lowest(bits: np.uint64) -> int:
    return int(np.int64(trailing_zeros(bits)))


@numba.njit(cache=True)
def _build(starts: Array, targets: Array, own: Array, places: Array, matrix: Array) -> None:
    matrix[: len(own), : (len(own) + 63) // 64] = 0
    for a, v in enumerate(own):
        for entry in range(starts[v], starts[v + 1]):
            b = places[np.uint32(targets[np.uint64(entry)])]
            if b >= 0:
                matrix[a, b >> 6] |= _bit(b)
                matrix[b, a >> 6] |= _bit(a)
        places[v] = a
    for v in own:
        places[v] = -1


@numba.njit(cache=True)
def _search(
    matrix: Array, size: int, needed: int, stack: tuple, tallies: Array, steps_left: int
) -> int:
    """A frame has its candidates, those still to branch on, and (pivots, needed, its pivot)."""
    sets, branches, frames = stack
    width, top, pivots = (size + 63) // 64, 0, 0
    sets[0, :width] = 0
    for member in range(size):
        sets[0, member >> 6] |= _bit(member)
    while steps_left >= 0:
        count = 0
        for word in range(width):
            count += _popcount(sets[top, word])
        steps_left -= (count + 1) * width
        pivot = _examine(matrix, width, sets, top, count, pivots, needed, tallies)
        if pivot < 0:
            top -= 1
        else:
            frames[top, 0], frames[top, 1], frames[top, 2] = pivots, needed, pivot
            for word in range(width):
                branches[top, word] = sets[top, word] & ~matrix[pivot, word]
        word = width
        while word == width:  # Down to the first frame that has a branch left.
            if top < 0:
                return steps_left
            word = 0
            while word < width and not branches[top, word]:
                word += 1
            top -= word == width
        vertex = 64 * word + _lowest(branches[top, word])
        branches[top, word] ^= _bit(vertex)
        held = vertex != frames[top, 2]
        pivots, needed = frames[top, 0] + (not held), frames[top, 1] - held
        for other in range(width):
            sets[top + 1, other] = sets[top, other] & matrix[vertex, other]
        sets[top, word] ^= _bit(vertex)
        top += 1
    return steps_left


@numba.njit(cache=True, inline="always")
def _examine(
    matrix: Array,
    width: int,
    sets: Array,
    top: int,
    count: int,
    pivots: int,
    needed: int,
    tallies: Array,
) -> int:
    """Tallies a set that needs no more branching, and returns -1; or returns its pivot."""
    ends, pivot, most = 0, -1, -1
    if count + pivots < needed:
        return -1
    for word in range(width):
        left = sets[top, word]
        while left:
            member, degree = 64 * word + _lowest(left), 0
            left &= left - ONE
            for other in range(width):
                degree += _popcount(matrix[member, other] & sets[top, other])
            ends += degree
            if degree > most:
                pivot, most = member, degree
    if ends == count * (count - 1):
        _tally(tallies, pivots + count, needed, 1)
    elif needed <= 2:
        for size, times in enumerate((1, count, ends // 2)):
            if size <= needed:
                _tally(tallies, pivots, needed - size, times)
    else:
        return pivot
    return -1


@numba.njit(cache=True, inline="always")
def _tally(tallies: Array, n: int, r: int, times: int) -> None:
    tallies[n, r, 0] += np.uint64(times)
    tallies[n, r, 1] += np.uint64(tallies[n, r, 0] < np.uint64(times))
