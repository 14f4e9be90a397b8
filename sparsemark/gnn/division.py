"""How a budget is shared between a micrograph's activations and the feature cache.

This is our reading of Auto-Divide GNN (Chen, Ran et al., Euro-Par 2023): see docs/sampled.md.
"""

import math
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from sparsemark.gnn import gpu
from sparsemark.gnn.cache import Cache
from sparsemark.gnn.micrographs import MicrographPasses
from sparsemark.gnn.sampler import Sampling
from sparsemark.gnn.step import SURVEYED, Step, survey, trials
from sparsemark.gnn.training import Learner, synchronize

DIVISIONS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256)
PROFILED = 3
TRIED = 16
FILLING = 3
"""So many trial micrographs pass before they follow each other at a steady pace."""
PRESAMPLED = 32
SPARE_BYTES = 24 << 20
"""For what is allocated later and is small, as the allocator takes up to 20 MiB at a time."""
MISS_MARGIN = 1.05
MISS_DEVIATIONS = 6


class Share(NamedTuple):
    cached: Tensor
    room: int
    """For the misses of one micrograph."""
    hit_rate: float
    """As the nodes' chances predict it."""


@dataclass(frozen=True)
class Divider:
    learner: Learner
    sampling: Sampling
    features: Tensor
    """In pinned host memory."""
    train: Tensor
    batch: int
    """This rank's part of one."""
    budget: gpu.Budget

    def passes(self, micrographs: int | None, policy: str, on_host: bool) -> MicrographPasses:
        """With so many micrographs a batch, or else the number predicted to be fastest."""
        step, chosen = None, {}
        if micrographs is None:
            micrographs, step = self._fastest(policy)
            chosen = {"chosen_micrographs": micrographs}
        step = step or self._step(micrographs)
        cached, room, hit_rate = self._share(step, policy)
        cache = Cache(self.features, cached, room, on_host)
        return MicrographPasses(self.learner, step, cache, predicted_hit_rate=hit_rate, **chosen)

    def _step(self, micrographs: int) -> Step:
        if self.budget.left() < SPARE_BYTES:
            raise gpu.too_small(self.budget.most)
        return Step(self.learner, self.sampling, self.train, math.ceil(self.batch / micrographs))

    def _fastest(self, policy: str) -> tuple[int, Step | None]:
        """Also its step, if that is the last one tried. Each that follows holds less, but computes
        more in all: the search ends where that alone would lose."""
        best, least_ms = 0, math.inf
        for count in (count for count in DIVISIONS if count <= self.batch):
            step = share = None
            with suppress(MemoryError, torch.OutOfMemoryError):
                step = self._step(count)
                share = self._share(step, policy)
                if share.hit_rate == 1 and not best:
                    return count, step
                busy_ms, ideal_ms = (count * ms for ms in self._predicted(step, share.hit_rate))
                if ideal_ms < least_ms and (ms := count * self._measured(step, share)) < least_ms:
                    best, least_ms = count, ms
                if busy_ms >= least_ms:
                    return best, step if best == count else None
        if not best:
            raise gpu.too_small(self.budget.most)
        return best, None

    def _predicted(self, step: Step, hit_rate: float) -> tuple[float, float]:
        """A micrograph's milliseconds without any miss, and at this hit rate with full overlap."""
        learner, none = self.learner, self._share(step, "none")
        passes = MicrographPasses(learner, step, Cache(self.features, none.cached, none.room))
        times = []
        for seeds, number in trials(self.train, step.sizes[0], PROFILED):
            with learner.phases.timing() as phases:
                passes.backpropagate(seeds, number, 0.0)
            times.append(phases)
        sample, fetch, gather, compute = (
            min(phases[name] for phases in times)
            for name in ("sample", "fetch", "gather", "compute")
        )
        return gather + compute, gather + max(compute, sample + fetch * (1 - hit_rate))

    def _measured(self, step: Step, share: Share) -> float:
        """The same with its cache, where fetching and computing slow each other down."""
        cache = Cache(self.features, share.cached, share.room)
        passes, stamps = MicrographPasses(self.learner, step, cache), []
        groups = list(trials(self.train, step.sizes[0], FILLING + TRIED, SURVEYED + PRESAMPLED))
        synchronize(self.learner.device)
        for seeds, number in groups:
            passes.backpropagate(seeds, number, 0.0)
            stamps.append(time.perf_counter())
        synchronize(self.learner.device)
        return 1e3 * (stamps[-1] - stamps[FILLING - 1]) / TRIED

    def _share(self, step: Step, policy: str) -> Share:
        """The most nodes that can be cached, with room for the misses that then remain."""
        nodes, device = len(self.features), self.learner.device
        rows = self._rows_left()
        if policy != "none" and rows >= nodes:
            return Share(torch.arange(nodes, dtype=torch.int32, device=device), 0, 1.0)

        if policy == "none":
            chances, order = torch.ones(1, device=device), self.train[:0]
        else:
            chances = self.sampling.chances(self.train, step.sizes[0])
            order = self._scores(step, policy, chances).argsort(descending=True, stable=True)
        misses = step.mean_size - pad(step.uses[order].cumsum(0), (1, 0))
        misses = misses.clamp(min=0) * (MISS_MARGIN * step.sizes[-1] / step.mean_size)
        counts = torch.arange(len(misses), device=device)
        rooms = (misses + MISS_DEVIATIONS * misses.sqrt()).ceil().long()
        rooms = rooms.clamp(self.sampling.bounds(1)[-1], step.sampler.bounds[-1])
        rooms = rooms.minimum(nodes - counts)
        fitting = (counts + rooms <= rows).nonzero()
        if not len(fitting):
            raise gpu.too_small(self.budget.most)
        count = int(fitting[-1])
        hit_rate = float(chances[order[:count]].sum() / chances.sum())
        return Share(order[:count].int().sort().values, int(rooms[count]), hit_rate)

    def _rows_left(self) -> int:
        """Of features, after the optimiser's state, the cache's index and an epoch's shuffling."""
        others = 3 * self.learner.gradient.nbytes + 12 * len(self.features) + 40 * len(self.train)
        return (self.budget.left() - SPARE_BYTES - others) // (self.features[0].nbytes + 4)

    def _scores(self, step: Step, policy: str, chances: Tensor) -> Tensor:
        if policy == "degree":
            return self.sampling.adjacency.indices.bincount(minlength=len(chances))
        if policy == "presample":
            return survey(step.sampler, trials(self.train, step.sizes[0], PRESAMPLED, SURVEYED))[1]
        return chances
