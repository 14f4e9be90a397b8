"""Full-graph training: every layer runs on all nodes, once an epoch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from sparsemark.gnn import gpu
from sparsemark.gnn.graph import Graph
from sparsemark.gnn.network import Network
from sparsemark.gnn.training import Data, Learner, Watcher

MOST_REPLAYED = 1 << 26
"""Entries, and floats of the widest activations. Beyond this the host keeps ahead of the GPU, and a
CUDA graph would only keep its memory from other uses."""


def is_worth_replaying(network: Network, data: Data) -> bool:
    size = len(data.adjacency.indices) + len(data.features) * max(network.widths[1:])
    return data.features.is_cuda and size <= MOST_REPLAYED


class FullPasses:
    def __init__(
        self, learner: Learner, forward: Callable[[], Tensor], train: Tensor, replayed: bool
    ) -> None:
        """It makes one pass, so that whatever is planned at first use is planned here.

        A pass that is `replayed` is two launches, of CUDA graphs.
        """
        nodes, weights = train.clone(), torch.zeros(len(train), device=train.device)
        logits: list[Tensor] = []
        stages = [
            lambda: logits.append(forward().index_select(0, nodes)),
            lambda: learner.backward(logits.pop(), nodes, weights),
        ]
        self._phases, self._forward = learner.phases, forward
        self._nodes, self._weights = nodes, weights
        self._stages = gpu.captured(*stages) if replayed else stages
        if not replayed:
            self._run()

    def backpropagate(
        self, nodes: Tensor, step: int, weight: float, watcher: Watcher | None = None
    ) -> None:
        """`nodes` are all training nodes, in any order."""
        self._nodes.copy_(nodes)
        self._weights.fill_(weight)
        self._run()

    def _run(self) -> None:
        for name, stage in zip(("forward", "backward"), self._stages, strict=True):
            with self._phases(name):
                stage()

    @torch.no_grad()
    def predict(self, nodes: Tensor) -> Tensor:
        return self._forward().index_select(0, nodes)

    def facts(self) -> dict[str, Any]:
        return {}


def forward_on(graph: Graph, network: Network, features: Tensor) -> Callable[[], Tensor]:
    """The first layer's aggregation of the fixed features is made once, and kept."""
    parts = network.gather(graph, features)
    gathered = (torch.cat(list(parts), 1),) if len(parts) > 1 else parts
    return lambda: network([graph] * len(network.convs), gathered)
