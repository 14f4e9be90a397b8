"""A variant's trainer on a recipe's data, with what the harness asks of it."""

import time
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed

from sparsemark.cuda import budgets, runtime
from sparsemark.data import tasks
from sparsemark.data.store import open_stored
from sparsemark.errors import UserError
from sparsemark.gnn import gpu, inputs, trainers
from sparsemark.gnn.generated import GeneratedGraph
from sparsemark.gnn.graph import Graph
from sparsemark.gnn.network import Network
from sparsemark.gnn.training import Data, Regime, Trainer
from sparsemark.workloads._training import ASKING, Recipe

PROBED_STEP = 1 << 40


@dataclass(frozen=True, eq=False)
class Task:
    data: Data
    """With the graph as it is stored."""
    valid: Tensor
    test: Tensor
    classes: int


@lru_cache(1)
def _task(folder: Path, sizes: tasks.Sizes | None, clustered: bool, on_gpu: bool) -> Task:
    dataset = open_stored(folder)
    arrays = dataset.arrays
    if sizes:
        fits = on_gpu and 16 * sizes.features * dataset.matrix.shape[0] < budgets.free_bytes()
        arrays = tasks.generate(dataset.matrix, sizes, clustered, runtime.arrays() if fits else np)
        arrays = {name: runtime.to_host(array) for name, array in arrays.items()}
    if lacking := [n for n in ("features", "labels", "train", "valid", "test") if n not in arrays]:
        raise UserError(f"the data set has no {', '.join(lacking)}: {ASKING}")
    data = inputs.checked(dataset.matrix, arrays["features"], arrays["labels"], arrays["train"])
    data = replace(data, features=gpu.pinned(data.features)) if on_gpu else data
    classes = data.labels.shape[1] if data.labels.dim() > 1 else int(data.labels.max()) + 1
    valid, test = (inputs.tensor_of(arrays[name]) for name in ("valid", "test"))
    for name, nodes in {"validation": valid, "test": test}.items():
        if not _judgeable(data.labels[nodes]).any():
            raise UserError(f"the data set's {name} nodes have no labels to judge by")
    return Task(data, valid, test, sizes.classes if sizes else classes)


def _judgeable(labels: Tensor) -> Tensor:
    """The labelled nodes, or for rows of labels the tasks that have both answers, as in OGB."""
    return labels >= 0 if labels.dim() == 1 else (labels == 0).any(0) & (labels == 1).any(0)


_for_model = lru_cache(1)(inputs.for_model)


def device_of(recipe: Recipe) -> torch.device:
    return gpu.device() if recipe.gpu else torch.device("cpu")


def task_of(recipe: Recipe) -> Task:
    return _task(recipe.folder, recipe.sizes, recipe.train_set == "clustered", recipe.gpu)


def load(recipe: Recipe) -> Data:
    """All variants share this, and none is timed for it."""
    return _for_model(task_of(recipe).data, recipe.model, bool(recipe.fanout), device_of(recipe))


def untrained(recipe: Recipe) -> Network:
    task = task_of(recipe)
    widths = [task.data.features.shape[1], *[recipe.hidden] * (recipe.layers - 1), task.classes]
    torch.manual_seed(recipe.seed)
    return Network(recipe.model, widths)


def probed_weights(recipe: Recipe) -> dict[str, Tensor]:
    """The first, but with biases that are not 0, so that losing one would show."""
    weights, random = _weights_of(untrained(recipe)), torch.Generator().manual_seed(0)
    for name in (name for name in weights if name.endswith("bias")):
        weights[name].uniform_(-0.1, 0.1, generator=random)
    return weights


def probed_batch(recipe: Recipe) -> Tensor:
    train = task_of(recipe).data.train
    order = torch.randperm(len(train), generator=torch.Generator().manual_seed(0))
    return train[order[: recipe.batch]].to(device_of(recipe))


def _trainer(
    name: str,
    recipe: Recipe,
    network: Network,
    form: str = "csr",
    micrographs: int | None = None,
    cache: str = "chance",
    transfer: str = "zerocopy",
) -> Trainer:
    rates, data = (recipe.learning_rate, recipe.weight_decay), load(recipe)
    regime = Regime(recipe.batch, *rates, recipe.seed, data_parallel=recipe.gpus > 1)
    if name == "pyg":
        from sparsemark.workloads import _pyg

        return _pyg.trainer(network, data, regime, form)
    if name == "plain samples":
        return trainers.on_plain_samples(network, data, regime, recipe.fanout, device_of(recipe))
    if name == "micrographs":
        how = (recipe.memory_gib, micrographs, cache, transfer == "host")
        return trainers.on_micrographs(network, data, regime, recipe.fanout, *how)
    kind = {"torch.sparse": Graph, "generated": GeneratedGraph}[name]
    return trainers.on_whole_graph(network, data, regime, kind)


@dataclass(frozen=True)
class Evidence:
    """Of the last epoch, and of one batch at the probed weights."""

    visits: Tensor
    epoch_loss: float
    stepped: bool
    loss: float
    gradients: dict[str, Tensor]
    samples: list[list[list[Tensor]]]
    """By rank, micrograph and hop."""


class Trainee:
    """With several ranks, all must make each call."""

    def __init__(self, recipe: Recipe, trainer: str, options: dict[str, Any]) -> None:
        torch.set_float32_matmul_precision("high" if recipe.precision == "tf32" else "highest")
        network = untrained(recipe)
        self._recipe, self._first = recipe, _weights_of(network)
        self._trainer = _trainer(trainer, recipe, network, **options)
        self._network, self._loss = self._trainer.learner.network, float("nan")

    def epoch(self) -> None:
        self._loss = self._trainer.epoch()

    def evidence(self) -> Evidence:
        trainer, learner, trained = self._trainer, self._trainer.learner, _weights_of(self._network)
        visits = trainer.summed(learner.visits).to("cpu", copy=True)
        self._network.load_state_dict(probed_weights(self._recipe))
        learner.clear()
        own: list[list[Tensor]] = []
        trainer.backpropagate(probed_batch(self._recipe), PROBED_STEP, own.append)
        loss = float(trainer.summed(learner.loss))
        gradients = {
            name: w.grad.to("cpu", copy=True) for name, w in self._network.named_parameters()
        }
        self._network.load_state_dict(trained)
        samples = [own] * trainer.regime.ranks
        if trainer.regime.data_parallel:
            distributed.all_gather_object(samples, [[hop.cpu() for hop in one] for one in own])
        stepped = any(not torch.equal(trained[name], first) for name, first in self._first.items())
        return Evidence(visits, self._loss, stepped, loss, gradients, samples)

    def report(self) -> dict[str, Any]:
        """Times an epoch by phase. Then it trains anew, and tests the epoch that validated best."""
        trainer, task = self._trainer, task_of(self._recipe)
        trainer.passes.facts()
        with trainer.learner.phases.timing() as phases:
            trainer.epoch()
        facts = trainer.passes.facts()
        self._network.load_state_dict(best := self._first)
        trainer.restart()
        times, scores = [], [-1.0]
        for _ in range(self._recipe.epochs):
            start = time.perf_counter()
            loss = trainer.epoch()
            times.append(1e3 * (time.perf_counter() - start))
            scores.append(self._score(task.valid))
            best = _weights_of(self._network) if scores[-1] > max(scores[:-1]) else best
        self._network.load_state_dict(best)
        return {
            **{f"phase_{name}_ms": ms for name, ms in phases.items()},
            **facts,
            "metric": "accuracy" if task.data.labels.dim() == 1 else "ROC-AUC",
            "valid_metric": max(scores),
            "test_metric": self._score(task.test),
            "last_loss": loss,
            "training_ms": list(accumulate(times)),
            "valid_curve": scores[1:],
            "task": f"{'generated' if self._recipe.sizes else 'own'}: "
            f"{task.data.features.shape[1]} features, {task.classes} classes, "
            f"{len(task.data.train)} training nodes",
        }

    def _score(self, nodes: Tensor) -> float:
        logits, labels = (
            self._trainer.predict(nodes).cpu(),
            task_of(self._recipe).data.labels[nodes],
        )
        if labels.dim() == 1:
            return float((logits.argmax(1) == labels)[_judgeable(labels)].double().mean())
        from sklearn.metrics import roc_auc_score

        columns = zip(labels.T[_judgeable(labels)], logits.T[_judgeable(labels)], strict=True)
        return float(np.mean([roc_auc_score(y[y >= 0], x[y >= 0]) for y, x in columns]))


def _weights_of(network: torch.nn.Module) -> dict[str, Tensor]:
    return {name: weight.to("cpu", copy=True) for name, weight in network.state_dict().items()}
