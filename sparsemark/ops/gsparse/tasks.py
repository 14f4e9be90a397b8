"""Cuts a pattern into tasks (see task.cuh), orders them, and marks the indices that tiles hold."""

from dataclasses import dataclass

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops.gsparse.pattern import Pattern
from sparsemark.ops.gsparse.schedule import Schedule

MOST_PIECES_LOG2 = 12
"""Beyond so many pieces of one row, merging them would take longer than summing them."""


@dataclass(frozen=True, eq=False)
class Tasks:
    table: Array
    """Two int64 for each task."""
    rows: Array
    """Each task's first row."""
    piece_rows: Array
    piece_starts: Array
    """Each split row's first piece, and then the number of pieces."""


@dataclass(frozen=True, eq=False)
class Marks:
    indices: Array
    tile_starts: Array
    tile_sources: Array


def tasks_of(pattern: Pattern, schedule: Schedule) -> Tasks:
    """Those of another plan of the pattern, if one has the same."""
    key = (schedule.order, schedule.split, schedule.twins)
    if (tasks := pattern.tasks.get(key)) is None:
        tasks = pattern.tasks[key] = cut(pattern, *key)
    return tasks


def cut(pattern: Pattern, order: str, split: int, twins: int) -> Tasks:
    """A long row gets a power of two of equal pieces, so that pieces of unlike rows line up."""
    xp = runtime.arrays()
    rows, counts = _leaders(pattern, twins, split)
    lengths, firsts = pattern.lengths[rows], pattern.indptr[rows].astype(np.int64)
    targets, stretch = rows, xp.zeros(len(rows), np.int32)
    piece_rows, piece_starts = xp.empty(0, np.int32), xp.zeros(1, np.int32)

    if split and pattern.longest > split:
        whole = lengths <= split
        long_rows = rows[~whole]
        halvings = xp.ceil(xp.log2(pattern.lengths[long_rows] / split)).astype(np.int32)
        halvings = xp.minimum(halvings, MOST_PIECES_LOG2)
        piece_starts = xp.concatenate([piece_starts, xp.cumsum(1 << halvings, dtype=np.int32)])
        pieces = xp.arange(int(piece_starts[-1]), dtype=np.int32)
        owners = xp.searchsorted(piece_starts[1:], pieces, side="right")
        piece_rows, numbers, halvings = (
            long_rows[owners],
            pieces - piece_starts[owners],
            halvings[owners],
        )
        full = pattern.lengths[piece_rows].astype(np.int64)
        begins, ends = full * numbers >> halvings, full * (numbers + 1) >> halvings

        def joined(of_pieces: Array, of_rows: Array) -> Array:
            return xp.concatenate([of_pieces.astype(of_rows.dtype), of_rows[whole]])

        firsts, lengths = (
            joined(pattern.indptr[piece_rows] + begins, firsts),
            joined(ends - begins, lengths),
        )
        counts, targets = joined(xp.ones_like(pieces), counts), joined(~pieces, targets)
        rows, stretch = joined(piece_rows, rows), joined((1 << halvings) + numbers, stretch)

    table = xp.empty((len(rows), 2), np.int64)
    table[:, 0] = firsts << 3 | counts
    table[:, 1] = lengths.astype(np.int64) << 32 | targets.view(np.uint32)
    if order != "natural":
        # By cluster, then by the stretch of the columns that a piece covers, then longest first.
        keys = -(stretch.astype(np.int64) << 16 | xp.minimum(lengths, 0xFFFF))
        if order == "locality" and pattern.clusters.labels is not None:
            keys += pattern.clusters.labels[rows].astype(np.int64) << 32
        ranking = xp.argsort(keys)
        table, rows = table[ranking], rows[ranking]
    return Tasks(table, rows, piece_rows, piece_starts)


def _leaders(pattern: Pattern, twins: int, split: int) -> tuple[Array, Array]:
    """The first row of each group of up to `twins` rows with one pattern, and its size."""
    xp = runtime.arrays()
    rows = xp.arange(pattern.rows, dtype=np.int32)
    if twins == 1 or not pattern.rows:
        return rows, xp.ones(pattern.rows, np.int8)
    fresh = ~pattern.twins | (pattern.lengths > (split or pattern.longest))
    run_starts = rows[fresh][xp.cumsum(fresh) - 1]
    leaders = rows[(rows - run_starts) % twins == 0]
    return leaders, xp.diff(leaders, append=pattern.rows).astype(np.int8)


def mark(pattern: Pattern, tasks: Tasks, panel: int, tile_rows: int) -> Marks:
    """Each panel's tile gets the `tile_rows` most used columns of its cluster."""
    xp, count = runtime.arrays(), len(tasks.rows)
    sources, source_labels = pattern.column_order
    positions = xp.empty(pattern.cols, np.int32)
    positions[sources] = xp.arange(pattern.cols, dtype=np.int32)

    middles = tasks.rows[xp.minimum(xp.arange(0, count, panel) + panel // 2, count - 1)]
    labels = (
        source_labels[positions[middles]]
        if pattern.rows == pattern.cols
        else xp.zeros_like(middles)
    )
    starts = xp.minimum(xp.searchsorted(source_labels, labels), pattern.cols - tile_rows).astype(
        np.int32
    )

    marked = xp.empty(pattern.entries, np.int32)
    work = (tasks.table, count, panel, pattern.indices, positions)
    arguments = (*work, starts, tile_rows, marked)
    pattern.kernels.launch("mark_indices", blocks_for(8 * count), *arguments)
    return Marks(marked, starts, sources)
