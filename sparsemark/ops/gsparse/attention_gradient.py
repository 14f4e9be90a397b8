"""All three gradients of a GAT-like attention in one pass. See attention_gradient.cu."""

from dataclasses import replace

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops.gsparse import heuristic, lowering
from sparsemark.ops.gsparse.derivatives import derivative
from sparsemark.ops.gsparse.language import names_in
from sparsemark.ops.gsparse.pattern import Pattern
from sparsemark.ops.gsparse.stages import Stage
from sparsemark.ops.gsparse.tasks import tasks_of

MOST_SPAN = 4
GATHERED_FLOATS = 16
"""In flight, for each lane."""


def suits(stage: Stage) -> bool:
    """Whether the message is a source's row, and the score has a number from each end."""
    if stage.operator.score is None or [f.name[0] for f in stage.features] not in (
        ["u", "u", "v"],
        ["u", "v", "u"],
    ):
        return False
    message, *scores = stage.features
    return (
        stage.operator.message == message.name
        and message.name not in names_in(stage.operator.score)
        and all(one.precision == "fp32" and one.heads == stage.heads for one in stage.features)
        and all(one.columns == 1 for one in scores)
        and stage.columns <= 32 * MOST_SPAN * runtime.vector_of(stage.columns)
    )


def kernels_for(stage: Stage, block: int) -> runtime.Kernels:
    score, vector = stage.operator.score or 0.0, runtime.vector_of(stage.columns)
    ends = sorted(feature.name for feature in stage.features[1:])
    expressions = {
        "score": score,
        "by_source": derivative(score, ends[0]),
        "by_target": derivative(score, ends[1]),
    }
    functions = (lowering.function(name, one, ends) for name, one in expressions.items())
    lanes = _lanes(stage)
    span = blocks_for(stage.columns, lanes * vector)
    unroll = min(lanes, heuristic.power_of_two(GATHERED_FLOATS / (span * vector), 1, 8))
    return runtime.Kernels(
        "gsparse/attention_gradient.cu",
        "\n".join(['#include "gsparse/language.cuh"', *functions, ""]),
        BLOCK=block,
        HEADS=stage.heads,
        COLUMNS=stage.columns,
        VECTOR=vector,
        LANES=lanes,
        SPAN=span,
        UNROLL=unroll,
    )


def _lanes(stage: Stage) -> int:
    vectors = stage.columns // runtime.vector_of(stage.columns)
    return min(max(4, 1 << (vectors - 1).bit_length()), 32)


class AttentionGradient:
    def __init__(self, transposed: Pattern, stage: Stage) -> None:
        schedule = heuristic.for_teams(transposed, stage)
        self._tasks = tasks_of(transposed, replace(schedule, twins=1))
        self._stage, self._slicing, self._indices = stage, schedule.slicing, transposed.indices
        self._teams = schedule.block // _lanes(stage)
        self._kernels = kernels_for(stage, schedule.block)
        self._swapped = stage.features[1].name[0] == "v"

    def __call__(
        self,
        operands: list[Array],
        out: Array,
        levels: Array,
        upstream: Array,
        results: list[Array],
    ) -> None:
        """`results` are by operand. All arrays are contiguous, and aligned to 16 bytes."""
        xp, tasks, heads = runtime.arrays(), self._tasks, self._stage.heads
        order = (0, 2, 1) if self._swapped else (0, 1, 2)
        x, source_scores, target_scores = (operands[position] for position in order)
        by_x, by_source, by_target = (results[position] for position in order)
        targets, count = len(out), len(tasks.rows)
        notes = xp.empty((heads, targets, 4), np.float32)
        sums = xp.empty((heads, targets), np.float32)
        facts = (out, upstream, target_scores, levels, targets)
        self._kernels.launch(
            "note_targets", blocks_for(sums.size, self._teams), *facts, notes, sums
        )
        by_source.fill(0)
        if len(tasks.piece_rows):
            by_x[tasks.piece_rows[tasks.piece_starts[:-1]]] = 0
        work = (tasks.table, self._indices, tasks.piece_rows, count, self._slicing)
        arguments = (x, source_scores, upstream, notes, targets, by_x, by_source, sums)
        self._kernels.launch("pass_back", blocks_for(count, self._teams) * heads, *work, *arguments)
        by_target.reshape(targets, heads)[...] = sums.T
