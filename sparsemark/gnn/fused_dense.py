"""A layer's bias and ReLU on kernels of their own: see kernels/gnn/rectify.cu. All is fp32."""

from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for, vector_of
from sparsemark.cuda.tensors import beside, view
from sparsemark.gnn import dense


def write_and_sum(
    kernels: runtime.Kernels, name: str, out: Tensor, vectors: int, *arguments: Any
) -> Tensor:
    """Launches a kernel on kernels/gnn/columns.cuh, and returns the sum of the rows it wrote."""
    resident = runtime.device().multiprocessors * runtime.device().threads_each
    stride = max(1, min(len(out), resident // vectors))
    sums = out.new_empty(stride, *out.shape[1:])
    blocks = blocks_for(stride * vectors)
    kernels.launch(name, blocks, len(out), stride, view(out), view(sums), *arguments)
    return sums.sum(0).flatten()


@cache
def _kernels(width: int) -> runtime.Kernels:
    return runtime.Kernels("gnn/rectify.cu", WIDTH=width, VECTOR=vector_of(width))


def _signs(name: str, *tensors: Tensor) -> Tensor:
    """Launches a kernel that notes them."""
    rows, width = tensors[0].shape
    signs = tensors[0].new_empty(rows, width // vector_of(width), dtype=torch.uint8)
    with beside(signs):
        _kernels(width).launch(name, blocks_for(signs.numel()), rows, *map(view, (*tensors, signs)))
    return signs


def _through_relu(gradient: Tensor, signs: Tensor) -> Tensor:
    kernels = _kernels(gradient.shape[1])
    with beside(signs):
        return write_and_sum(kernels, "pass_back", gradient, signs.shape[1], view(signs))


class _Rectified(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, bias: Tensor) -> Tensor:
        out = x.new_empty(x.shape)
        ctx.save_for_backward(_signs("rectify", x.contiguous(), bias, out))
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> Any:
        upstream = upstream.contiguous()
        return upstream, _through_relu(upstream, *ctx.saved_tensors)


joined = dense.joined_with(dense.Relu(partial(_signs, "note_signs"), _through_relu))


def finished(x: Tensor, bias: Tensor | None, relu: bool) -> Tensor:
    """With `relu` it overwrites its result's gradient, as `joined` does."""
    return _Rectified.apply(x, bias) if relu and bias is not None else dense.finished(x, bias, relu)
