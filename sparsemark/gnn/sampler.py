"""Neighbour sampling on the GPU: see kernels/gnn/sample.cu. It never waits for the host."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.cuda.tensors import view
from sparsemark.gnn.adjacency import Adjacency
from sparsemark.gnn.limits import MOST_FANOUT


@dataclass(frozen=True)
class Sampling:
    adjacency: Adjacency
    """On the GPU."""
    fanout: Sequence[int]
    """From the seeds outwards."""
    seed: int

    @property
    def kernels(self) -> runtime.Kernels:
        offset = runtime.c_type(self.adjacency.indptr)
        return runtime.Kernels("gnn/sample.cu", OFFSET=offset, MOST_FANOUT=MOST_FANOUT)

    def bounds(self, seeds: int) -> list[int]:
        """The most nodes of each level. The seeds are level 0, and a level holds the one before."""
        bounds = [seeds]
        for fanout in self.fanout:
            bounds.append(min(bounds[-1] * (1 + fanout), self.adjacency.sources))
        return bounds

    def chances(self, train: Tensor, seeds: float) -> Tensor:
        """Each node's chance to be in the sample of so many training nodes, if draws were
        independent: hop by hop, 1 - p(v) is multiplied by 1 - p(u) min(1, fanout / degree(u)) for
        each u that could draw it."""
        graph, kernels = self.adjacency, self.kernels
        chances = torch.zeros(graph.sources, device=train.device)
        chances[train] = min(1, seeds / len(train))
        for fanout in self.fanout:
            logs = (-chances).log1p()
            arguments = (view(graph.indptr), view(graph.indices), len(logs), fanout, view(chances))
            kernels.launch("spread_chances", blocks_for(32 * len(logs)), *arguments, view(logs))
            chances = -logs.expm1()
        return chances


class Sampler:
    """Room for one sample of up to so many seeds.

    What a node draws depends only on the seed, the step, the hop and the node. So the sample of
    some of a batch's seeds is exactly their part of the whole batch's.
    """

    def __init__(self, sampling: Sampling, seeds: int) -> None:
        graph, hops = sampling.adjacency, len(sampling.fanout)

        def room(*shape: int) -> Tensor:
            return torch.zeros(shape, dtype=torch.int32, device=graph.indices.device)

        self.sampling, self.bounds = sampling, sampling.bounds(seeds)
        self.nodes = [room(bound) for bound in self.bounds]
        """By level, ascending but for the seeds."""
        self.picks = [room(n, 1 + f) for n, f in zip(self.bounds, sampling.fanout, strict=False)]
        """By hop, as a `Watcher` gets them."""
        self.counts = room(hops + 2)
        """Of each level's nodes, and then a 0 for a cache to count its misses in."""
        self._words = blocks_for(graph.sources, 32)
        self._kernels, self._graph = sampling.kernels, (view(graph.indptr), view(graph.indices))
        self._nodes, self._picks = list(map(view, self.nodes)), list(map(view, self.picks))
        self._counts, self._all_bits = view(self.counts), view(room(hops, self._words))
        self._bits, self._before = list(self._all_bits), list(view(room(hops, self._words)))
        self._totals = view(room(blocks_for(self._words)))

    def sample(self, seeds: Tensor, step: int) -> None:
        launch, words, counts = self._kernels.launch, self._words, self._counts
        sizes = (len(seeds), len(self._picks), self._all_bits.size)
        arguments: tuple = (view(seeds), *sizes, self._nodes[0], counts, self._all_bits)
        launch("begin", blocks_for(max(sizes)), *arguments)
        for hop, fanout in enumerate(self.sampling.fanout):
            bits, key = self._bits[hop], (self.sampling.seed, step, hop)
            arguments = (*key, fanout, self._nodes[hop], counts, self._picks[hop], bits)
            launch("draw", blocks_for(self.bounds[hop]), *self._graph, *arguments)
            launch("count_bits", blocks_for(words), bits, words, self._totals)
            arguments = (self._before[hop], self._nodes[hop + 1], counts, hop + 1)
            launch("list_nodes", blocks_for(words), bits, words, self._totals, *arguments)

    def last_level(self) -> tuple[Any, Any, int]:
        """As kernels take it: its nodes, the counts, and its number."""
        return self._nodes[-1], self._counts, len(self._picks)

    def link(self, hop: int, slots: Any, weights: Any, for_gcn: bool, places: Any = None) -> None:
        """Writes a hop as a block, padded to its size. Slots name places in the next level, or else
        as `places` says for each node. The hop after the last has each node alone in a slot."""
        picks, ranked = [*self._picks, self._nodes[-1]][hop], min(hop, len(self._bits) - 1)
        lookup = (self._bits[ranked], self._before[ranked] if places is None else places)
        how = (*slots.shape, int(for_gcn), int(places is None))
        arguments = (self._graph[0], picks, self._counts, hop, *how, *lookup, slots, weights)
        self._kernels.launch("link_slots", blocks_for(slots.size), *arguments)
