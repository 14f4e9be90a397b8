"""A block on kernels of its own: see kernels/gnn/blocks.cu."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for, vector_of
from sparsemark.cuda.tensors import beside, view
from sparsemark.gnn import dense, fused_dense
from sparsemark.gnn.blocks import Block
from sparsemark.gnn.fused_dense import write_and_sum

DOT_LANES = 8
READERS = 8


class Rectified(NamedTuple):
    """A layer's output, whose one reader takes its gradient back through the ReLU and the bias."""

    x: Tensor
    bias: Tensor | None


_joined_for_a_reader = dense.joined_with(dense.Relu(lambda _: None, lambda *_: None))


@cache
def _kernels(slots: int, heads: int, columns: int, apart: bool) -> tuple[runtime.Kernels, int]:
    """With the vectors of a row."""
    width, vector = heads * columns, vector_of(columns)
    shape = {"SLOTS": slots, "WIDTH": width, "COLUMNS": columns, "APART": int(apart)}
    how = {"VECTOR": vector, "DOT_LANES": DOT_LANES, "READERS": READERS}
    return runtime.Kernels("gnn/blocks.cu", **shape, **how), width // vector


def sum_slots(slots: Any, weights: Any, x: Any, out: Any, apart: bool) -> None:
    """`Block.summed` on device arrays. The last axis of `x` has one head's columns."""
    kernels, vectors = _kernels(*weights.shape[1:], x.shape[-1], apart)
    kernels.launch("gather", blocks_for(len(slots) * vectors), slots, weights, len(slots), x, out)


class _Summed(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        slots: Tensor,
        weights: Tensor,
        x: Tensor,
        apart: bool,
        rectified: bool,
        bias: Tensor | None,
    ) -> Tensor:
        weights, x = weights.contiguous(), x.contiguous()
        out = x.new_empty(len(slots), (1 + apart) * x[0].numel())
        with beside(x):
            sum_slots(view(slots), view(weights), view(x), view(out), apart)
        ctx.save_for_backward(slots, weights, x)
        ctx.apart, ctx.rectified = apart, rectified
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> Any:
        (slots, weights, x), upstream = ctx.saved_tensors, upstream.contiguous()
        kernels, vectors = _kernels(*weights.shape[1:], x.shape[-1], ctx.apart)
        by_x, by_weights = torch.empty_like(x), None
        counts, readers = slots.new_zeros(len(x)), slots.new_empty(len(x), READERS)
        spilled = torch.empty_like(slots, dtype=torch.bool)
        with beside(upstream):
            block, given = (view(slots), view(weights), len(slots)), view(upstream)
            lists, blocks = (view(counts), view(readers)), blocks_for(slots.numel())
            kernels.launch("list_readers", blocks, *block, *lists, view(spilled), view(by_x))
            blocks = blocks_for(len(slots) * vectors)
            kernels.launch("spill", blocks, *block, view(spilled), given, view(by_x))
            arguments: tuple = (*lists, view(weights), given, int(ctx.rectified), view(x))
            by_bias = write_and_sum(kernels, "collect", by_x, vectors, *arguments)
            if ctx.needs_input_grad[1]:
                by_weights = torch.empty_like(weights)
                arguments = (view(slots), len(slots), view(x), given, view(by_weights))
                kernels.launch("weigh_slots", blocks_for(DOT_LANES * weights.numel()), *arguments)
        return None, by_weights, by_x, None, None, by_bias if ctx.needs_input_grad[5] else None


class FusedBlock(Block):
    """The blocks of a network's layers must all be of this kind."""

    finished = staticmethod(fused_dense.finished)

    @staticmethod
    def joined(parts: Sequence[Tensor], weight: Tensor, bias: Tensor | None, relu: bool) -> Any:
        out = _joined_for_a_reader(parts, weight, bias, relu)
        return Rectified(out, bias) if relu else out

    def summed(self, x: Tensor | Rectified, weights: Tensor, apart: bool = False) -> Tensor:
        rows, bias, rectified = (*x, True) if isinstance(x, Rectified) else (x, None, False)
        by_head = rows.unflatten(1, (weights.shape[2], -1))
        return _Summed.apply(self.slots, weights, by_head, apart, rectified, bias)
