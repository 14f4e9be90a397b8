"""What layers do with a whole graph, in `torch.sparse`: on the CPU, and as the GPU's baseline."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import dropout, leaky_relu

from sparsemark.gnn import dense
from sparsemark.gnn.adjacency import Adjacency

Map = Callable[[Tensor], Tensor]


class _Linear(torch.autograd.Function):
    """A fixed linear map, given with its transpose."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, there: Map, back: Map) -> Tensor:
        ctx.maps = there, back
        return there(x.contiguous())

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> Any:
        return _Linear.apply(upstream, *reversed(ctx.maps)), None, None


class _Weighted(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: "Graph", values: Tensor, x: Tensor) -> Tensor:
        values, x = values.contiguous(), x.contiguous()
        ctx.graph = graph
        ctx.save_for_backward(values, x)
        return graph.product(values, x)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> Any:
        graph, (values, x), upstream = ctx.graph, ctx.saved_tensors, upstream.contiguous()
        if len(values) > len(upstream) * len(x):  # Repeated entries; sampled_addmm refuses so many.
            by_values = (upstream @ x.T)[graph.rows, graph.adjacency.indices]
        else:
            sparse = graph.sparse(values)
            by_values = torch.sparse.sampled_addmm(sparse, upstream, x.T, beta=0).values()
        by_x = graph.transposed.product(values.index_select(0, graph.transposition[1]), upstream)
        return None, by_values, by_x


class Graph:
    """Weights and the transpose are made when first needed, and kept."""

    is_whole = True
    """It has about as many targets as sources, so a layer should aggregate at its narrower end."""
    joined, finished = staticmethod(dense.joined), staticmethod(dense.finished)

    def __init__(self, adjacency: Adjacency) -> None:
        self.adjacency = adjacency

    @cached_property
    def transposition(self) -> tuple[Adjacency, Tensor]:
        other, order = self.adjacency.transposed()
        return self.adjacency if self.adjacency.symmetric else other, order

    @cached_property
    def _transposed(self) -> Self:
        return type(self)(self.transposition[0])

    @property
    def transposed(self) -> Self:
        return self if self.adjacency.symmetric else self._transposed

    @cached_property
    def rows(self) -> Tensor:
        return self.adjacency.rows()

    def sparse(self, values: Tensor) -> Tensor:
        own = self.adjacency
        parts = (own.indptr, own.indices.to(own.indptr.dtype), values, (own.targets, own.sources))
        return torch.sparse_csr_tensor(*parts, check_invariants=False)

    def product(self, values: Tensor, x: Tensor) -> Tensor:
        """It records no gradient."""
        out = x.new_empty(self.adjacency.targets, x.shape[1])
        return torch.addmm(out, self.sparse(values.to(x.dtype)), x, beta=0, out=out)

    def weighted(self, x: Tensor, values: Tensor) -> Tensor:
        return _Weighted.apply(self, values, x)

    def _degrees_to(self, power: float) -> Tensor:
        lengths = self.adjacency.lengths()
        return torch.where(lengths > 0, lengths.float() ** power, 0)

    def _gcn_weights_of(self, entries: Adjacency) -> Tensor:
        scales = self._degrees_to(-0.5)
        return entries.of_targets(scales).mul_(entries.of_sources(scales))

    @cached_property
    def _gcn_weights(self) -> Tensor:
        return self._gcn_weights_of(self.adjacency)

    @cached_property
    def _gcn_weights_back(self) -> Tensor:
        if self.transposed is self:
            return self._gcn_weights
        return self._gcn_weights_of(self.transposed.adjacency)

    @cached_property
    def _mean_weights(self) -> Tensor:
        return self.adjacency.of_targets(self._degrees_to(-1))

    @cached_property
    def _mean_weights_back(self) -> Tensor:
        return self.transposed.adjacency.of_sources(self._degrees_to(-1))

    def normalised(self, x: Tensor) -> Tensor:
        """The sum with weights 1 / sqrt(entries of the target · entries of the source)."""
        return _Linear.apply(
            x,
            lambda x: self.product(self._gcn_weights, x),
            lambda x: self.transposed.product(self._gcn_weights_back, x),
        )

    def _mean(self, x: Tensor) -> Tensor:
        return self.product(self._mean_weights, x)

    def mean(self, x: Tensor) -> Tensor:
        return _Linear.apply(
            x, self._mean, lambda x: self.transposed.product(self._mean_weights_back, x)
        )

    def reduced(self, x: Tensor, reducer: str) -> Tensor:
        """The `sum` or the `max`."""
        ones = self.sparse(x.new_ones(len(self.adjacency.indices)))
        return torch.sparse.mm(ones, x, {"max": "amax"}.get(reducer, reducer))

    def with_mean(self, x: Tensor) -> tuple[Tensor, ...]:
        """Side by side, these are each target's own row and the mean of its sources'."""
        return x, self.mean(x)

    def attend(
        self, x: Tensor, of_sources: Tensor, of_targets: Tensor, slope: float, drop: float = 0
    ) -> Tensor:
        """GAT. `x` is by node, head and column, and scores are by node and head."""
        own, rows, heads = self.adjacency, self.rows, []
        for part, source, target in zip(x.unbind(1), of_sources.T, of_targets.T, strict=True):
            scores = own.of_sources(source) + target.index_select(0, rows)
            scores = leaky_relu(scores, slope)
            tops = torch.segment_reduce(scores.detach(), "max", offsets=own.indptr, unsafe=True)
            weights = (scores - tops.index_select(0, rows)).exp()
            sums = torch.segment_reduce(weights, "sum", offsets=own.indptr, unsafe=True)
            weights = dropout(weights, drop) if drop else weights
            # No clamp: a sum may be exactly 1, and PyTorch's gradient there varies by release.
            heads.append(self.weighted(part, weights) / (sums + (sums == 0))[:, None])
        return torch.stack(heads, 1)
