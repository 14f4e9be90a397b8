"""Full-graph training: every layer runs on all nodes, once an epoch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from sparsemark.gnn.graph import Graph
from sparsemark.gnn.network import Network
from sparsemark.gnn.training import Learner, Watcher


class FullPasses:
    def __init__(self, learner: Learner, forward: Callable[[], Tensor], train: Tensor) -> None:
        """It makes one pass, so that whatever is planned at first use is planned here."""
        self._learner, self._forward = learner, forward
        self.backpropagate(train, 0, 0.0)

    def backpropagate(
        self, nodes: Tensor, step: int, weight: float, watcher: Watcher | None = None
    ) -> None:
        with self._learner.phases("forward"):
            logits = self._forward().index_select(0, nodes)
        with self._learner.phases("backward"):
            self._learner.backward(logits, nodes, weight)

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
