"""Cliques as functions. docs/cliques.md is their manual."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sparsemark.cuda.budgets import bytes_of, room_within
from sparsemark.data.csr import Array, Csr, as_csr
from sparsemark.errors import at_least, unknown
from sparsemark.ops.arrays import arrays_of
from sparsemark.ops.cliques import count
from sparsemark.ops.cliques.expand import Expansion
from sparsemark.ops.cliques.placement import MODES
from sparsemark.ops.graph import Graph, simple_graph


def count_cliques(matrix: Any, k: int, device: str = "gpu", memory_gib: float | None = None) -> int:
    """The exact number of k-cliques, in the graph of `count_triangles`.

    `memory_gib` caps the GPU memory that the call takes.
    """
    k, budget = at_least("k", k, 1), bytes_of(memory_gib)
    graph = graph_within(as_csr(matrix), budget, arrays_of(device))
    if device == "cpu":
        from sparsemark.ops.cliques import cpu

        return cpu.Counter(graph, k)()
    return count.Counter(graph, k, budget)()


def list_cliques(
    matrix: Any, k: int, memory: str = "device", memory_gib: float | None = None
) -> Iterator[Array]:
    """All k-cliques, found on the GPU, as NumPy arrays with a row of ascending vertices for each.

    `memory` says where the graph is kept.
    """
    k, budget = at_least("k", k, 1), bytes_of(memory_gib)
    if memory not in MODES:
        raise unknown("memory", memory, MODES)
    if memory in ("zerocopy", "hybrid"):  # Even without a budget, the graph must stay on the host.
        budget = room_within(budget)
    graph = graph_within(as_csr(matrix), budget, arrays_of("gpu"))
    return Expansion(graph, k, memory, budget).cliques()


def graph_within(matrix: Csr, budget: int | None, xp: Any) -> Graph:
    """Under a budget the graph starts on the host, so that all it takes of the GPU counts."""
    return simple_graph(matrix, xp if budget is None else np)
