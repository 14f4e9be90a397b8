"""Trusses on the CPU's threads: count once, and then peel in rounds, after Kabir and Madduri's PKT.

An edge is known by its place in the oriented lists.
"""

import time

import numba
import numpy as np

from sparsemark.data.csr import MAX_INDEX, Array
from sparsemark.ops import orient_cpu
from sparsemark.ops.graph import Graph, edge_ends
from sparsemark.ops.intrinsics import fetch_add
from sparsemark.ops.truss.levels import levels_for

NEVER = MAX_INDEX
"""The round of an edge that stays."""
STRIDE = 16
"""Threads take turns at this many vertices or edges."""
SHARED_WORK = 20_000
"""A round of fewer look-ups is over before other threads would have woken."""


class Peeling:
    """The edges of the k-truss, as bytes of 0 or 1; without k, each edge's trussness."""

    def __init__(self, graph: Graph, k: int | None) -> None:
        self._k = k
        self._levels = levels_for(graph, k)
        self._starts, self._targets, rank = orient_cpu.orient(graph)
        self._owners = np.repeat(np.arange(len(rank), dtype=np.int32), np.diff(self._starts))
        self._lists = _undirected(self._starts, self._owners, self._targets)
        self._places = _find_edges(edge_ends(graph), rank, self._starts, self._targets)

    def __call__(self, out: Array) -> Array:
        threads, start = numba.get_num_threads(), time.perf_counter()
        if self._k == 2:
            self._rounds, counted = None, start
            out.fill(1)
        else:
            supports = _count(self._starts, self._targets, threads)
            counted, ends = time.perf_counter(), (self._owners, self._targets)
            self._rounds = _peel((*self._lists, *ends), supports, *self._levels, threads)
            out[:] = supports[self._places] + 2 if self._k is None else self.rounds() == NEVER
        self._seconds = {"count": counted - start, "peel": time.perf_counter() - counted}
        return out

    def report(self) -> dict[str, float]:
        """The phases of the latest call."""
        return {f"phase_{name}_ms": 1e3 * seconds for name, seconds in self._seconds.items()}

    def rounds(self) -> Array:
        """The round of the latest call in which each edge left, or NEVER."""
        if self._rounds is None:
            return np.full(len(self._places), NEVER, np.int32)
        return self._rounds[self._places]


@numba.njit(cache=True)
def _undirected(starts: Array, owners: Array, targets: Array) -> tuple[Array, Array, Array]:
    """Ascending lists of both directions: their offsets, neighbours and edges."""
    offsets = np.zeros(len(starts), np.int64)
    for v in targets:
        offsets[v + 1] += 1
    offsets = np.cumsum(offsets) + starts
    cursors = offsets[:-1].copy()
    neighbours, edges = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int32)
    for edge, (u, v) in enumerate(zip(owners, targets)):  # noqa: B905
        neighbours[cursors[u]], edges[cursors[u]] = v, edge
        neighbours[cursors[v]], edges[cursors[v]] = u, edge
        cursors[u] += 1
        cursors[v] += 1
    return offsets, neighbours, edges


@numba.njit(parallel=True, cache=True)
def _find_edges(ends: Array, rank: Array, starts: Array, targets: Array) -> Array:
    places = np.empty(len(ends), np.int32)
    for edge in numba.prange(len(ends)):
        a, b = rank[ends[edge, 0]], rank[ends[edge, 1]]
        u = max(a, b)
        places[edge] = _first_from(targets, starts[u], starts[u + 1], min(a, b))
    return places


@numba.njit(cache=True, inline="always")
def _first_from(ids: Array, low: int, end: int, wanted: int) -> int:
    """The first place from `low` on with an id of at least `wanted`, or `end`. It gallops."""
    high, step = low, 1
    while high < end and ids[np.uint64(high)] < wanted:
        low, high, step = high + 1, high + step, 2 * step
    high = min(high, end)
    while low < high:
        middle = (low + high) >> 1
        if ids[np.uint64(middle)] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@numba.njit(parallel=True, cache=True)
def _count(starts: Array, targets: Array, threads: int) -> Array:
    vertices, supports = len(starts) - 1, np.zeros(len(targets), np.int32)
    for thread in numba.prange(threads):
        marks, own = np.zeros(vertices, np.int32), np.zeros(vertices + 1, np.int32)
        for first in range(thread * STRIDE, vertices, threads * STRIDE):
            for u in range(first, min(first + STRIDE, vertices)):
                _count_at(starts, targets, u, marks, own, supports)
    return supports


@numba.njit(cache=True)
def _count_at(
    starts: Array, targets: Array, u: int, marks: Array, own: Array, supports: Array
) -> None:
    """Marks each target with its place in u's list, from 1, and sums u's supports in `own`."""
    listed = targets[starts[u] : starts[u + 1]]
    for place, v in enumerate(listed, 1):
        for edge in range(starts[v], starts[v + 1]):
            mark = marks[np.uint32(targets[np.uint64(edge)])]
            if mark:
                own[place] += 1
                own[np.uint32(mark)] += 1
                fetch_add(supports, edge, 1)
        marks[v] = place
    for place, v in enumerate(listed, 1):
        if own[place]:
            fetch_add(supports, starts[u] + place - 1, own[place])
        marks[v], own[place] = 0, 0


@numba.njit(cache=True)
def _peel(graph: tuple, supports: Array, level: int, last_level: int, threads: int) -> Array:
    """Returns each edge's round, and leaves the level of one that left in place of its support."""
    offsets, owners = graph[0], graph[3]
    rounds, alive = (
        np.full(len(supports), NEVER, np.int32),
        np.arange(len(supports), dtype=np.int32),
    )
    queue, size, head, number = np.empty_like(alive), np.zeros(1, np.int64), 0, 0
    while len(alive) and level <= last_level:
        staying, least = 0, NEVER
        for edge in alive:
            if supports[edge] > level:
                alive[staying], least = edge, min(least, supports[edge])
                staying += 1
            elif rounds[edge] == NEVER:
                queue[size[0]], rounds[edge] = edge, number
                size[0] += 1
        alive, next_level = alive[:staying], level + 1 if head < size[0] else least
        while head < size[0]:
            leaving, head = queue[head : size[0]], size[0]
            state = (supports, rounds, queue, size, level, number)
            u = owners[leaving[len(leaving) // 2]]
            if len(leaving) * (offsets[u + 1] - offsets[u]) < SHARED_WORK:
                _subtract(graph, state, leaving)
            else:
                _subtract_together(graph, state, leaving, threads)
            number += 1
        level = next_level
    return rounds


@numba.njit(parallel=True, cache=True)
def _subtract_together(graph: tuple, state: tuple, leaving: Array, threads: int) -> None:
    stride = min(STRIDE, 1 + len(leaving) // (8 * threads))
    for thread in numba.prange(threads):
        for first in range(thread * stride, len(leaving), threads * stride):
            _subtract(graph, state, leaving[first : first + stride])


@numba.njit(cache=True)
def _subtract(graph: tuple, state: tuple, leaving: Array) -> None:
    """Takes the edges' triangles from their other sides, and queues those that fall to the level.

    Of several edges that leave one triangle together, the first does so.
    """
    offsets, neighbours, edges, owners, targets = graph
    supports, rounds, queue, size, level, number = state
    for edge in leaving:
        unseen, supports[edge] = supports[edge], level
        u, v = owners[edge], targets[edge]
        entry, other, end = offsets[u] - 1, offsets[v], offsets[v + 1]
        while unseen:
            entry += 1
            a = edges[entry]
            if rounds[a] < number:
                continue
            other = _first_from(neighbours, other, end, neighbours[entry])
            b = edges[other]
            if neighbours[other] != neighbours[entry] or rounds[b] < number:
                continue
            unseen -= 1
            if (rounds[a] == number and a < edge) or (rounds[b] == number and b < edge):
                continue
            for side in (a, b):
                if rounds[side] > number and fetch_add(supports, side, -1) == level + 1:
                    rounds[side] = number + 1
                    queue[fetch_add(size, 0, 1)] = side
