"""The check of a trainer: its visits, its sample, and its loss and gradients against _plain_gnn."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import torch
from torch import Tensor

from sparsemark.harness.spec import Verdict
from sparsemark.workloads import _plain_gnn, _trainee
from sparsemark.workloads._plain_gnn import Edges, Hop
from sparsemark.workloads._trainee import Evidence
from sparsemark.workloads._training import Recipe

TOLERANCES = {"fp32": 1e-3, "tf32": 3e-2}
"""Of a gradient's norm. A tenth of this holds for the loss."""
KINKS = {"fp32": 1e-5, "tf32": 3e-3}
"""An activation this near to 0, for its layer's size, may be rounded to the other side."""
MOST_DEVIATIONS = 6
"""Of the draws' mean place in their rows, from the middle."""

Samples = list[list[list[Tensor]]] | None
Found = tuple[float, dict[str, Tensor]]
Reference = Callable[[float], Found]


class Unsound(Exception):
    pass


def judge_of(recipe: Recipe) -> Callable[[Any], Verdict]:
    whole = cache(lambda kink: _reference(recipe, None, kink))

    def judge(trainee: Callable[[str], Evidence]) -> Verdict:
        found = trainee("evidence")
        sampled = cache(lambda kink: _reference(recipe, found.samples, kink))
        try:
            _check_epoch(recipe, found)
            _check_numbers(recipe.precision, found, sampled if recipe.fanout else whole)
        except Unsound as error:
            return Verdict(str(error))
        return Verdict(None)

    return judge


def _check_epoch(recipe: Recipe, found: Evidence) -> None:
    wanted = _trainee.task_of(recipe).data.train.bincount(minlength=len(found.visits))
    if len(wrong := (found.visits != wanted).nonzero()):
        node = int(wrong[0])
        raise Unsound(f"node {node} was trained on {found.visits[node]} times, not {wanted[node]}")
    if not found.stepped or not math.isfinite(found.epoch_loss):
        raise Unsound(f"its weights did not change, or its loss is not finite: {found.epoch_loss}")


def _check_numbers(precision: str, found: Evidence, reference: Reference) -> None:
    (loss, gradients), tolerance = reference(0), TOLERANCES[precision]
    if not abs(found.loss - loss) <= tolerance / 10 * abs(loss):
        raise Unsound(f"its loss is {found.loss:.7g}, not {loss:.7g}")
    floor = math.hypot(*(float(gradient.norm()) for gradient in gradients.values())) / 1000
    for name, wanted in gradients.items():
        error, size = float((found.gradients[name] - wanted).norm()), float(wanted.norm()) + floor
        if error <= tolerance * size:
            continue
        above, below = (reference(sign * KINKS[precision])[1][name] for sign in (1, -1))
        if not error <= tolerance * size + 2 * float((above - below).norm()):
            raise Unsound(f"the gradient of {name} is off by {error / size:.2g} of its size")


def _reference(recipe: Recipe, samples: Samples, kink: float) -> Found:
    """On the host if the GPU has no room: the variant must not be blamed for that."""
    with suppress(torch.OutOfMemoryError):
        return _reference_on(_trainee.device_of(recipe), recipe, samples, kink)
    return _reference_on(torch.device("cpu"), recipe, samples, kink)


def _reference_on(device: torch.device, recipe: Recipe, samples: Samples, kink: float) -> Found:
    batch, data = _trainee.probed_batch(recipe).to(device).long(), _trainee.task_of(recipe).data
    graph, first = data.adjacency.to(device), _trainee.probed_weights(recipe)
    edges = Edges(graph.indptr, graph.indices, recipe.model)
    weights = {name: w.to(device, torch.float64).requires_grad_() for name, w in first.items()}
    total = 0.0
    for rank, seeds in enumerate(batch.tensor_split(recipe.gpus)):
        if samples is None:
            everyone = torch.arange(len(data.labels), device=device)
            hops = [edges.hop(everyone, edges.keys)] * recipe.layers
        elif len(seeds):
            hops = _hops(edges, seeds.unique(), recipe.fanout, samples[rank])
        else:
            continue
        features = data.features[hops[-1].sources.cpu()].to(device)
        logits = _plain_gnn.logits(recipe.model, weights, hops, features, kink)
        logits = logits[torch.searchsorted(hops[0].targets, seeds)]
        loss = _plain_gnn.summed_loss(logits, data.labels[seeds.cpu()].to(device)) / len(batch)
        loss.backward()
        total += float(loss.detach())
    return total, {name: weight.grad.cpu() for name, weight in weights.items()}


def _hops(
    edges: Edges, nodes: Tensor, fanouts: tuple[int, ...], micrographs: list[list[Tensor]]
) -> list[Hop]:
    """The micrographs must add up to one sample, in which each node has drawn once a hop."""
    hops = []
    for number, fanout in enumerate(fanouts):
        picks = torch.cat([one[number] for one in micrographs]).to(nodes.device).long()
        targets, real = picks[:, :1], picks[:, 1:] >= 0
        keys = (targets << 32 | picks[:, 1:])[real].unique()
        wanted = edges.degrees.clamp(max=fanout)
        if not (
            torch.equal(targets.unique(), nodes)
            and torch.equal(real.sum(1), wanted[targets[:, 0]])
            and torch.equal((keys >> 32).bincount(minlength=len(wanted))[nodes], wanted[nodes])
            and torch.equal(edges.keys[torch.searchsorted(edges.keys[:-1], keys)], keys)
        ):
            raise Unsound(
                f"in hop {number + 1}, not each node has drawn its share of its neighbours"
            )
        _check_spread(edges, keys)
        hops.append(edges.hop(nodes, keys))
        nodes = hops[-1].sources
    return hops


def _check_spread(edges: Edges, keys: Tensor) -> None:
    places = torch.searchsorted(edges.keys, keys) - torch.searchsorted(edges.keys, keys >> 32 << 32)
    shares = (places.double() + 0.5) / edges.degrees[keys >> 32] - 0.5
    if abs(float(shares.sum())) > MOST_DEVIATIONS * math.sqrt(len(keys) / 12):
        raise Unsound("its draws favour one end of their rows")
