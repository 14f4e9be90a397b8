"""CuPy arrays and PyTorch tensors, seen alike and without a copy."""

import math
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.data.csr import Array
from sparsemark.data.draws import Draws
from sparsemark.errors import UserError, unknown

PRECISIONS = {"float32": "fp32", "float16": "fp16", "bfloat16": "bf16"}


def arrays_of(device: str) -> Any:
    """NumPy or CuPy."""
    if device not in ("gpu", "cpu"):
        raise unknown("device", device, ["gpu", "cpu"])
    return runtime.arrays() if device == "gpu" else np


def drawn(draws: Draws, shape: tuple[int, ...], precision: str, stream: int) -> Array:
    """A seeded random operand."""
    values = draws.signed(math.prod(shape), stream).reshape(shape)
    return values.astype(dtype_of(precision), copy=False)


def dtype_of(precision: str) -> Any:
    if precision == "bf16":
        from ml_dtypes import bfloat16

        return np.dtype(bfloat16)
    return np.dtype({"fp32": np.float32, "fp16": np.float16}[precision])


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


@cache
def _name_of(dtype: object) -> str:
    """NumPy takes microseconds to spell a type."""
    return str(dtype).removeprefix("torch.")


def precision_of(name: str, value: Any) -> str:
    kind = _name_of(getattr(value, "dtype", type(value).__name__))
    if kind not in PRECISIONS:
        raise UserError(f"{name} is {kind}, but operands are arrays of {', '.join(PRECISIONS)}")
    return PRECISIONS[kind]


def needs_gradient(value: object) -> bool:
    tensor: Any = value
    return is_tensor(value) and tensor.requires_grad and sys.modules["torch"].is_grad_enabled()


def on_device(name: str, value: Any) -> Array:
    """The same memory as a device array. A bf16 tensor comes as int16, which DLPack can carry."""
    xp = runtime.arrays()
    if not runtime.is_here(value):
        raise UserError(f"{name} is not a CuPy array or PyTorch tensor on the current GPU")
    if not is_tensor(value):
        return value
    torch = sys.modules["torch"]
    value = value.detach()
    return xp.from_dlpack(value.view(torch.int16) if value.dtype == torch.bfloat16 else value)


def is_sparse_tensor(value: Any) -> bool:
    return is_tensor(value) and str(value.layout) == "torch.sparse_csr"


def parts_of(name: str, *parts: Any) -> list[Array]:
    """A sparse tensor's parts as arrays, in the memory that they are in."""
    return [on_device(name, part) if part.is_cuda else part.numpy() for part in parts]


def callers_stream(values: Iterable[object]) -> AbstractContextManager:
    """PyTorch's current stream if any value is a CUDA tensor, and else CuPy's."""
    tensor: Any = next(filter(is_tensor, values), None)
    if tensor is None or not tensor.is_cuda:
        return nullcontext()
    return runtime.on_stream(sys.modules["torch"].cuda.current_stream(tensor.device))


def empty_like(model: Any, shape: tuple[int, ...], index_bytes: int = 0) -> Any:
    """From the model's own library, of its type or else of integers of so many bytes."""
    if is_tensor(model):
        kind = (
            getattr(sys.modules["torch"], f"int{8 * index_bytes}") if index_bytes else model.dtype
        )
        return model.new_empty(shape, dtype=kind)
    return runtime.arrays().empty(shape, f"i{index_bytes}" if index_bytes else model.dtype)


def overlap(a: Array, b: Array) -> bool:
    """Of two contiguous arrays."""
    first, second = runtime.address(a), runtime.address(b)
    return max(first, second) < min(first + a.nbytes, second + b.nbytes)
