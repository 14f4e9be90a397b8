"""What `ktruss` and `trussness` share: their inputs, their check, and most of their variants.

A result has a value for each edge: 1 if it is in the k-truss, or its trussness. Both checks rest on
two facts, which a count of supports by an algorithm of its own establishes.

- No value is too high if each edge has the triangles that its value needs, among edges of at least
  that value. If the values also add up to the known answer, each is right.
- No value is too low if there is an order of leaving, never by falling value, in which no edge has
  the triangles for a higher value among the edges that have not left before it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsemark.columns import ANSWER_ONLY
from sparsemark.cuda import runtime
from sparsemark.data.csr import Array
from sparsemark.harness.spec import (
    Axis,
    Inputs,
    Offer,
    Problem,
    Reporting,
    Run,
    Variant,
    Verdict,
    exactly,
    one_of,
)
from sparsemark.ops.graph import Graph, edge_ends, simple_graph, upper_entries
from sparsemark.ops.truss import peel
from sparsemark.ops.wedges import MAX_CORE
from sparsemark.workloads import _masked


@dataclass(frozen=True)
class Setting:
    """All that a plan sees."""

    graph: Graph
    k: int | None
    """None asks for each edge's trussness."""


class Proofs:
    """The two facts, for values in host memory."""

    def __init__(self, setting: Setting, xp: Any) -> None:
        graph, self._k = setting.graph, setting.k
        self.graph = graph.on_host()
        self._edges = runtime.to_host(_edge_of_entries(graph, xp))

    def _supports(self, grades: Array) -> Array:
        from sparsemark.workloads import _supports

        counts = _supports.supports(self.graph.indptr, self.graph.indices, grades[self._edges])
        counted, by_edge = counts != _supports.UNCOUNTED, np.empty(len(grades), np.int32)
        by_edge[self._edges[counted]] = counts[counted]
        return by_edge

    def too_high(self, values: Array) -> Array:
        """The edges that lack the triangles that their values need, or have no valid value."""
        invalid = values > 1 if self._k else values < 2
        if invalid.any():
            return invalid
        if self._k:
            return (values == 1) & (self._supports(values.view(np.int8)) < self._k - 2)
        return self._supports(values) < values - 2

    def none_too_low(self, values: Array, rounds: Array) -> bool:
        supports = self._supports(rounds)
        in_order = values[np.argsort(rounds)]
        final = (values == 1) | (supports < self._k - 2) if self._k else supports <= values - 2
        return bool(final.all() and (in_order[:-1] <= in_order[1:]).all())


def _edge_of_entries(graph: Graph, xp: Any) -> Array:
    upper = upper_entries(graph, xp)[1]
    edges = xp.empty(len(upper), np.int32)
    edges[upper] = xp.arange(graph.edges, dtype=np.int32)
    edges[~upper] = xp.argsort(graph.indices[upper], kind="stable").astype(np.int32)
    return edges


def prepare(inputs: Inputs, k: int | None = None) -> Problem:
    xp = inputs.xp
    setting = Setting(simple_graph(inputs.dataset.matrix, xp), k)
    out = xp.empty(setting.graph.edges, np.uint8 if k else np.int32)
    proofs = Proofs(setting, xp)
    right = None if inputs.known is not None else xp.asarray(_reference(proofs, k, out.dtype))

    def name(wrong: Array) -> str:
        u, v = edge_ends(proofs.graph)[int(wrong.argmax())]
        return f"{int(wrong.sum())} edges are wrong, such as ({u}, {v})"

    def judge(values: Array) -> Verdict:
        nonlocal right
        total = int(values.sum(dtype=np.int64))
        if right is not None:
            wrong = values != right
        elif total != inputs.known:
            return Verdict(f"the known answer is {inputs.known}", total)
        elif not (wrong := proofs.too_high(runtime.to_host(values))).any():
            right = values.copy()
        return Verdict(name(wrong) if wrong.any() else None, total)

    def offer() -> Offer:
        total = inputs.known if right is None else int(right.sum(dtype=np.int64))
        by_total = exactly(total, "right answer")
        return Offer(setting.graph.matrix, undirected=True, judge=by_total, check=ANSWER_ONLY)

    check = "proved reference" if inputs.known is None else "known answer and proof"
    return Problem(setting, (), out, judge, check, offer=offer)


def _reference(proofs: Proofs, k: int | None, dtype: np.dtype) -> Array:
    from sparsemark.ops.truss.cpu import Peeling

    peeling = Peeling(proofs.graph, k)
    values = peeling(np.empty(proofs.graph.edges, dtype))
    if proofs.too_high(values).any() or not proofs.none_too_low(values, peeling.rounds()):
        raise AssertionError("the CPU's peeling, which is the reference, failed its proof")
    return values


def scipy(setting: Setting) -> Run:
    graph, k = setting.graph, setting.k
    ends = edge_ends(graph)

    def run(out: Array) -> Array:
        alive, needed = np.arange(graph.edges), k - 2 if k else 1
        while len(alive) and needed:
            supports = _masked.supports(graph.vertices, ends[alive])
            needed = needed if k else max(needed, int(supports.min()) + 1)
            weak = supports < needed
            out[alive[weak]] = 0 if k else needed + 1
            alive = alive[~weak]
            if k and (k == 3 or not weak.any()):
                break
        out[alive] = 1
        return out

    return run


def cpu(setting: Setting) -> Run:
    from sparsemark.ops.truss.cpu import Peeling

    peeling = Peeling(setting.graph, setting.k)
    return Reporting(peeling, peeling.report)


def on_gpu(setting: Setting, **options: Any) -> Run:
    peeling = peel.Peeling(setting.graph, setting.k, **options)
    return Reporting(peeling, peeling.report)


VARIANTS = {
    "scipy": Variant(scipy, "rounds of A·A over the entries of A, on one thread", on_request=True),
    "cpu": Variant(cpu, "count once and peel, on all threads"),
    "auto": Variant(on_gpu, "count, and then peel all rounds in one launch", gpu=True),
    "peel": Variant(
        on_gpu,
        "auto with some choices set",
        gpu=True,
        options={
            "core": Axis(None, limits=(0, MAX_CORE)),
            "hubs": Axis(None, limits=(0, MAX_CORE)),
            "count_anew": one_of(*peel.RECOUNTS),
        },
        on_request=True,
    ),
}
