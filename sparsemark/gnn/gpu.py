"""All that training asks of PyTorch's CUDA module: streams, graphs and a memory budget."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor

from sparsemark.errors import Unsupported

FREE_SHARE = 0.9


def device() -> torch.device:
    if not torch.cuda.is_available():
        raise Unsupported("this build of PyTorch sees no GPU")
    return torch.device("cuda", torch.cuda.current_device())


@cache
def _streams(where: torch.device) -> tuple[Any, Any]:
    return torch.cuda.Stream(where), torch.cuda.Stream(where, priority=-1)


def ahead() -> AbstractContextManager:
    """Work goes to a stream that takes precedence, for preparing the next step."""
    return torch.cuda.stream(_streams(device())[1])


def event() -> Any:
    return torch.cuda.Event()


def pinned(tensor: Tensor) -> Tensor:
    return tensor.pin_memory()


def captured(*stages: Callable[[], None]) -> list[Callable[[], None]]:
    """Each stage as one launch, to be made in this order. They keep their temporaries' memory.

    cuBLAS's workspaces are dropped around the recording, as PyTorch's compiler does. The graphs
    then own the one that they use, which otherwise could be freed under them.
    """
    graphs, own = [torch.cuda.CUDAGraph() for _ in stages], _streams(device())[0]
    pool = torch.cuda.graph_pool_handle()
    with ExitStack() as finish:
        finish.callback(torch._C._cuda_clearCublasWorkspaces)
        for stage in stages:
            stage()  # Whatever is compiled at first use must not be recorded.
        torch._C._cuda_clearCublasWorkspaces()
        for graph, stage in zip(graphs, stages, strict=True):
            with torch.cuda.graph(graph, pool, own, capture_error_mode="thread_local"):
                stage()
    return [graph.replay for graph in graphs]


def _reserved() -> int:
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    return torch.cuda.memory_reserved()


def too_small(budget: int) -> MemoryError:
    return MemoryError(f"{budget / 2**30:.3g} GiB cannot hold the graph, a step and its features")


class Budget:
    """A bound on what is taken from the GPU from now on. CuPy takes its memory from PyTorch."""

    def __init__(self, most: int | None) -> None:
        torch._C._cuda_clearCublasWorkspaces()
        self._own = _streams(device())[0]
        self._before = _reserved()
        free, self._total = torch.cuda.mem_get_info()
        self.most = min(free if most is None else most, int(FREE_SHARE * free))

    def left(self) -> int:
        """It also gives free blocks back, lest a small array settle in a large one and hold it."""
        return self.most - (_reserved() - self._before)

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Allocations beyond it fail. On our own stream they cannot hide in older free blocks."""
        before = torch.cuda.get_per_process_memory_fraction()
        torch.cuda.set_per_process_memory_fraction(
            min(before, (self._before + self.most) / self._total)
        )
        torch.cuda.synchronize()
        try:
            with torch.cuda.stream(self._own):
                yield
        finally:
            torch.cuda.synchronize()
            torch.cuda.set_per_process_memory_fraction(before)
