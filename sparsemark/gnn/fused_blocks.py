"""A block on kernels of its own: see kernels/sampling/blocks.cu."""

import math
from functools import cache
from typing import Any

import torch
from torch import Tensor

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.cuda.tensors import beside, view
from sparsemark.gnn.blocks import Block

DOT_LANES = 8


@cache
def _kernels(slots: int, heads: int, columns: int, apart: bool) -> runtime.Kernels:
    shape = {"SLOTS": slots, "HEADS": heads, "COLUMNS": columns, "APART": int(apart)}
    return runtime.Kernels(
        "sampling/blocks.cu", VECTOR=math.gcd(4, columns), DOT_LANES=DOT_LANES, **shape
    )


def sum_slots(
    slots: Any, weights: Any, x: Any, out: Any, apart: bool, name: str = "gather"
) -> None:
    """On device arrays, with the axes that `Block.summed` takes. `scatter` is its transpose."""
    (targets, count, heads), columns = weights.shape, x.shape[-1]
    threads = targets * heads * columns // math.gcd(4, columns)
    kernels = _kernels(count, heads, columns, apart)
    kernels.launch(name, blocks_for(threads), slots, weights, targets, x, out)


class _Summed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, slots: Tensor, weights: Tensor, x: Tensor, apart: bool) -> Tensor:
        weights, x = weights.contiguous(), x.contiguous()
        out = x.new_empty(len(slots), (1 + apart) * x[0].numel())
        with beside(x):
            sum_slots(view(slots), view(weights), view(x), view(out), apart)
        ctx.save_for_backward(slots, weights, x if ctx.needs_input_grad[1] else None)
        ctx.shape, ctx.apart = x.shape, apart
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> Any:
        (slots, weights, x), upstream = ctx.saved_tensors, upstream.contiguous()
        by_x, by_weights = upstream.new_zeros(ctx.shape), None
        with beside(upstream):
            sum_slots(view(slots), view(weights), view(by_x), view(upstream), ctx.apart, "scatter")
            if x is not None:
                by_weights, (_, heads, columns) = torch.empty_like(weights), x.shape
                arguments = (view(slots), len(slots), view(x), view(upstream), view(by_weights))
                blocks = blocks_for(DOT_LANES * weights.numel())
                _kernels(slots.shape[1], heads, columns, False).launch(
                    "weigh_slots", blocks, *arguments
                )
        return None, by_weights, by_x, None


class FusedBlock(Block):
    def summed(self, x: Tensor, weights: Tensor, apart: bool = False) -> Tensor:
        return _Summed.apply(self.slots, weights, x, apart)
