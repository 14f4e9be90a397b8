"""The models that are trained: layers of one kind, with a ReLU between them."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from torch import Tensor, nn

from sparsemark.errors import UserError, unknown
from sparsemark.gnn.layers import GATConv, GCNConv, Neighbours, Parts, SAGEConv
from sparsemark.gnn.limits import HEADS

LAYERS = {"gcn": GCNConv, "sage": SAGEConv, "gat": GATConv}


def stack(model: str, widths: Sequence[int], kinds: Mapping[str, type] = LAYERS) -> nn.ModuleList:
    """A GAT's hidden layers have HEADS heads side by side, and its last has one."""
    if model not in kinds:
        raise unknown("model", model, kinds)
    if len(widths) < 2:
        raise UserError("a network needs at least two widths: its features' and its classes'")
    if model != "gat":
        return nn.ModuleList(kinds[model](*pair) for pair in pairwise(widths))
    if any(width % HEADS for width in widths[1:-1]):
        raise UserError(f"a GAT's hidden width must be a multiple of its {HEADS} heads")
    hidden = (kinds[model](a, b // HEADS, HEADS) for a, b in pairwise(widths[:-1]))
    return nn.ModuleList([*hidden, kinds[model](*widths[-2:])])


class Network(nn.Module):
    """`widths` go from the features' to the number of classes."""

    def __init__(self, model: str, widths: Sequence[int]) -> None:
        super().__init__()
        self.model, self.widths, self.convs = model, list(widths), stack(model, widths)

    def gather(self, graph: Neighbours, features: Tensor) -> Parts:
        """What the first layer needs. No weight enters it, so it can be kept or made ahead."""
        return self.convs[0].gather(graph, features)

    def forward(self, graphs: Sequence[Neighbours], gathered: Parts) -> Tensor:
        """Takes a graph for each layer."""
        last = len(self.convs) - 1
        x = self.convs[0].update(graphs[0], gathered, relu=last > 0)
        for number in range(1, last + 1):
            x = self.convs[number].on(graphs[number], x, relu=number < last)
        return x
