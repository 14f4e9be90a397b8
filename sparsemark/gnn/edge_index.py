"""From PyG's `edge_index` to a graph, which is kept for as long as that tensor lives unchanged."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from sparsemark.errors import UserError
from sparsemark.gnn import generated
from sparsemark.gnn.adjacency import from_edges
from sparsemark.gnn.graph import Graph

_known = WeakIdKeyDictionary()


@dataclass(frozen=True)
class Edges:
    graph: Graph
    places: Tensor
    """Of each entry among the edges. A loop that was added comes after them all."""

    def weights_of(self, edge_weight: Tensor) -> Tensor:
        return torch.cat([edge_weight, edge_weight.new_ones(1)]).index_select(0, self.places)


def edges_of(edge_index: Tensor, shape: tuple[int, int], loops: str | None) -> Edges:
    """`shape` is targets by sources. `loops` gives each node exactly `one`, or `another`."""
    if not isinstance(edge_index, Tensor):
        raise UserError(f"edge_index must be a tensor, not {type(edge_index).__name__}")
    kept: dict[object, Edges] = {}
    if not edge_index.is_inference():  # Or there is no telling whether it has changed.
        if edge_index not in _known or _known[edge_index][0] != edge_index._version:
            _known[edge_index] = (edge_index._version, {})
        kept = _known[edge_index][1]
    if (shape, loops) not in kept:
        with torch.inference_mode(False), torch.no_grad():
            kept[shape, loops] = _arranged(*_ends(edge_index, shape), shape, loops)
    return kept[shape, loops]


def _ends(edge_index: Tensor, shape: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Targets and sources."""
    if edge_index.layout != torch.strided:
        pairs = edge_index.to_sparse_coo().coalesce()
        if pairs.shape != shape or bool((pairs.values() != 1).any()):
            raise UserError(
                f"a sparse adjacency must be {shape[0]} x {shape[1]} and hold only ones: "
                "give weights as edge_index and edge_weight"
            )
        return pairs.indices()[0], pairs.indices()[1]
    if edge_index.dim() != 2 or len(edge_index) != 2 or edge_index.is_floating_point():
        raise UserError(f"edge_index must be two rows of integers, not {tuple(edge_index.shape)}")
    sources, targets = edge_index.as_subclass(Tensor)
    for name, ends, count in (("target", targets, shape[0]), ("source", sources, shape[1])):
        if len(outside := ends[(ends < 0) | (ends >= count)]):
            raise UserError(f"edge_index has the {name} {int(outside[0])}, but x has {count} rows")
    return targets, sources


def _arranged(targets: Tensor, sources: Tensor, shape: tuple[int, int], loops: str | None) -> Edges:
    places = torch.arange(len(targets), device=targets.device)
    if loops:
        nodes, is_loop = torch.arange(min(shape), device=targets.device), targets == sources
        is_loop &= loops == "one"
        own = torch.full_like(nodes, len(targets))
        own.scatter_reduce_(0, targets[is_loop].long(), places[is_loop], "amax", include_self=False)
        places = torch.cat([places[~is_loop], own])
        targets, sources = (torch.cat([ends[~is_loop], nodes]) for ends in (targets, sources))
    adjacency, order = from_edges(targets, sources, shape)
    places = places.index_select(0, order).to(order.dtype)
    return Edges(generated.graph_for(adjacency.with_symmetry()), places)
