"""The one training loop. Variants differ in their `Passes`: how a batch gets its gradient."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Protocol

import torch
from torch import Tensor, distributed, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from sparsemark.errors import UserError
from sparsemark.gnn.adjacency import Adjacency


@dataclass(frozen=True, eq=False)
class Data:
    adjacency: Adjacency
    features: Tensor
    labels: Tensor
    """A class for each node, or a row of zeros and ones."""
    train: Tensor

    def to(self, device: torch.device | str) -> "Data":
        return replace(self, **{name: part.to(device) for name, part in vars(self).items()})


@dataclass(frozen=True)
class Regime:
    batch: int | None = None
    """None: all training nodes, in their own order."""
    learning_rate: float = 0.01
    weight_decay: float = 0.0
    seed: int = 0
    """Of the batches and their samples."""
    data_parallel: bool = False
    """Whether the ranks of `torch.distributed` share each batch."""

    @property
    def rank(self) -> int:
        return distributed.get_rank() if self.data_parallel else 0

    @property
    def ranks(self) -> int:
        return distributed.get_world_size() if self.data_parallel else 1


def node_ids(name: str, nodes: Tensor, count: int) -> Tensor:
    if nodes.dtype == torch.bool and nodes.shape == (count,):
        nodes = nodes.nonzero()[:, 0]
    if (
        nodes.dim() != 1
        or not len(nodes)
        or nodes.dtype == torch.bool
        or nodes.is_floating_point()
        or not 0 <= int(nodes.min()) <= int(nodes.max()) < count
    ):
        raise UserError(f"{name} must be some of the ids 0 to {count - 1}, or a mask of them")
    return nodes.int().contiguous()


def synchronize(device: torch.device) -> None:
    torch.get_device_module(device).synchronize()


class Phases:
    """Milliseconds by phase, while it is `timing`. It then waits for the device around each."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._totals: dict[str, float] | None = None

    @contextmanager
    def timing(self) -> Iterator[dict[str, float]]:
        self._totals = defaultdict(float)
        try:
            yield self._totals
        finally:
            self._totals = None

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        if self._totals is None:
            yield
            return
        synchronize(self._device)
        start = time.perf_counter()
        yield
        synchronize(self._device)
        self._totals[name] += 1e3 * (time.perf_counter() - start)


class Learner:
    """A network with its loss, and the tallies of an epoch. Its tensors never move."""

    def __init__(self, network: nn.Module, labels: Tensor, device: torch.device) -> None:
        self.network, self.device, self.phases = network.to(device), device, Phases(device)
        self.labels = labels.to(device)
        sizes = [weight.numel() for weight in network.parameters()]
        self.gradient = torch.zeros(sum(sizes), device=device)
        self.loss = torch.zeros((), device=device)
        self.visits = torch.zeros(len(labels), dtype=torch.int32, device=device)
        self._gradients = self.gradient.split(sizes)
        self.clear()

    def backward(self, logits: Tensor, nodes: Tensor, weights: Tensor | float) -> None:
        """Adds the gradient of the nodes' weighted losses. A node of weight 0 is only padding."""
        labels = self.labels.index_select(0, nodes)
        if labels.dim() == 1:
            losses = cross_entropy(logits, labels.long().clamp(min=0), reduction="none")
        else:
            losses = binary_cross_entropy_with_logits(logits, labels.float(), reduction="none")
            losses = losses.mean(1)
        loss = (losses * weights).sum()
        with torch.autograd.set_multithreading_enabled(False):  # A second thread only adds waits.
            loss.backward()
        self.loss += loss.detach()
        visited = torch.ones_like(nodes) if isinstance(weights, float) else weights > 0
        self.visits.index_add_(0, nodes, visited.int())

    def clear(self) -> None:
        """It also takes the network's gradients back from any other trainer."""
        for weight, own in zip(self.network.parameters(), self._gradients, strict=True):
            weight.grad = own.view_as(weight)
        for tally in (self.gradient, self.loss, self.visits):
            tally.zero_()


Watcher = Callable[[list[Tensor]], None]
"""Gets each sample by hop: a row for each target, of its own id and those it drew or else -1."""


class Passes(Protocol):
    def backpropagate(
        self, nodes: Tensor, step: int, weight: float, watcher: Watcher | None = None
    ) -> None:
        """Adds `weight` times the gradient of the sum of the nodes' losses."""

    def predict(self, nodes: Tensor) -> Tensor: ...

    def facts(self) -> dict[str, Any]:
        """What it chose, and what it has counted since the last call."""


class Trainer:
    """Trains with Adam."""

    def __init__(self, learner: Learner, passes: Passes, train: Tensor, regime: Regime) -> None:
        self.learner, self.passes, self.regime = learner, passes, regime
        self.train = train.to(learner.device)
        if regime.data_parallel:
            for weight in learner.network.parameters():
                distributed.broadcast(weight.data, 0)
        self.restart()

    def restart(self) -> None:
        """As before the first epoch, but for the weights."""
        regime, learner = self.regime, self.learner
        rates = {"lr": regime.learning_rate, "weight_decay": regime.weight_decay}
        self._optimiser = torch.optim.Adam(learner.network.parameters(), fused=True, **rates)
        self._random = torch.Generator(learner.device).manual_seed(regime.seed)
        self._step = 0
        learner.clear()

    def epoch(self) -> float:
        """Returns the mean of its batches' losses."""
        learner, batches = self.learner, self._batches()
        learner.clear()
        for batch in batches:
            self.backpropagate(batch, self._step)
            self._step += 1
            with learner.phases("optimiser"):
                self._optimiser.step()
        return float(self.summed(learner.loss)) / len(batches)

    def backpropagate(self, batch: Tensor, step: int, watcher: Watcher | None = None) -> None:
        """Sets the gradient to that of the batch's mean loss."""
        self.learner.gradient.zero_()
        if len(own := batch.tensor_split(self.regime.ranks)[self.regime.rank]):
            self.passes.backpropagate(own, step, 1 / len(batch), watcher)
        if self.regime.data_parallel:
            with self.learner.phases("exchange"):
                distributed.all_reduce(self.learner.gradient)

    def predict(self, nodes: Any) -> Tensor:
        """The logits of nodes given as ids or a mask. A sampling trainer samples for them too."""
        nodes = node_ids("nodes", torch.as_tensor(nodes), len(self.learner.labels))
        nodes = nodes.to(self.learner.device)
        synchronize(self.learner.device)
        return self.passes.predict(nodes)

    def summed(self, tally: Tensor) -> Tensor:
        """Over the ranks."""
        if self.regime.data_parallel:
            distributed.all_reduce(tally := tally.clone())
        return tally

    def _batches(self) -> tuple[Tensor, ...]:
        if self.regime.batch is None:
            return (self.train,)
        order = torch.randperm(len(self.train), generator=self._random, device=self.train.device)
        shuffled = self.train[order]
        synchronize(self.learner.device)  # A sampler may read them on a stream of its own.
        return shuffled.split(self.regime.batch)
