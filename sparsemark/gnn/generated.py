"""A whole graph on the generated operators."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.nn.functional import dropout

from sparsemark.cuda.tensors import beside, view
from sparsemark.data.csr import Csr
from sparsemark.gnn import fused_dense
from sparsemark.gnn.adjacency import Adjacency
from sparsemark.gnn.graph import Graph
from sparsemark.ops.gsparse.calls import attention, spmm
from sparsemark.ops.gsparse.matrix import Matrix


class GeneratedGraph(Graph):
    joined, finished = staticmethod(fused_dense.joined), staticmethod(fused_dense.finished)

    def __init__(self, adjacency: Adjacency) -> None:
        super().__init__(adjacency)
        shape = (adjacency.targets, adjacency.sources)
        with beside(adjacency.indices):
            pattern = Csr(shape, view(adjacency.indptr), view(adjacency.indices))
            self.matrix = Matrix(pattern, symmetric=adjacency.symmetric)

    def _call(self, operator: Callable[..., Tensor], *texts: str, **operands: Any) -> Tensor:
        with beside(self.adjacency.indices):
            return operator(self.matrix, *texts, **operands)

    def weighted(self, x: Tensor, values: Tensor) -> Tensor:
        return self._call(spmm, "u * e", u=x, e=values.to(x.dtype))

    def product(self, values: Tensor, x: Tensor) -> Tensor:
        return self.weighted(x, values)

    def reduced(self, x: Tensor, reducer: str) -> Tensor:
        return self._call(spmm, "u", reducer, u=x)

    def _mean(self, x: Tensor) -> Tensor:
        return self.reduced(x, "mean")

    def attend(
        self, x: Tensor, of_sources: Tensor, of_targets: Tensor, slope: float, drop: float = 0
    ) -> Tensor:
        score = f"leaky_relu(u_score + v_score, {float(slope)!r})"
        operands = {"u": x, "u_score": of_sources, "v_score": of_targets}
        if drop:
            operands["e"] = dropout(x.new_ones(self.matrix.entries, x.shape[1], 1), drop)
        return self._call(attention, score, "u * e" if drop else "u", **operands)


def graph_for(adjacency: Adjacency) -> Graph:
    """The fastest kind for its device."""
    return (GeneratedGraph if adjacency.indices.is_cuda else Graph)(adjacency)
