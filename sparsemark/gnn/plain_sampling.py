"""Sampled training in PyTorch's own operations, with all data on one device.

It is the CPU's trainer, and the GPU's baseline.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from sparsemark.gnn.blocks import Block
from sparsemark.gnn.training import Data, Learner, Regime, Watcher

COMPARED_TURNS = 16
"""With all others at a time, or memory would grow with the square of the fanout."""


def _distinct(degrees: Tensor, turns: Tensor, random: torch.Generator) -> Tensor:
    """Floyd's algorithm with all turns at once, by turn and node.

    A turn takes its highest place if its draw is taken: by an equal draw before it, or as the
    highest place of an earlier turn. Chains of those are followed by pointer jumping.
    """
    lowest = (degrees - len(turns)).clamp(min=0)
    highest = lowest + turns
    draws = torch.randint(2**62, highest.shape, generator=random, device=degrees.device)
    draws %= highest + 1
    pieces = zip(draws.split(COMPARED_TURNS), turns.split(COMPARED_TURNS), strict=True)
    repeated = torch.cat(
        [(own[:, None] == draws).logical_and_(at[:, None] > turns).any(1) for own, at in pieces]
    )
    earlier = torch.where(repeated | (draws < lowest), turns, draws - lowest)
    for _ in range(max(len(turns) - 2, 0).bit_length()):
        earlier = earlier.gather(0, earlier)
    return torch.where(repeated.gather(0, earlier), highest, draws)


class PlainPasses:
    def __init__(self, learner: Learner, data: Data, fanout: Sequence[int], regime: Regime) -> None:
        """`fanout` begins at the seeds."""
        self._learner, self._fanout, self._regime = learner, fanout, regime
        self._adjacency, self._features = (
            data.adjacency.to(learner.device),
            data.features.to(learner.device),
        )
        self._degrees = self._adjacency.lengths()
        self._random = torch.Generator(learner.device)

    def backpropagate(
        self, nodes: Tensor, step: int, weight: float, watcher: Watcher | None = None
    ) -> None:
        logits = self._forward(nodes, step, watcher)
        with self._learner.phases("compute"):
            self._learner.backward(logits, nodes, weight)

    @torch.no_grad()
    def predict(self, nodes: Tensor) -> Tensor:
        batches = nodes.split(self._regime.batch or len(nodes))
        return torch.cat([self._forward(own, -1 - n, None) for n, own in enumerate(batches)])

    def facts(self) -> dict[str, Any]:
        return {}

    def _forward(self, nodes: Tensor, step: int, watcher: Watcher | None) -> Tensor:
        network, phases = self._learner.network, self._learner.phases
        self._random.manual_seed(hash((self._regime.seed, step, self._regime.rank)))
        blocks: list[Block] = []
        sample, attends = [], network.model == "gat"
        with phases("sample"):
            for hop, fanout in enumerate(self._fanout, 1):
                slots, weights = self._draw(nodes, fanout)
                sample += [slots.masked_fill(weights == 0, -1)] if watcher else []
                if hop < len(self._fanout) or attends:  # Else it reads the features where they are.
                    nodes, slots = self._merged(slots)
                blocks.insert(0, Block(slots, weights))
        if watcher:
            watcher(sample)
        with phases("gather"):
            features = self._features.index_select(0, nodes) if attends else self._features
            gathered = network.gather(blocks[0], features)
        with phases("compute"):
            return network(blocks, gathered)

    def _draw(self, nodes: Tensor, fanout: int) -> tuple[Tensor, Tensor]:
        """An empty slot names the target, with weight 0."""
        indptr, indices, device = self._adjacency.indptr, self._adjacency.indices, nodes.device
        degrees, turns = self._degrees[nodes], torch.arange(fanout, device=device)[:, None]
        places = _distinct(degrees, turns, self._random)
        real = turns < degrees
        drawn = indices[(indptr[nodes] + places) * real] if len(indices) else nodes
        slots = torch.cat([nodes[None], torch.where(real, drawn, nodes)]).T.contiguous()
        shares = real / degrees.clamp(1, fanout)
        if self._learner.network.model != "gcn":
            return slots, torch.cat([torch.ones_like(shares[:1]), shares]).T.contiguous()
        scales = (self._degrees[slots] + 1.0).rsqrt()
        weights = torch.cat([torch.ones_like(shares[:1]), shares * degrees]).T
        return slots, scales * scales[:, :1] * weights

    def _merged(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        """The distinct nodes, and the slots as places among them."""
        seen = torch.zeros(len(self._degrees), dtype=torch.bool, device=slots.device)
        seen[slots] = True
        return seen.nonzero()[:, 0].int(), (seen.cumsum(0, dtype=torch.int32) - 1)[slots]
