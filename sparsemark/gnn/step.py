"""The forward and backward pass of one micrograph, at fixed sizes, so that it is one launch."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from sparsemark.cuda.tensors import view
from sparsemark.gnn import gpu
from sparsemark.gnn.cache import Cache
from sparsemark.gnn.fused_blocks import FusedBlock, sum_slots
from sparsemark.gnn.sampler import Sampler, Sampling
from sparsemark.gnn.training import Learner

SURVEYED = 8
DEVIATIONS = 4
"""Sizes leave this much room above the surveyed samples' mean."""
SURVEY_STEP = -(1 << 40)
"""Steps from here on down draw the samples that plans look at."""


def trials(train: Tensor, seeds: int, count: int, first: int = 0) -> Iterator[tuple[Tensor, int]]:
    """Random groups of training nodes, each with a step that training never has."""
    random = torch.Generator(train.device)
    for number in range(first, first + count):
        order = torch.randperm(
            len(train), generator=random.manual_seed(number), device=train.device
        )
        yield train[order[:seeds]], SURVEY_STEP - number


def survey(sampler: Sampler, groups: Iterator[tuple[Tensor, int]]) -> tuple[Tensor, Tensor]:
    """The sizes of each sample's levels, and the share of the samples that each node was in."""
    uses, sizes = torch.zeros(sampler.sampling.adjacency.sources, device=sampler.counts.device), []
    for group in groups:
        sampler.sample(*group)
        sizes.append(sampler.counts[:-1].tolist())
        uses[sampler.nodes[-1][: sizes[-1][-1]]] += 1
    return torch.tensor(sizes, dtype=torch.float64), uses / len(sizes)


class Step:
    """A sample is padded to `sizes`. Few are larger, and that of a single seed never is."""

    def __init__(self, learner: Learner, sampling: Sampling, train: Tensor, seeds: int) -> None:
        network, device = learner.network, learner.device
        self.sampler = Sampler(sampling, seeds)
        sizes, self.uses = survey(self.sampler, trials(train, seeds, SURVEYED))
        self.mean_size = float(sizes[:, -1].mean())
        spreads = sizes.std(0).maximum(sizes.mean(0).sqrt())  # So few may agree by chance.
        wanted = (sizes.mean(0) + DEVIATIONS * spreads).ceil().long().tolist()
        limits = zip(wanted, sampling.bounds(1), self.sampler.bounds, strict=True)
        self.sizes: list[int] = [min(max(size, least), most) for size, least, most in limits]
        self.sizes[0] = seeds

        self._for_gcn, self._apart = network.model == "gcn", network.model == "sage"
        slots = [1 + fanout for fanout in sampling.fanout] + [1] * (network.model == "gat")
        self._blocks = [
            FusedBlock(
                torch.zeros(shape, dtype=torch.int32, device=device),
                torch.zeros(shape, device=device),
            )
            for shape in zip(self.sizes, slots, strict=False)
        ]
        """By hop. The last reads the cache: for GAT, it only copies the last level's rows."""
        width = network.widths[0] * (1 + self._apart)
        self._gathered = torch.zeros(len(self._blocks[-1].slots), width, device=device)
        self._seeds = torch.zeros(seeds, dtype=torch.int32, device=device)
        self._weights = torch.zeros(seeds, device=device)
        self.logits = torch.zeros(seeds, network.widths[-1], device=device)
        self._arrays: list[tuple[Any, Any]] = [
            (view(block.slots), view(block.weights[..., None])) for block in self._blocks
        ]
        self._target = view(self._gathered)
        layers, gathered = self._blocks[: len(sampling.fanout)][::-1], (self._gathered,)
        kept, nodes, weights = self.logits, self._seeds, self._weights

        def forward_and_backward() -> None:
            logits = network(layers, gathered)
            kept.copy_(logits.detach())
            learner.backward(logits, nodes, weights)

        (self.run,) = gpu.captured(forward_and_backward)

    def holds(self, counts: list[int]) -> bool:
        return all(n <= len(block.slots) for n, block in zip(counts, self._blocks, strict=False))

    def load(self, cache: Cache, seeds: int, weight: float) -> None:
        """Takes all that it needs from the sampler and the cache, which are then free."""
        for_gcn, last = self._for_gcn, len(self._arrays) - 1
        for hop, arrays in enumerate(self._arrays):
            self.sampler.link(hop, *arrays, for_gcn, cache.places if hop == last else None)
        sum_slots(*self._arrays[-1], cache.table, self._target, self._apart)
        self._seeds.copy_(self.sampler.nodes[0])
        self._weights.fill_(weight)
        if seeds < len(self._weights):
            self._weights[seeds:] = 0
