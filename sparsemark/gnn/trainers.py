"""Trainers, put together from data that has been checked."""

import math
from collections.abc import Callable, Sequence

import torch

from sparsemark.cuda.budgets import bytes_of
from sparsemark.cuda.tensors import beside
from sparsemark.gnn import full, gpu
from sparsemark.gnn.adjacency import Adjacency
from sparsemark.gnn.division import Divider
from sparsemark.gnn.graph import Graph
from sparsemark.gnn.network import Network
from sparsemark.gnn.plain_sampling import PlainPasses
from sparsemark.gnn.sampler import Sampling
from sparsemark.gnn.training import Data, Learner, Regime, Trainer


def on_whole_graph(
    network: Network, data: Data, regime: Regime, kind: Callable[[Adjacency], Graph]
) -> Trainer:
    learner = Learner(network, data.labels, data.features.device)
    forward = full.forward_on(kind(data.adjacency), network, data.features)
    passes = full.FullPasses(learner, forward, data.train, full.is_worth_replaying(network, data))
    return Trainer(learner, passes, data.train, regime)


def on_plain_samples(
    network: Network, data: Data, regime: Regime, fanout: Sequence[int], device: torch.device
) -> Trainer:
    learner = Learner(network, data.labels, device)
    return Trainer(learner, PlainPasses(learner, data, fanout, regime), data.train, regime)


def on_micrographs(
    network: Network,
    data: Data,
    regime: Regime,
    fanout: Sequence[int],
    memory_gib: float | None,
    micrographs: int | None = None,
    policy: str = "chance",
    on_host: bool = False,
) -> Trainer:
    """`data` is in host memory."""
    budget = gpu.Budget(bytes_of(memory_gib))
    features, device = gpu.pinned(data.features), gpu.device()
    batch = math.ceil(min(regime.batch or len(data.train), len(data.train)) / regime.ranks)
    try:
        with budget.enforced():
            learner, train = Learner(network, data.labels, device), data.train.to(device)
            with beside(train):
                sampling = Sampling(data.adjacency.to(device), fanout, regime.seed)
                divider = Divider(learner, sampling, features, train, batch, budget)
                passes = divider.passes(micrographs, policy, on_host)
            return Trainer(learner, passes, train, regime)
    except torch.OutOfMemoryError as error:
        # Raised by a context manager, it would form a cycle that holds all this memory.
        raise gpu.too_small(budget.most) from error
