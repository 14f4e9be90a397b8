"""GAMMA's expansion (Hu, Zou and Özsu, ICDE 2023): all embeddings grow by one vertex a level.

A level is a list of batches (see expand.cu), which stay on the GPU while there is room and else go
to pinned host memory. A level that outgrows that too is finished in parts, one after another.
"""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sparsemark.cuda import budgets, host_memory, runtime
from sparsemark.cuda.runtime import BLOCK, blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops.cliques.placement import Placement
from sparsemark.ops.graph import Graph

COUNT, COUNT_EACH, WRITE = range(3)
LARGEST_BATCH = 1 << 25
LARGEST_LISTED_IDS = 1 << 24
MOST_HOST_BYTES = 2 << 30
"""For one level."""
WORKING_BYTES = 20
"""For each embedding of a batch that is being grown: its copy, its children's number, and slack."""
WORKING_SHARE = 0.8
"""Of the room, for the batches being grown. Small ones cost more than a trip to the host does."""


@dataclass(frozen=True)
class Batch:
    vertices: Array
    parents: Array
    """Places in the batch `before`; nothing for roots."""
    before: "Batch | None"
    size: int
    """Of each embedding."""

    @property
    def bytes(self) -> int:
        return int(self.vertices.nbytes + self.parents.nbytes) + 1024  # Each is rounded up.


@dataclass
class Level:
    """The embeddings of `size` vertices that wait to be grown, with `room` for them on the GPU."""

    size: int
    room: int
    scores: Array
    batches: list[Batch] = field(default_factory=list)
    device_bytes: int = 0
    host_bytes: int = 0


class Expansion:
    """With a `budget` in bytes the graph is on the host, and else on the GPU."""

    def __init__(self, graph: Graph, k: int, memory: str, budget: int | None = None) -> None:
        # No clique has more vertices than this, so a larger k needs no more levels.
        levels = min(k, math.isqrt(2 * graph.edges) + 2)
        self._k, self.placement = k, Placement(graph, memory, budget, levels)
        levels = min(levels, self.placement.longest + 2)
        room = self.placement.room - budgets.ROUNDING_BYTES - 2048 * levels
        self._batch = min(int(WORKING_SHARE * room) // (WORKING_BYTES * levels), LARGEST_BATCH)
        if self._batch < max(self.placement.longest, 1):
            raise MemoryError("the budget leaves no room for one vertex's embeddings")
        self._room = room - self._batch * WORKING_BYTES * levels
        self._blocks = 8 * runtime.device().multiprocessors

    def count(self) -> int:
        for _ in self._grown(listing=False):
            pass
        return self._embeddings.get(self._k, 0)

    def cliques(self) -> Iterator[Array]:
        """Batches on the host, with a row for each clique: the caller's vertices, ascending."""
        order = np.argsort(runtime.to_host(self.placement.rank)).astype(np.int32)
        step = blocks_for(LARGEST_LISTED_IDS, self._k)
        for batch in self._grown(listing=True):
            for first in range(0, len(batch.vertices), step):
                yield np.sort(order[_paths(batch, slice(first, first + step))], axis=1)

    def report(self) -> dict[str, Any]:
        """Of the latest run. The lists have an item for each level that it reached."""
        _, reads, cached = runtime.to_host(self._counts).tolist()
        shares = {"device": 1.0, "unified": None}
        return {
            "level_embeddings": list(self._embeddings.values()),
            "level_ms": list(self._times.values()),
            "gpu_read_share": shares.get(self.placement.mode, cached / max(reads, 1)),
            "cached_page_share": shares.get(
                self.placement.mode, self.placement.cached_pages / max(self.placement.pages, 1)
            ),
            "host_embedding_bytes": self._spilled,
        }

    def _grown(self, listing: bool) -> Iterator[Batch]:
        """Runs all levels. If `listing`, the last is written too, and its batches are yielded.

        Listing also drops the embeddings that have too few siblings to become a clique.
        """
        self._listing, self._spilled, self._since = listing, 0, time.perf_counter()
        self.placement.forget_pages()
        self._counts = runtime.arrays().zeros(3, np.uint64)
        self._embeddings: dict[int, int] = {}
        self._times: dict[int, float] = {}
        return self._gather(self._roots(), 1, self._room)

    def _roots(self) -> Iterator[Batch]:
        xp, degrees = runtime.arrays(), self.placement.degrees
        least = self._k - 1
        if self.placement.longest < least:  # A clique's last vertex has all others in its list.
            return
        for first in range(0, len(degrees), self._batch):
            vertices = xp.flatnonzero(degrees[first : first + self._batch] >= least).astype(
                np.int32
            )
            vertices += first
            yield Batch(vertices, vertices[:0], None, 1)

    def _gather(
        self, batches: Iterator[Batch], size: int, room: int, parent: Level | None = None
    ) -> Iterator[Batch]:
        """Takes the batches of one level as they are made, and grows them when all are in."""
        level = Level(size, room, self.placement.new_scores())
        for batch in batches:
            self._note(size, len(batch.vertices))
            if size == self._k:
                yield batch
            elif len(batch.vertices):
                self._keep(batch, level)
            del batch
            if level.host_bytes > MOST_HOST_BYTES:
                yield from self._grow(level)
                level = Level(size, room, self.placement.new_scores())
                if parent:
                    self.placement.cache_hottest(parent.scores)
        self._note(size, 0)
        yield from self._grow(level)

    def _keep(self, batch: Batch, level: Level) -> None:
        self.placement.score(batch.vertices, level.scores)
        later_levels = self._listing or level.size < self._k - 1
        if level.device_bytes + batch.bytes <= level.room // (1 + later_levels):
            level.device_bytes += batch.bytes
        else:
            level.host_bytes += batch.bytes
            self._spilled += batch.bytes
            batch = _moved(batch, host_memory.pinned)
        level.batches.append(batch)

    def _grow(self, level: Level) -> Iterator[Batch]:
        if not level.batches:
            return
        self.placement.cache_hottest(level.scores)
        if level.size + 1 < self._k or self._listing:
            children = (child for batch in level.batches for child in self._children(batch))
            yield from self._gather(
                children, level.size + 1, level.room - level.device_bytes, level
            )
            return
        self._counts[:1].fill(0)
        for batch in level.batches:
            self._launch(_on_device(batch), 0, len(batch.vertices), COUNT)
        self._note(self._k, int(self._counts[0]))

    def _children(self, kept: Batch) -> Iterator[Batch]:
        xp, batch, count = runtime.arrays(), _on_device(kept), len(kept.vertices)
        ends = xp.empty(count, np.int64)
        self._launch(batch, 0, count, COUNT_EACH, ends)
        xp.cumsum(ends, out=ends)
        first = done = 0
        while first < count:
            end = int(xp.searchsorted(ends, xp.asarray([done + self._batch]), side="right")[0])
            size = int(ends[end - 1]) - done
            child = Batch(xp.empty(size, np.int32), xp.empty(size, np.int32), kept, kept.size + 1)
            self._launch(batch, first, end, WRITE, ends, done, child)
            first, done = end, done + size
            yield child
            del child

    def _launch(
        self,
        batch: Batch,
        first: int,
        end: int,
        which: int,
        ends: Array | None = None,
        first_child: int = 0,
        child: Batch | None = None,
    ) -> None:
        siblings = self._k - batch.size if self._listing else 1
        child = child or batch  # Then it goes unwritten, as `ends` does.
        ends = self._counts[:0].view(np.int64) if ends is None else ends
        self.placement.kernels.launch(
            "grow",
            min(blocks_for(end - first, BLOCK // 32), self._blocks),
            *(*self.placement.arguments, self._k - 1, siblings, self._counts),
            *(int(batch.before is None), batch.vertices, batch.parents, first, end),
            *(which, ends, first_child, child.vertices, child.parents),
        )

    def _note(self, size: int, embeddings: int) -> None:
        """Gives the level the time since the last note."""
        runtime.current_stream().synchronize()
        since, self._since = self._since, time.perf_counter()
        self._times[size] = self._times.get(size, 0) + 1e3 * (self._since - since)
        self._embeddings[size] = self._embeddings.get(size, 0) + embeddings


def _moved(batch: Batch, copy: Callable[[Array], Array]) -> Batch:
    return replace(batch, vertices=copy(batch.vertices), parents=copy(batch.parents))


def _on_device(batch: Batch) -> Batch:
    return _moved(batch, runtime.arrays().asarray)


def _paths(batch: Batch, part: slice) -> Array:
    """The vertices of some embeddings, from the last up the prefix tree to the root."""
    columns, places = [], np.arange(*part.indices(len(batch.vertices)))
    level: Batch | None = batch
    while level:
        span = slice(places[0], places[-1] + 1)  # Parents ascend.
        columns.append(runtime.to_host(level.vertices[span])[places - span.start])
        if level.before:
            places = runtime.to_host(level.parents[span])[places - span.start]
        level = level.before
    return np.stack(columns, axis=1)
