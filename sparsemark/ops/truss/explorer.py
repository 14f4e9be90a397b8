"""KTrussExplorer (Diab, Olabi and El Hajj, HPEC 2020): rounds that recount and delete.

The host starts each round, and learns from the GPU whether another is needed.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import MAX_INDEX, Array
from sparsemark.errors import Unsupported
from sparsemark.ops.graph import Graph, edge_ends
from sparsemark.ops.orient import order_by_degree

DIRECTIONS = ("degree", "index", "undirected")
PHASES = ("count", "delete", "compact", "collect")


@dataclass(frozen=True)
class Entries:
    """By tile, row and column."""

    rows: Array
    cols: Array
    edges: Array
    """The place of each in the caller's order."""
    starts: Array
    """For each tile, the first entry of each of its rows; and then the number of entries."""


class Explorer:
    """The edges of the k-truss, as bytes of 0 or 1. docs/truss.md describes the options."""

    def __init__(
        self,
        graph: Graph,
        k: int,
        direction: str,
        tiles: int,
        parallel: int,
        compactions: int,
        recount: str,
        block: int,
    ) -> None:
        self._vertices, self._edges = graph.vertices, graph.edges
        self._side = blocks_for(graph.vertices, tiles) or 1
        self._needed = min(k - 2, graph.vertices + 1)
        self._parallel, self._compactions, self._block = parallel, compactions, block
        self._directed, self._affected = direction != "undirected", recount == "affected"
        self._entries = _tiled(*_directed(graph, direction), tiles, self._side)
        macros = {"DIRECTED": int(self._directed), "AFFECTED": int(self._affected)}
        self._launch = runtime.Kernels(
            "truss/explorer.cu", BLOCK=block, TILES=tiles, PARALLEL=parallel, **macros
        ).launch

    def __call__(self, kept: Array, done: Callable[[str], None] = lambda phase: None) -> Array:
        """`done` is called after each phase's work is queued."""
        xp, entries, needed = runtime.arrays(), self._entries, self._needed
        if not needed:
            kept.fill(1)
            return kept
        supports = xp.empty(len(entries.cols), np.int32)
        lost = near = xp.empty(0, np.uint8)
        for number in range(MAX_INDEX):
            count, rows, cols = len(entries.cols), entries.rows, entries.cols
            blocks, which = blocks_for(count, self._block), (number, needed)
            if number and self._affected and self._directed:
                near = xp.zeros_like(lost)
                self._launch("mark_neighbours", blocks, rows, cols, count, lost, near)
            supports[:count].fill(0)
            lists = (rows, cols, entries.starts, count, self._side)
            counting = blocks_for(count * self._parallel, self._block)
            self._launch("count_supports", counting, *lists, near, *which, supports)
            done("count")

            new_cols = cols if number else xp.empty_like(cols)  # The plan's own stay whole.
            losing = xp.zeros(self._vertices * self._affected, np.uint8)
            deleted = xp.zeros(1, np.uint64)
            changes = (new_cols, losing, deleted)
            self._launch("delete_weak", blocks, rows, cols, supports, count, lost, *which, *changes)
            entries, lost, near = (
                Entries(rows, new_cols, entries.edges, entries.starts),
                losing,
                losing,
            )
            # An edge in no triangle takes none from the others, so k = 3 needs one round.
            weak = int(runtime.to_host(deleted)[0]) if needed > 1 else 0
            done("delete")
            if not weak:
                break
            if number < self._compactions:
                entries = self._compacted(entries, count - weak)
                done("compact")
        kept.fill(0)
        self._launch("write_kept", blocks, entries.cols, entries.edges, count, kept)
        done("collect")
        return kept

    def _compacted(self, entries: Entries, left: int) -> Entries:
        xp, count = runtime.arrays(), len(entries.cols)
        places = xp.empty(count + 1, np.int32)
        places[:1].fill(0)
        xp.cumsum(entries.cols >= 0, dtype=np.int32, out=places[1:])
        rows, cols, edges = (xp.empty(left, np.int32) for _ in range(3))
        old = (entries.rows, entries.cols, entries.edges)
        self._launch(
            "move_entries", blocks_for(count, self._block), *old, places, count, rows, cols, edges
        )
        return Entries(rows, cols, edges, places[entries.starts])

    def report(self) -> dict[str, float]:
        """The rounds, and the phases' times, from one more run that waits after each phase."""
        ends: list[tuple[str, float]] = []

        def done(phase: str) -> None:
            runtime.current_stream().synchronize()
            ends.append((phase, time.perf_counter()))

        kept = runtime.arrays().empty(self._edges, np.uint8)
        done("")
        self(kept, done)
        spent = dict.fromkeys(PHASES, 0.0)
        for (_, start), (phase, end) in pairwise(ends):
            spent[phase] += 1e3 * (end - start)
        rounds = sum(phase == "count" for phase, _ in ends)
        return {"rounds": rounds} | {f"phase_{phase}_ms": ms for phase, ms in spent.items()}


def _directed(graph: Graph, direction: str) -> tuple[Array, Array, Array]:
    """The rows, columns and edges of the entries."""
    xp = runtime.arrays()
    u, v = edge_ends(graph, xp).T
    edges = xp.arange(graph.edges, dtype=np.int32)
    if direction == "index":
        return u, v, edges
    if direction == "degree":
        _, rank = order_by_degree(graph)
        upward = rank[u] > rank[v]
        return xp.where(upward, u, v), xp.where(upward, v, u), edges
    if 2 * graph.edges > MAX_INDEX:
        raise Unsupported(f"undirected, it takes at most {MAX_INDEX // 2} edges")
    return xp.concatenate([u, v]), xp.concatenate([v, u]), xp.concatenate([edges, edges])


def _tiled(rows: Array, cols: Array, edges: Array, tiles: int, side: int) -> Entries:
    xp = runtime.arrays()
    keys = ((rows // side * tiles + cols // side).astype(np.int64) * side + rows % side) * side
    keys += cols % side
    order = xp.argsort(keys)
    firsts = xp.arange(tiles * tiles * side + 1, dtype=np.int64) * side
    starts = xp.searchsorted(keys[order], firsts).astype(np.int32)
    return Entries(rows[order], cols[order], edges[order], starts)
