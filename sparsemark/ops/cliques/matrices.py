"""The bit matrices of a graph's out-neighbourhoods (see matrix.cuh), a piece at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from sparsemark.cuda import host_memory, runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops import wedges
from sparsemark.ops.graph import Graph
from sparsemark.ops.orient import orient

SLAB_WORDS = 4
ENOUGH_BYTES = 32 << 20
"""Pieces of this size keep the GPU busy."""
STREAM_BYTES_AN_EDGE = 32
STREAM_BYTES_A_VERTEX = 128
"""At least what a graph, its orientation and the plan for streaming take at once."""


@dataclass(frozen=True)
class Piece:
    arguments: tuple
    """PIECE_PARAMETERS."""
    words: Array
    rows: int


class Matrices:
    """With a `budget` in bytes the graph is on the host, and else on the GPU.

    A graph too large for half the budget is oriented on the host, and built from its lists alone.
    Those of its arrays that would leave too little room for pieces stay there.
    """

    def __init__(self, graph: Graph, budget: int | None) -> None:
        xp = runtime.arrays()
        self.bytes = STREAM_BYTES_AN_EDGE * graph.edges + STREAM_BYTES_A_VERTEX * graph.vertices
        if budget is None or 2 * self.bytes <= budget:
            on_gpu = Graph(xp.asarray(graph.indptr), xp.asarray(graph.indices))
            lists = orient(on_gpu, wedges.CHUNK, in_lists=True)
            self._stream = wedges.plan_stream(lists, graph.edges, 0, None)
            self._kernels = runtime.Kernels("clique/build_stream.cu", CHUNK=wedges.CHUNK)
            self._lay_out(lists.places[:, 1].astype(np.int64), xp)
            self._starts = (self._row_starts, self._word_starts)
        else:
            from sparsemark.ops import orient_cpu

            starts, targets, _ = orient_cpu.orient(graph)
            self._stream, self._kernels = (), runtime.Kernels("clique/build_search.cu")
            self._lay_out(np.diff(starts), np)
            for_pieces = max(budget // 4, min(budget // 2, ENOUGH_BYTES + 4 * self.least_bytes()))
            placed, self.bytes = [], 0
            for array in (self._row_starts, targets, self._word_starts):  # The most read first.
                fits = self.bytes + array.nbytes <= budget - for_pieces
                self.bytes += array.nbytes * fits
                placed.append(
                    xp.asarray(array) if fits else host_memory.mapped(host_memory.pinned(array))
                )
            self._starts, self._targets = (placed[0], placed[2]), placed[1]

    def _lay_out(self, sizes: Array, xp: Any) -> None:
        self._xp, self.largest = xp, int(sizes.max()) if len(sizes) else 0
        self._row_starts = xp.zeros(len(sizes) + 1, np.int32)
        self._word_starts = xp.zeros(len(sizes) + 1, np.int64)
        xp.cumsum(sizes, dtype=np.int32, out=self._row_starts[1:])
        xp.cumsum(_words(sizes, xp), out=self._word_starts[1:])

    def least_bytes(self) -> int:
        """Of a piece: the largest matrix, and a task for each of its rows."""
        return 16 * (int(_words(np.int64(self.largest), np)) + self.largest)

    def cut(self, room: int) -> int:
        """Allocates for pieces of up to `room` bytes with their tasks. Returns their most rows."""
        costs, cuts = self._word_starts + self._row_starts, [0]
        while cuts[-1] < len(costs) - 1:
            limit = costs[cuts[-1] : cuts[-1] + 1] + room // 16
            cuts.append(int(self._xp.searchsorted(costs, limit, side="right")[0]) - 1)
        places = self._xp.asarray(cuts)
        rows, words = (runtime.to_host(s[places]) for s in (self._row_starts, self._word_starts))
        self._words = runtime.arrays().empty(np.diff(words).max(initial=0), np.uint64)
        self._pieces = []
        for i, (first, end) in enumerate(pairwise(cuts)):
            own = self._words[: words[i + 1] - words[i]]
            arguments = (*self._starts, own, first, end, int(words[i]))
            self._pieces.append(Piece(arguments, own, int(rows[i + 1] - rows[i])))
        return int(np.diff(rows).max(initial=0))

    def __len__(self) -> int:
        return len(self._pieces)

    def __iter__(self) -> Iterator[Piece]:
        """Builds each piece in the place of the one before."""
        for piece in self._pieces:
            piece.words.fill(0)
            if self._stream:
                blocks, *work = self._stream
                self._kernels.launch("build_by_streaming", blocks, *piece.arguments, *work)
            else:
                self._kernels.launch(
                    "build_by_searching", blocks_for(piece.rows), *piece.arguments, self._targets
                )
            yield piece


def _words(sizes: Array, xp: Any) -> Array:
    widths = (sizes + 63) // 64
    return sizes * xp.where(widths > SLAB_WORDS, widths + -widths % SLAB_WORDS, widths)
