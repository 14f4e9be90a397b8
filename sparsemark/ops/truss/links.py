"""A graph arranged for peeling on the GPU. An edge is known by its slot in the oriented lists."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import MAX_INDEX, Array
from sparsemark.errors import Unsupported
from sparsemark.ops.graph import SPAN, Graph, edge_ends
from sparsemark.ops.orient import Oriented, orient
from sparsemark.ops.wedges import CHUNK


@dataclass(frozen=True)
class Links:
    lists: Oriented
    """Its `split` holds ascending undirected lists."""
    offsets: Array
    """Of those lists."""
    slots: Array
    """For each of their entries."""
    in_slots: Array
    """For each entry of the in-lists."""
    edge_slots: Array
    """For each of the caller's edges."""

    @property
    def edges(self) -> int:
        return len(self.edge_slots)

    @property
    def chunks(self) -> int:
        return len(self.lists.owners)


@cache
def _kernels() -> runtime.Kernels:
    return runtime.Kernels("truss/links.cu", CHUNK=CHUNK, SPAN=SPAN)


def link(graph: Graph) -> Links:
    xp, launch, vertices, edges = runtime.arrays(), _kernels().launch, graph.vertices, graph.edges
    lists = orient(graph, CHUNK)
    starts, targets, owners = lists.starts, lists.targets, lists.owners
    if (count := len(targets)) > MAX_INDEX:
        raise Unsupported(f"its padded lists have {count} slots, and the limit is {MAX_INDEX}")

    edge_slots = xp.empty(edges, np.int32)
    by_rank = (lists.rank, starts, targets)
    launch("find_slots", blocks_for(edges), edge_ends(graph, xp), edges, *by_rank, edge_slots)

    offsets, in_starts = xp.zeros(vertices + 1, np.uint32), xp.zeros(vertices + 1, np.int32)
    degrees, places = xp.empty(vertices, np.uint32), lists.places
    degrees[lists.rank] = graph.degrees.astype(np.uint32)
    xp.cumsum(degrees, dtype=np.uint32, out=offsets[1:])
    xp.cumsum((degrees - places[:, 1]).view(np.int32), dtype=np.int32, out=in_starts[1:])
    places[:, 0] = offsets[:-1]

    adjacent = (lists.split, xp.empty(2 * edges, np.int32))
    keys = xp.empty(count, np.uint32)
    launch(
        "link_outward", blocks_for(count), starts, targets, owners, offsets, count, *adjacent, keys
    )
    in_slots = xp.argsort(keys, kind="stable")[:edges].astype(np.int32)
    inward = (in_slots, in_starts, owners, offsets, vertices, edges)
    launch("link_inward", blocks_for(edges, SPAN), *inward, *adjacent)
    return Links(replace(lists, in_starts=in_starts), offsets, adjacent[1], in_slots, edge_slots)


def write_truss(links: Links, marks: Array, kept: Array) -> None:
    blocks = blocks_for(links.edges, SPAN)
    _kernels().launch("write_truss", blocks, links.edge_slots, links.edges, marks, kept)


def write_trussness(links: Links, levels: Array, out: Array) -> None:
    blocks = blocks_for(links.edges, SPAN)
    _kernels().launch("write_trussness", blocks, links.edge_slots, links.edges, levels, out)
