"""A stage with its schedule on one pattern: planned once, launched any number of times."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops.gsparse import lowering
from sparsemark.ops.gsparse.lowering import Layout
from sparsemark.ops.gsparse.pattern import Pattern
from sparsemark.ops.gsparse.schedule import Schedule
from sparsemark.ops.gsparse.stages import ITEM_BYTES, Stage
from sparsemark.ops.gsparse.tasks import Marks, Tasks, mark, tasks_of


def tile_rows(pattern: Pattern, stage: Stage, schedule: Schedule) -> int:
    if stage.gathered is None:
        return 0
    row_bytes = schedule.slice * ITEM_BYTES[stage.features[stage.gathered].precision]
    return min(
        min(schedule.tile_kib << 10, runtime.device().shared_bytes) // row_bytes, pattern.cols
    )


def kernels_for(
    pattern: Pattern, stage: Stage, schedule: Schedule, aligned: tuple[bool, ...] | None = None
) -> runtime.Kernels:
    """`aligned` is as in `Layout`; by default everything is."""
    rows = tile_rows(pattern, stage, schedule)
    aligned = aligned or (True,) * (len(stage.features) + 1)
    layout = Layout(runtime.c_type(pattern.indptr), aligned, rows)
    shared = rows * schedule.slice * ITEM_BYTES[stage.features[stage.gathered or 0].precision]
    file = lowering.template_of(stage, schedule)[0]
    prelude = lowering.prelude(stage, schedule, layout)
    return runtime.Kernels(file, prelude, BLOCK=schedule.block, SHARED_BYTES=shared)


def _work_of(pattern: Pattern, stage: Stage, schedule: Schedule, tasks: Tasks) -> tuple:
    """The main kernel's arguments before its operands."""
    count, unread = len(tasks.rows), tasks.piece_rows
    if schedule.form == "packed":
        return tasks.table, pattern.indices, pattern.indptr, count
    marks = Marks(pattern.indices, unread, unread)
    if schedule.tile_kib and pattern.entries:
        marks = mark(pattern, tasks, schedule.panel, tile_rows(pattern, stage, schedule))
    tiles = (marks.tile_starts, marks.tile_sources)
    return tasks.table, marks.indices, tasks.piece_rows, *tiles, count, schedule.slicing


class Execution(ABC):
    def __init__(self, pattern: Pattern, stage: Stage, schedule: Schedule) -> None:
        self.pattern, self.stage, self.schedule = pattern, stage, schedule
        self._kernels: dict[tuple[bool, ...], runtime.Kernels] = {}
        self._main = lowering.template_of(stage, schedule)[1]

    def __call__(self, operands: Sequence[Array], out: Array, notes: Array | None = None) -> None:
        """All arrays are contiguous, and the operands are in the order of the stage's features.

        `notes` is for the winning edges or the levels, if the operator gives either.
        """
        if not self.pattern.entries:
            out.fill(0)
            if notes is not None:
                notes.fill(-1)
            return
        operands = self._staged(list(operands))
        vector = self.schedule.vector
        aligned = tuple(runtime.address(a) % (vector * a.itemsize) == 0 for a in (*operands, out))
        if aligned not in self._kernels:
            self._kernels[aligned] = kernels_for(self.pattern, self.stage, self.schedule, aligned)
        self._launch(self._kernels[aligned], operands, out, notes)

    @abstractmethod
    def _launch(
        self, kernels: runtime.Kernels, operands: list[Array], out: Array, notes: Array | None
    ) -> None: ...

    def _staged(self, operands: list[Array]) -> list[Array]:
        """Copies the gathered operand if the schedule needs its rows aligned and they are not."""
        position, schedule = self.stage.gathered, self.schedule
        if position is None:
            return operands
        given = operands[position]
        astray = schedule.tile_kib and runtime.address(given) % 16
        if schedule.pad or astray:
            stride = lowering.stride_of(self.stage, schedule, position)
            operands[position] = runtime.arrays().empty((len(given), stride), given.dtype)
            operands[position][:, : self.stage.width] = given.reshape(len(given), -1)
        return operands


class _ByTasks(Execution):
    def __init__(self, pattern: Pattern, stage: Stage, schedule: Schedule) -> None:
        super().__init__(pattern, stage, schedule)
        self._tasks = tasks = tasks_of(pattern, schedule)  # Held, so that other plans share them.
        self._work = _work_of(pattern, stage, schedule, tasks)
        slices = stage.heads if stage.dot else blocks_for(stage.width, schedule.slice)
        self._blocks = blocks_for(len(tasks.rows), schedule.panel) * slices

        vectors, split_rows = blocks_for(stage.width, schedule.vector), len(tasks.piece_starts) - 1
        size = len(tasks.piece_rows) * vectors * lowering.partial_bytes(stage, schedule)
        self._partial_bytes = size + -size % 16
        self._pieces = (pattern.indptr, tasks.piece_rows, tasks.piece_starts, split_rows)
        threads = split_rows * vectors * lowering.merge_ways(stage, schedule)
        self._merge_blocks = blocks_for(threads, schedule.block)

    def _launch(
        self, kernels: runtime.Kernels, operands: list[Array], out: Array, notes: Array | None
    ) -> None:
        xp = runtime.arrays()
        main: tuple = (self._main, self._blocks, *self._work, *operands, out)
        if self.stage.dot:
            passes = blocks_for(self.stage.columns, self.schedule.slice)
            carry = out if out.itemsize == 4 else xp.empty(out.size * (passes > 1), np.float32)
            for number in range(passes):
                kernels.launch(*main, carry, number)
        elif self.stage.operator.reducer is None:
            kernels.launch(*main)
        else:
            notes = self.pattern.indptr if notes is None else notes  # Then it goes unwritten.
            partials = xp.empty(self._partial_bytes, np.uint8)
            kernels.launch(*main, notes, partials)
            kernels.launch("merge_pieces", self._merge_blocks, *self._pieces, partials, out, notes)


class _AllPairs(Execution):
    def _launch(
        self, kernels: runtime.Kernels, operands: list[Array], out: Array, notes: Array | None
    ) -> None:
        pattern, side = self.pattern, lowering.DENSE_SIDE
        down, across = blocks_for(pattern.rows, side), blocks_for(pattern.cols, side)
        cells = runtime.arrays().empty((down * side, across * side), np.float32)
        kernels.launch(self._main, down * across, pattern.rows, pattern.cols, *operands, cells)
        entries = (pattern.indptr, pattern.indices, pattern.rows, across * side, pattern.entries)
        blocks = blocks_for(pattern.entries, lowering.DENSE_PICKED)
        kernels.launch("pick_entries", blocks, *entries, cells, out)


def execution_of(pattern: Pattern, stage: Stage, schedule: Schedule) -> Execution:
    schedule = schedule.fitted(stage)
    return (_AllPairs if schedule.form == "dense" else _ByTasks)(pattern, stage, schedule)
