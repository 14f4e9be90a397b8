"""Sampled training with features in host memory. A batch is trained as one or more micrographs.

While one is computed, the next is sampled and its missing features are fetched.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from sparsemark.cuda.tensors import beside
from sparsemark.gnn import gpu
from sparsemark.gnn.cache import Cache
from sparsemark.gnn.step import Step
from sparsemark.gnn.training import Learner, Watcher


class MicrographPasses:
    def __init__(self, learner: Learner, step: Step, cache: Cache, **chosen: Any) -> None:
        self._learner, self._step, self._cache, self._chosen = learner, step, cache, chosen
        self._counts = gpu.pinned(torch.zeros(len(step.sampler.counts), dtype=torch.int32))
        self._sampled, self._fetched, self._loaded = gpu.event(), gpu.event(), gpu.event()
        self._rows = self._misses = self._halved = 0

    def backpropagate(
        self, nodes: Tensor, step: int, weight: float, watcher: Watcher | None = None
    ) -> None:
        for counts in self._each(nodes, step, weight):
            if watcher:
                sampled = zip(self._step.sampler.picks, counts, strict=False)
                watcher([picks[:count].clone() for picks, count in sampled])
                self._loaded.record()

    def predict(self, nodes: Tensor) -> Tensor:
        logits = self._step.logits
        return torch.cat([logits[: counts[0]].clone() for counts in self._each(nodes, -1, 0.0)])

    def facts(self) -> dict[str, Any]:
        counted = {
            "hit_rate": 1 - self._misses / max(self._rows, 1),
            "fetched_rows": self._misses,
            "halved": self._halved,
        }
        self._rows = self._misses = self._halved = 0
        return {**self._chosen, "cached_rows": self._cache.cached, **counted}

    def _each(self, nodes: Tensor, step: int, weight: float) -> Iterator[list[int]]:
        """Runs the nodes' micrographs in order, and yields the sizes of each one's levels."""
        waiting = list(nodes.split(self._step.sizes[0]))[::-1]
        while waiting:
            seeds = waiting.pop()
            if (counts := self._prepare(seeds, step)) is None:
                waiting += seeds.tensor_split(2)[::-1]
                self._halved += 1
                continue
            with self._learner.phases("gather"), beside(seeds):
                self._fetched.wait()
                self._step.load(self._cache, len(seeds), weight)
                self._loaded.record()
            with self._learner.phases("compute"):
                self._step.run()
            yield counts

    def _prepare(self, seeds: Tensor, step: int) -> list[int] | None:
        """None if the sample is larger than the step or the cache has room for."""
        sampler, cache, phases = self._step.sampler, self._cache, self._learner.phases
        with gpu.ahead(), beside(seeds):
            with phases("sample"):
                self._loaded.wait()
                sampler.sample(seeds, step)
                cache.list_misses(sampler)
                self._counts.copy_(sampler.counts, non_blocking=True)
                self._sampled.record()
                self._sampled.synchronize()
            *counts, misses = self._counts.tolist()
            if misses > cache.room or not self._step.holds(counts):
                return None
            with phases("fetch"):
                cache.fetch(sampler, misses)
                self._fetched.record()
        self._rows, self._misses = self._rows + counts[-1], self._misses + misses
        return counts
