"""Where the expansion keeps a graph's out-lists. Their offsets and the degrees are on the GPU."""

from typing import Any

import numpy as np

from sparsemark.cuda import budgets, host_memory, runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.errors import Unsupported
from sparsemark.ops.graph import Graph
from sparsemark.ops.orient import orient

MODES = ("device", "unified", "zerocopy", "hybrid")
PAGE = 1024
"""Ids."""
SCORED_EVERY = 8
PAGE_SHARE = 0.5
"""Of what the offsets and degrees leave of the budget, `hybrid` gives so much to pages."""


class Placement:
    """With a `budget` in bytes the graph is on the host, and else on the GPU."""

    def __init__(self, graph: Graph, mode: str, budget: int | None, levels: int) -> None:
        if mode == "unified" and budget is not None:
            raise Unsupported("no budget can bind managed memory: run it without one")
        xp, self.mode, self.pages = runtime.arrays(), mode, blocks_for(graph.edges, PAGE)
        paged = mode == "hybrid"
        fixed = 8 * graph.vertices + 4 * graph.edges * (mode in ("device", "unified"))
        fixed += (8 + 8 * levels) * self.pages * paged
        self.room = budgets.room_within(budget) - fixed
        """What is left for embeddings."""
        if self.room <= 0:
            raise MemoryError(f"in the mode {mode} the graph alone takes {fixed} bytes on the GPU")
        self.cached_pages = min(int(PAGE_SHARE * self.room) // (4 * PAGE), self.pages) * paged
        self.room -= 4 * PAGE * self.cached_pages

        starts, targets, degrees, self.rank = _oriented(graph, on_host=budget is not None)
        self.longest = int((starts[1:] - starts[:-1]).max()) if graph.vertices else 0
        self._starts, self.degrees = xp.asarray(starts), xp.asarray(degrees)
        if mode == "device":
            self._targets = xp.asarray(targets)
        elif mode == "unified":
            self._targets, self._host_side = host_memory.managed(graph.edges, np.int32)
            self._original = runtime.to_host(targets)
            self.restore()
        else:
            self._targets = host_memory.mapped(host_memory.pinned(targets))
        self._cache = xp.empty(self.cached_pages * PAGE, np.int32)
        self._places = xp.empty(self.pages * paged, np.int32)
        macros = {"PAGE": PAGE, "PAGED": int(paged), "SCORED_EVERY": SCORED_EVERY}
        self.kernels = runtime.Kernels("clique/expand.cu", **macros)
        self.arguments = (
            self._starts,
            self.degrees,
            self._targets,
            self._cache,
            self._places,
            self.longest,
        )

    def restore(self) -> None:
        """Brings managed pages back to the host, by writing to them there."""
        if self.mode == "unified":
            runtime.current_stream().synchronize()
            self._host_side[:] = self._original

    def new_scores(self) -> Array:
        return runtime.arrays().zeros(len(self._places), np.uint64)

    def score(self, vertices: Array, scores: Array) -> None:
        """Adds how much the lists of these vertices have in each page."""
        if self.mode == "hybrid":
            blocks = blocks_for(blocks_for(len(vertices), SCORED_EVERY))
            self.kernels.launch(
                "score_pages", blocks, self._starts, vertices, len(vertices), scores
            )

    def forget_pages(self) -> None:
        """So that no run profits from the one before."""
        self._held = np.full(len(self._places), -1, np.int32)

    def cache_hottest(self, scores: Array) -> None:
        """Pages that are on the GPU already keep their places."""
        if self.mode != "hybrid":
            return
        hottest = np.argsort(~runtime.to_host(scores), kind="stable")[: self.cached_pages]
        before, self._held = self._held[hottest], np.full_like(self._held, -1)
        new = hottest[before < 0].astype(np.int32)
        self._held[hottest] = before
        self._held[new] = np.setdiff1d(np.arange(len(hottest)), before)
        xp, lists = runtime.arrays(), (self._targets, len(self._targets))
        self._places[:] = xp.asarray(self._held)
        self.kernels.launch(
            "copy_pages", len(new), *lists, xp.asarray(new), self._places, self._cache
        )


def _oriented(graph: Graph, on_host: bool) -> tuple[Array, Array, Array, Array]:
    """The out-lists' starts and targets, the degrees in that numbering, and each vertex's rank."""
    xp: Any = np if on_host else runtime.arrays()
    if on_host:
        from sparsemark.ops import orient_cpu

        starts, targets, rank = orient_cpu.orient(graph)
    else:
        lists = orient(graph)
        starts, targets, rank = lists.starts, lists.targets, lists.rank
    degrees = xp.empty(graph.vertices, np.int32)
    degrees[rank] = graph.degrees.astype(np.int32)
    return starts.astype(np.int32, copy=False), targets, degrees, rank
