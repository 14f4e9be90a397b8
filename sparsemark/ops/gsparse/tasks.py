"""Cuts a pattern into tasks (see task.cuh), orders them, and marks the indices that tiles hold."""

from dataclasses import dataclass

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops.gsparse.pattern import Pattern
from sparsemark.ops.gsparse.schedule import Schedule


@dataclass(frozen=True, eq=False)
class Tasks:
    table: Array
    """Two int64 for each task."""
    rows: Array
    """Each task's first row, unless they are packed."""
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
    key = (schedule.order, schedule.split, schedule.twins, schedule.form == "packed")
    if (tasks := pattern.tasks.get(key)) is None:
        tasks = pattern.tasks[key] = _cut(pattern, *key)
    return tasks


def _cut(pattern: Pattern, order: str, split: int, twins: int, packed: bool) -> Tasks:
    """`packed` makes runs of adjacent rows."""
    xp, indptr = runtime.arrays(), pattern.indptr
    launch = runtime.Kernels("gsparse/tasks.cu", OFFSET=runtime.c_type(indptr)).launch
    splitting = 0 < split < pattern.longest
    before, pieces, split_rows = xp.empty(splitting * (pattern.rows + 1), np.int64), 0, 0
    if splitting:
        launch("count_pieces", blocks_for(len(before)), indptr, pattern.rows, split, before)
        split_rows, pieces = divmod(int(xp.cumsum(before, out=before)[-1]), 1 << 32)
    piece_rows, piece_starts = xp.empty(pieces, np.int32), xp.zeros(split_rows + 1, np.int32)

    leaders = _leaders(pattern, twins, split) if twins > 1 and pattern.rows else None
    groups, window = pattern.rows if leaders is None else len(leaders), split - split // 8
    whole = blocks_for(pattern.rows + pattern.entries, window) if packed else groups
    count = pieces + whole - split_rows * (not packed)
    table, rows = xp.empty((count, 2), np.int64), xp.empty(count, np.int32)
    keys = xp.empty(count, np.int64)
    labels = pattern.clusters.labels if order == "locality" else None
    shared = (indptr, pattern.rows, before, pieces, *_optional(labels, rows), table, rows, keys)
    launch("write_pieces", blocks_for(pieces), *shared, piece_rows, piece_starts)
    if packed:
        launch("write_runs", blocks_for(whole), *shared, whole, window)
    else:
        launch("write_rows", blocks_for(whole), *shared, *_optional(leaders, rows), whole)
    if order != "natural":
        ranking = xp.argsort(keys)
        table, rows = table.take(ranking, 0), rows.take(ranking)
    return Tasks(table, rows, piece_rows, piece_starts)


def _optional(array: Array | None, unread: Array) -> tuple[Array, int]:
    """As a kernel takes it: an array, and whether to read it."""
    return (unread, 0) if array is None else (array, 1)


def _leaders(pattern: Pattern, twins: int, split: int) -> Array:
    """The first row of each group of up to `twins` rows with one pattern."""
    xp = runtime.arrays()
    rows = xp.arange(pattern.rows, dtype=np.int32)
    fresh = ~pattern.twins | (pattern.lengths > (split or pattern.longest))
    run_starts = rows[fresh][xp.cumsum(fresh) - 1]
    return rows[(rows - run_starts) % twins == 0]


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
