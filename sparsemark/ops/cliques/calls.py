"""Cliques as functions. docs/cliques.md is their manual."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from sparsemark.cuda import host_memory
from sparsemark.data.csr import Array, Csr, as_csr
from sparsemark.errors import UserError, at_least, unknown
from sparsemark.ops.cliques import count
from sparsemark.ops.cliques.expand import Expansion
from sparsemark.ops.cliques.placement import MODES
from sparsemark.ops.graph import Graph, arrays_of, simple_graph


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
        budget = host_memory.room_within(budget)
    graph = graph_within(as_csr(matrix), budget, arrays_of("gpu"))
    return Expansion(graph, k, memory, budget).cliques()


def bytes_of(memory_gib: float | None) -> int | None:
    if memory_gib is None:
        return None
    if isinstance(memory_gib, bool) or not (
        isinstance(memory_gib, Real) and 0 < memory_gib < np.inf
    ):
        raise UserError(f"memory_gib must be a positive number or None, not {memory_gib!r}")
    return int(memory_gib * 2**30)


def graph_within(matrix: Csr, budget: int | None, xp: Any) -> Graph:
    """Under a budget the graph starts on the host, so that all it takes of the GPU counts."""
    return simple_graph(matrix, xp if budget is None else np)
