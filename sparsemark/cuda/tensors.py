"""CuPy's work beside PyTorch's: on its stream, and in its memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from sparsemark.cuda import runtime


@contextmanager
def beside(tensor: torch.Tensor) -> Iterator[None]:
    """CuPy takes the tensor's GPU, PyTorch's current stream, and memory from PyTorch's pool."""
    if not tensor.is_cuda:
        yield
        return
    cuda, device = runtime.arrays().cuda, tensor.device

    def allocate(size: int) -> Any:
        block = torch.empty(size, dtype=torch.uint8, device=device)
        return cuda.MemoryPointer(
            cuda.UnownedMemory(block.data_ptr(), size, block, device.index), 0
        )

    with (
        cuda.Device(device.index),
        runtime.on_stream(torch.cuda.current_stream(device)),
        cuda.using_allocator(allocate),
    ):
        yield


def view(tensor: torch.Tensor) -> Any:
    """A contiguous tensor's memory, as a kernel's argument."""
    return runtime.arrays().from_dlpack(tensor.detach())
