"""GCN, GraphSAGE and GAT layers, with the arguments and the parameters of PyG's.

Besides `forward`, each has what a `Network` uses: `gather` is the part that has no parameters,
`update` is the rest, and `on` is both in whichever order is cheaper.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.nn.functional import normalize as unit_rows

from sparsemark.errors import UserError, at_least, unknown
from sparsemark.gnn.dense import forked, padded
from sparsemark.gnn.edge_index import edges_of

Neighbours = Any
"""A `Graph` or a `Block`."""
Parts = Sequence[Tensor]


def _in_own_type(forward: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """A layer computes in the type of its weights, also under autocast."""

    @wraps(forward)
    def guarded(layer: nn.Module, x: Any, *arguments: Any, **keywords: Any) -> Tensor:
        weight = next(layer.parameters())
        given = [x] if isinstance(x, Tensor) else list(x)
        if not all(isinstance(one, Tensor) and one.dim() == 2 for one in given):
            raise UserError("features must be tensors with two axes: the nodes, and the columns")
        given = [one.to(weight.dtype) for one in given]
        with torch.autocast(weight.device.type, enabled=False):
            return forward(layer, given[0] if len(given) == 1 else given, *arguments, **keywords)

    return guarded


def _linear(inputs: int, outputs: int, bias: bool = False) -> nn.Linear:
    return nn.Linear(at_least("in_channels", inputs, 1), at_least("out_channels", outputs, 1), bias)


class GCNConv(nn.Module):
    """x' = D^-½ (A + I) D^-½ x W + b (Kipf and Welling, ICLR 2017)."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        cached: bool = False,
        add_self_loops: bool | None = None,
        normalize: bool = True,
        bias: bool = True,
    ) -> None:
        """`cached` has no effect: a graph is always kept, and never outlives its `edge_index`."""
        super().__init__()
        self.in_channels, self.out_channels, self.normalize = in_channels, out_channels, normalize
        self.add_self_loops = normalize if add_self_loops is None else add_self_loops
        self.lin = _linear(in_channels, out_channels)
        self.bias = nn.Parameter(torch.empty(out_channels)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.lin.weight)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    @_in_own_type
    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        sparse = getattr(edge_index, "layout", torch.strided) != torch.strided
        loops = ("another" if sparse else "one") if self.add_self_loops else None  # As in PyG.
        edges = edges_of(edge_index, (len(x), len(x)), loops)
        graph = edges.graph
        if edge_weight is None and self.normalize:
            return self.on(graph, x)
        if edge_weight is None:
            return self._around(graph, lambda x: graph.reduced(x, "sum"), x)
        if edge_weight.shape != edge_index.shape[1:] or sparse:
            raise UserError("edge_weight must have a number for each column of edge_index")
        weights = edges.weights_of(edge_weight.to(x.dtype))
        if self.normalize:
            degrees = x.new_zeros(len(x)).index_add(0, graph.rows, weights)
            scales = degrees.masked_fill(degrees == 0, torch.inf).rsqrt()
            weights = weights * scales[graph.rows] * scales[graph.adjacency.indices]
        return self._around(graph, lambda x: graph.weighted(x, weights), x)

    def gather(self, graph: Neighbours, x: Tensor) -> Parts:
        return (graph.normalised(x),)

    def update(self, graph: Neighbours, parts: Parts, relu: bool = False) -> Tensor:
        return graph.joined(parts, self.lin.weight, self.bias, relu)

    def on(self, graph: Neighbours, x: Tensor, relu: bool = False) -> Tensor:
        return self._around(graph, graph.normalised, x, relu)

    def _around(
        self,
        graph: Neighbours,
        aggregate: Callable[[Tensor], Tensor],
        x: Tensor,
        relu: bool = False,
    ) -> Tensor:
        if not (graph.is_whole and self.out_channels < self.in_channels):
            return self.update(graph, (aggregate(x),), relu)
        out = aggregate(linear(x, padded(self.lin.weight)))
        return graph.finished(out[:, : self.out_channels], self.bias, relu)


class SAGEConv(nn.Module):
    """x'[v] = W_r x[v] + W_l mean(x[u]) + b (Hamilton, Ying and Leskovec, NIPS 2017)."""

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        aggr: str = "mean",
        normalize: bool = False,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if aggr not in (choices := ("mean", "sum", "add", "max")):
            raise unknown("aggr", aggr, choices)
        widths = in_channels if isinstance(in_channels, Sequence) else (in_channels, in_channels)
        self.in_channels, self.out_channels, self.normalize = in_channels, out_channels, normalize
        self.aggr = "sum" if aggr == "add" else aggr
        self.lin_l = _linear(widths[0], out_channels, bias)
        self.lin_r = _linear(widths[1], out_channels)

    def reset_parameters(self) -> None:
        self.lin_l.reset_parameters()
        self.lin_r.reset_parameters()

    @_in_own_type
    def forward(self, x: Tensor | Sequence[Tensor], edge_index: Tensor) -> Tensor:
        """`x` may be a pair: the sources' features and the targets'."""
        sources, targets = (x, x) if isinstance(x, Tensor) else x
        graph = edges_of(edge_index, (len(targets), len(sources)), loops=None).graph
        if sources is targets and self.aggr == "mean":
            out = self.on(graph, sources)
        else:
            others = (
                graph.mean(sources) if self.aggr == "mean" else graph.reduced(sources, self.aggr)
            )
            out = self.update(graph, (targets, others))
        return unit_rows(out) if self.normalize else out

    def gather(self, graph: Neighbours, x: Tensor) -> Parts:
        return graph.with_mean(x)

    def update(self, graph: Neighbours, parts: Parts, relu: bool = False) -> Tensor:
        weight = torch.cat([self.lin_r.weight, self.lin_l.weight], 1)
        return graph.joined(parts, weight, self.lin_l.bias, relu)

    def on(self, graph: Neighbours, x: Tensor, relu: bool = False) -> Tensor:
        if not (graph.is_whole and self.out_channels < x.shape[1]):
            return self.update(graph, self.gather(graph, x), relu)
        # One product: a second would make another pass over the wider gradient.
        both = linear(x, torch.cat([padded(self.lin_r.weight), padded(self.lin_l.weight)]))
        own, others = both.chunk(2, 1)
        return graph.finished(
            (own + graph.mean(others))[:, : self.out_channels], self.lin_l.bias, relu
        )


class GATConv(nn.Module):
    """x'[v] = Σ softmax(leaky_relu(a_src·W x[u] + a_dst·W x[v])) W x[u] + b, for each head
    (Veličković et al., ICLR 2018)."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        negative_slope: float = 0.2,
        dropout: float = 0.0,
        add_self_loops: bool = True,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        self.concat, self.negative_slope = concat, negative_slope
        self.dropout, self.add_self_loops = dropout, add_self_loops
        self.lin = _linear(in_channels, at_least("heads", heads, 1) * out_channels)
        self.att_src = nn.Parameter(torch.empty(1, heads, out_channels))
        self.att_dst = nn.Parameter(torch.empty(1, heads, out_channels))
        width = out_channels * (heads if concat else 1)
        self.bias = nn.Parameter(torch.empty(width)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for weight in (self.lin.weight, self.att_src[0], self.att_dst[0]):
            nn.init.xavier_uniform_(weight)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    @_in_own_type
    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        if not isinstance(x, Tensor):
            raise UserError("this GATConv takes one tensor of features, not a pair")
        loops = "one" if self.add_self_loops else None
        return self.on(edges_of(edge_index, (len(x), len(x)), loops).graph, x)

    def gather(self, graph: Neighbours, x: Tensor) -> Parts:
        return (x,)

    def update(self, graph: Neighbours, parts: Parts, relu: bool = False) -> Tensor:
        return self.on(graph, parts[0], relu)

    def on(self, graph: Neighbours, x: Tensor, relu: bool = False) -> Tensor:
        weight = self.lin.weight.view(self.heads, self.out_channels, -1)
        # a·(W x) = (a W)·x
        scoring = (torch.cat([self.att_src, self.att_dst])[..., None] * weight).sum(2)
        messages, scores = forked(x, padded(weight).flatten(0, 1), scoring.flatten(0, 1))
        drop = self.dropout * self.training
        messages = messages.unflatten(1, (self.heads, -1))
        out = graph.attend(messages, *scores.chunk(2, 1), self.negative_slope, drop)
        out = out if out.shape[2] == self.out_channels else out[..., : self.out_channels]
        return graph.finished(out.flatten(1) if self.concat else out.mean(1), self.bias, relu)
