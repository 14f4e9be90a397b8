"""The operators as PyTorch functions. Each stage is one, whose backward pass is more stages."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparsemark.cuda import runtime
from sparsemark.cuda.tensors import beside
from sparsemark.ops import arrays
from sparsemark.ops.gsparse import attention_gradient, gradients
from sparsemark.ops.gsparse.execution import Execution, execution_of
from sparsemark.ops.gsparse.matrix import Matrix
from sparsemark.ops.gsparse.program import Program, schedule_for
from sparsemark.ops.gsparse.stages import Feature, Stage

TYPES = {precision: getattr(torch, name) for name, precision in arrays.PRECISIONS.items()}


def recorded(matrix: Matrix, program: Program, operands: Mapping[str, Any]) -> Any:
    """What the program returns, with gradients for its operands."""
    program.checked(operands)
    given = {name: _aligned(_as_tensor(value)) for name, value in operands.items()}
    for execution in program.executions:
        stage = execution.stage
        own = (given[f.name].view(-1, f.heads, f.columns) for f in stage.features)
        given[stage.result.name], notes = _Stage.apply(matrix, execution, *own)
    out = given[stage.result.name].view(program.shape)
    return (out, notes.view(program.shape)) if stage.operator.with_edges else out


def _as_tensor(value: Any) -> Tensor:
    return value if arrays.is_tensor(value) else torch.from_dlpack(value)


def _aligned(tensor: Tensor) -> Tensor:
    tensor = tensor.contiguous()
    return tensor.clone() if tensor.data_ptr() % 16 else tensor


def _view(tensor: Tensor) -> Any:
    return arrays.on_device("an operand", tensor)


def _planned[T](matrix: Matrix, key: object, plan: Callable[[], T]) -> T:
    if key not in matrix.backward_plans:
        matrix.backward_plans[key] = plan()
        runtime.current_stream().synchronize()  # It may be used on another stream next.
    return matrix.backward_plans[key]


def _room(model: Tensor, count: int, feature: Feature) -> Tensor:
    return model.new_empty((count, feature.heads, feature.columns), dtype=TYPES[feature.precision])


def _noting(execution: Execution) -> Execution:
    """The same, but it also gives what the backward pass needs of each row."""
    operator = execution.stage.operator
    softmax = operator.reducer == "softmax"
    operator = replace(operator, with_levels=softmax, with_edges=not softmax)
    stage = replace(execution.stage, operator=operator)
    return execution_of(execution.pattern, stage, execution.schedule)


class _Stage(torch.autograd.Function):
    """All its tensors have the axes count, heads and columns."""

    @staticmethod
    def forward(ctx: Any, matrix: Matrix, execution: Execution, *operands: Tensor) -> Any:
        stage, pattern, model = execution.stage, matrix.pattern, operands[0]
        reducer = stage.operator.reducer
        out, notes = _room(model, pattern.count_of("v" if reducer else "e"), stage.result), None
        if reducer == "softmax":
            notes = model.new_empty((len(out), stage.heads), dtype=torch.float32)
        elif reducer in ("max", "min"):
            notes = arrays.empty_like(model, out.shape, pattern.indptr.itemsize)
        with beside(model):
            pattern.note_stream()
            if notes is not None:
                ctx.mark_non_differentiable(notes)
                execution = _planned(matrix, execution, lambda: _noting(execution))
            execution(
                list(map(_view, operands)), _view(out), None if notes is None else _view(notes)
            )

        ctx.matrix, ctx.stage = matrix, stage
        ctx.positions = [i for i in range(len(operands)) if ctx.needs_input_grad[2 + i]]
        names = [feature.name for feature in stage.features]
        kept = dict(zip(names, operands, strict=True))
        kept |= {gradients.RESULT: out, gradients.LEVEL: notes, gradients.WINNER: notes}
        if attention_gradient.suits(stage):
            needed = {*names, gradients.RESULT, gradients.LEVEL}
        else:
            needed = {n for i in ctx.positions for n in gradients.gradient(stage, i).operands}
        ctx.names = [name for name in kept if name in needed]
        ctx.save_for_backward(*(kept[name] for name in ctx.names))
        ctx.set_materialize_grads(False)
        return out, notes

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, upstream: Tensor | None, _: None) -> Any:
        matrix, stage = ctx.matrix, ctx.stage
        found: list[Tensor | None] = [None] * len(stage.features)
        if upstream is None:
            return None, None, *found
        saved, upstream = dict(zip(ctx.names, ctx.saved_tensors, strict=True)), _aligned(upstream)
        with beside(upstream):
            matrix.pattern.note_stream()
            if attention_gradient.suits(stage) and matrix.entries:
                return None, None, *_of_attention(matrix, stage, saved, upstream)
            saved = _completed(matrix, stage, saved, upstream)
            for position in ctx.positions:
                found[position] = _gradient(matrix, stage, position, saved, upstream)
        return None, None, *found


def _of_attention(
    matrix: Matrix, stage: Stage, saved: dict[str, Tensor], upstream: Tensor
) -> list[Tensor]:
    pattern = matrix.pattern.transposed
    run = _planned(matrix, stage, lambda: attention_gradient.AttentionGradient(pattern, stage))
    operands = [saved[feature.name] for feature in stage.features]
    results = [torch.empty_like(operand) for operand in operands]
    out, levels = _view(saved[gradients.RESULT]), _view(saved[gradients.LEVEL])
    run(list(map(_view, operands)), out, levels, _view(upstream), list(map(_view, results)))
    return results


def _completed(
    matrix: Matrix, stage: Stage, saved: dict[str, Tensor], upstream: Tensor
) -> dict[str, Any]:
    """As device arrays, with all that a gradient's stage may read."""
    if stage.operator.reducer == "mean":
        lengths = torch.from_dlpack(matrix.pattern.lengths).clamp(min=1).view(-1, 1, 1)
        upstream = (upstream / lengths.float()).to(upstream.dtype)
    given = {name: _view(tensor) for name, tensor in saved.items()}
    if gradients.WINNER in given:
        numbers = runtime.arrays().arange(matrix.entries, dtype=matrix.pattern.indptr.dtype)
        for name, bits in ((gradients.WINNER, given[gradients.WINNER]), (gradients.ENTRY, numbers)):
            given[name] = bits.astype(np.int32, copy=False).view(np.float32)
    return given | {gradients.upstream_of(stage): _view(upstream)}


def _gradient(
    matrix: Matrix, stage: Stage, position: int, given: dict[str, Any], model: Tensor
) -> Tensor:
    feature, gradient = stage.features[position], gradients.gradient(stage, position)
    pattern, back = (
        matrix.pattern.transposed if gradient.transposed else matrix.pattern,
        gradient.stage,
    )
    run = _planned(
        matrix,
        (back, gradient.transposed),
        lambda: execution_of(pattern, back, schedule_for(pattern, back, "auto")),
    )
    operands = [
        given[name][matrix.pattern.transposed_order]
        if gradient.transposed and name[0] == "e"
        else given[name]
        for name in gradient.operands
    ]
    out = _room(model, matrix.pattern.count_of(feature.name), back.result)
    run(operands, _view(out))
    return out.sum_to_size(len(out), feature.heads, feature.columns).to(TYPES[feature.precision])
