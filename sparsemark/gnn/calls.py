"""Training as functions. docs/gnn.md and docs/sampled.md are their manual."""

from collections.abc import Sequence
from typing import Any

import torch

from sparsemark.cuda.budgets import bytes_of
from sparsemark.errors import UserError, at_least, unknown
from sparsemark.gnn import generated, gpu, inputs, trainers
from sparsemark.gnn.limits import MOST_FANOUT
from sparsemark.gnn.network import Network
from sparsemark.gnn.training import Data, Regime, Trainer


def full_trainer(
    network: Network,
    matrix: Any,
    features: Any,
    labels: Any,
    train: Any,
    *,
    device: str = "gpu",
    learning_rate: float = 0.01,
    weight_decay: float = 0.0,
) -> Trainer:
    """Its `epoch()` takes one step on the whole graph."""
    data = _fitting(network, inputs.checked(matrix, features, labels, train))
    data = inputs.for_model(data, network.model, False, _device(device))
    regime = Regime(None, learning_rate, weight_decay)
    return trainers.on_whole_graph(network, data, regime, generated.graph_for)


def sampled_trainer(
    network: Network,
    matrix: Any,
    features: Any,
    labels: Any,
    train: Any,
    *,
    batch: int = 1024,
    fanout: Sequence[int] = (15, 10, 5),
    memory_gib: float | None = None,
    device: str = "gpu",
    learning_rate: float = 0.003,
    weight_decay: float = 0.0,
    seed: int = 0,
    data_parallel: bool = False,
) -> Trainer:
    """Its `epoch()` takes a step for each batch. On the GPU it keeps within `memory_gib`."""
    fanout = [at_least("a fanout", count, 1) for count in fanout]
    if len(fanout) != len(network.convs) or max(fanout) > MOST_FANOUT:
        raise UserError(
            f"fanout needs a number up to {MOST_FANOUT} for each of the network's layers"
        )
    bytes_of(memory_gib)  # It refuses a wrong one before the data is checked.
    batch, seed = at_least("batch", batch, 1), at_least("seed", seed, 0)
    regime, where = Regime(batch, learning_rate, weight_decay, seed, data_parallel), _device(device)
    data = _fitting(network, inputs.checked(matrix, features, labels, train))
    data = inputs.for_model(data, network.model, True, where)
    if device == "cpu":
        return trainers.on_plain_samples(network, data, regime, fanout, where)
    return trainers.on_micrographs(network, data, regime, fanout, memory_gib)


def _device(name: str) -> torch.device:
    if name not in ("gpu", "cpu"):
        raise unknown("device", name, ("gpu", "cpu"))
    return gpu.device() if name == "gpu" else torch.device("cpu")


def _fitting(network: Network, data: Data) -> Data:
    (first, *_, last), labels = network.widths, data.labels
    classes = labels.shape[1] if labels.dim() > 1 else max(last, int(labels.max()) + 1)
    if (first, last) != (data.features.shape[1], classes):
        raise UserError(
            f"the network maps {first} features to {last} classes, "
            f"but the data has {data.features.shape[1]} and {classes}"
        )
    return data
