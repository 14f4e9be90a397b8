"""What layers do with one hop of a sample, in PyTorch's own operations.

A block has a row of slots for each target: its own place among the sources, and then those of the
sources that it drew. Each slot has a weight, which is 0 if it is empty. For GCN the weights make
the sum an unbiased estimate of the whole graph's; else they are 1 for the target, and equal shares.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import dropout, embedding_bag, leaky_relu

from sparsemark.gnn import dense


@dataclass(frozen=True, eq=False)
class Block:
    slots: Tensor
    weights: Tensor

    is_whole = False
    """It has far more sources than targets, so a layer should aggregate first."""
    joined, finished = staticmethod(dense.joined), staticmethod(dense.finished)

    def summed(self, x: Tensor, weights: Tensor, apart: bool = False) -> Tensor:
        """A row of `x` has its heads side by side, and `weights` are by target, slot and head.

        With `apart` there is one head, and the first slot's term stands before the others' sum.
        """
        targets, slots, heads = weights.shape
        numbered = {"device": x.device, "dtype": torch.int32}
        places = self.slots
        if heads > 1:
            places = places[:, None] * heads + torch.arange(heads, **numbered)[:, None]
        starts = torch.arange(0, places.numel(), slots, **numbered)
        starts = torch.stack([starts, starts + 1], 1).flatten() if apart else starts
        how = {"mode": "sum", "per_sample_weights": weights.transpose(1, 2).flatten()}
        by_head = x.reshape(len(x) * heads, -1)
        return embedding_bag(places.flatten(), by_head, starts, **how).view(targets, -1)

    def normalised(self, x: Tensor) -> Tensor:
        return self.summed(x, self.weights[..., None])

    def with_mean(self, x: Tensor) -> tuple[Tensor, ...]:
        return (self.summed(x, self.weights[..., None], apart=True),)

    def attend(
        self, x: Tensor, of_sources: Tensor, of_targets: Tensor, slope: float, drop: float = 0
    ) -> Tensor:
        """A target attends to itself too. Both scores are given for all sources."""
        slots, empty = self.slots, self.weights == 0
        empty[:, 0] = False  # Or a row of padding would have no softmax.
        scores = of_sources.index_select(0, slots.flatten()).unflatten(0, slots.shape)
        scores = leaky_relu(scores + of_targets.index_select(0, slots[:, 0])[:, None], slope)
        weights = scores.masked_fill(empty[..., None], -torch.inf).softmax(1)
        weights = dropout(weights, drop) if drop else weights
        return self.summed(x.flatten(1), weights).unflatten(1, x.shape[1:])
