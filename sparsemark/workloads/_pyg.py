"""The same networks in PyG's own layers. The graph comes with its loops, and is normalised once."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch_geometric import nn as pyg
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from sparsemark.gnn.adjacency import Adjacency
from sparsemark.gnn.full import FullPasses, is_worth_replaying
from sparsemark.gnn.network import Network, stack
from sparsemark.gnn.training import Data, Learner, Regime, Trainer

LAYERS = {
    "gcn": lambda *sizes: pyg.GCNConv(*sizes, normalize=False),
    "sage": pyg.SAGEConv,
    "gat": lambda *sizes: pyg.GATConv(*sizes, add_self_loops=False),
}


class PygNetwork(nn.Module):
    def __init__(self, like: Network) -> None:
        super().__init__()
        self.convs = stack(like.model, like.widths, LAYERS)
        self.load_state_dict(like.state_dict())

    def forward(self, x: Tensor, *graph: Tensor) -> Tensor:
        for conv in self.convs[:-1]:
            x = conv(x, *graph).relu()
        return self.convs[-1](x, *graph)


@lru_cache(1)
def _make_room_for(*network: object) -> None:
    """The compiler keeps a few versions of a function, and beyond them would run it uncompiled."""
    torch.compiler.reset()
    torch._dynamo.config.fail_on_recompile_limit_hit = True


def _graph(own: Adjacency, normalised: bool, form: str) -> tuple[Tensor, ...]:
    """What the layers take after the features."""

    def edges() -> tuple[Tensor, ...]:
        pairs = torch.stack([own.indices, own.rows()]).long()
        return gcn_norm(pairs, None, own.targets, add_self_loops=False) if normalised else (pairs,)

    if form != "csr":
        return edges()
    values = edges()[1] if normalised else torch.ones(len(own.indices), device=own.indices.device)
    parts = (own.indptr.long(), own.indices.long(), values, (own.targets, own.sources))
    return (torch.sparse_csr_tensor(*parts, check_invariants=False),)


def trainer(like: Network, data: Data, regime: Regime, form: str) -> Trainer:
    """`form` is a sparse matrix in `csr`, or an `edge_index`, which may be `compiled`."""
    learner = Learner(PygNetwork(like), data.labels, data.features.device)
    graph = _graph(data.adjacency, like.model == "gcn", form)
    network = learner.network
    if form == "compiled":
        _make_room_for(like.model, tuple(like.widths), torch.get_float32_matmul_precision())
        network = torch.compile(network)
    replayed = form != "csr" and is_worth_replaying(like, data)  # That one waits for the host.
    passes = FullPasses(learner, lambda: network(data.features, *graph), data.train, replayed)
    return Trainer(learner, passes, data.train, regime)
