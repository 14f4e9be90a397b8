"""The layers' dense products, with fewer passes over the activations than autograd would make."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad


class Relu(NamedTuple):
    keep: Callable[[Tensor], Tensor | None]
    """What `back` needs of the output."""
    back: Callable[[Tensor, Any], Tensor | None]
    """Takes a gradient back through it, in place, and returns the sum of its rows."""


def _through_relu(gradient: Tensor, out: Tensor) -> Tensor:
    return torch.ops.aten.threshold_backward(gradient, out, 0, grad_input=gradient).sum(0)


class _Joined(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, weight: Tensor, bias: Tensor, relu: Relu | None, *parts: Tensor
    ) -> Tensor:
        first, *others = zip(parts, weight.T.split([p.shape[1] for p in parts]), strict=True)
        fused = relu and not others
        out = (torch._addmm_activation if fused else torch.addmm)(bias, *first)
        for pair in others:
            out.addmm_(*pair)
        if relu and not fused:
            out.relu_()
        ctx.relu = relu
        ctx.save_for_backward(weight, relu.keep(out) if relu else None, *parts)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> Any:
        (weight, kept, *parts), upstream = ctx.saved_tensors, upstream.contiguous()
        by_bias = ctx.relu.back(upstream, kept) if ctx.relu else upstream.sum(0)
        weights = weight.split([part.shape[1] for part in parts], 1)
        wanted = zip(weights, ctx.needs_input_grad[3:], strict=True)
        by_weight = torch.cat([upstream.T @ part for part in parts], 1)
        by_parts = (upstream @ own if needed else None for own, needed in wanted)
        return by_weight, by_bias, None, *by_parts


def joined_with(how: Relu) -> Callable[..., Tensor]:
    def joined(parts: Sequence[Tensor], weight: Tensor, bias: Tensor | None, relu: bool) -> Tensor:
        """The linear map of the parts side by side.

        With `relu` it overwrites its result's gradient, so that must be a tensor of its own.
        """
        bias = weight.new_zeros(len(weight)) if bias is None else bias
        return _Joined.apply(weight, bias, how if relu else None, *parts)

    return joined


joined = joined_with(Relu(lambda out: out, _through_relu))


def finished(x: Tensor, bias: Tensor | None, relu: bool) -> Tensor:
    out = x.clone(memory_format=torch.contiguous_format) if bias is None else x + bias
    return out.relu_() if relu else out


class _Forked(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(x, first, second)
        return x @ first.T, x @ second.T

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, of_first: Tensor, of_second: Tensor) -> Any:
        x, first, second = ctx.saved_tensors
        by_x = (of_first @ first).addmm_(of_second, second) if ctx.needs_input_grad[0] else None
        return by_x, of_first.T @ x, of_second.T @ x


def forked(x: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Two linear maps of one input."""
    return _Forked.apply(x, first, second)


def padded(weight: Tensor) -> Tensor:
    """With rows of zeros, if its outputs could not be gathered as vectors."""
    rows = weight.shape[-2]
    return pad(weight, (0, 0, 0, -rows % 8)) if rows % 4 else weight
