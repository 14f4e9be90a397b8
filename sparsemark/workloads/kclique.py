"""The number of k-cliques of the simple undirected graph. A plan orders, orients and places it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from sparsemark.cuda import budgets, driver
from sparsemark.data.csr import MAX_INDEX
from sparsemark.harness.spec import (
    Axis,
    Inputs,
    Offer,
    Problem,
    Reporting,
    Run,
    Variant,
    Workload,
    exactly,
    one_of,
)
from sparsemark.ops.cliques import count
from sparsemark.ops.cliques.calls import graph_within
from sparsemark.ops.cliques.expand import Expansion
from sparsemark.ops.cliques.placement import MODES
from sparsemark.ops.graph import Graph

PIVOTING_STEPS = 5 * 10**10
ORDERED_STEPS = 2 * 10**9
"""The most that a reference may take, on one thread: about a minute, and some seconds."""


@dataclass(frozen=True)
class Setting:
    """All that a plan sees."""

    graph: Graph
    """On the host if there is a budget."""
    k: int
    budget: int | None


def prepare(inputs: Inputs, k: int, memory_gib: float | None) -> Problem:
    budget = budgets.bytes_of(memory_gib)
    setting = Setting(graph_within(inputs.dataset.matrix, budget, inputs.xp), k, budget)
    expected, check = inputs.known, "known answer"
    if expected is None:
        expected, check = _reference(setting, for_cpu=inputs.xp is np), "independent count"

    judge, check = exactly(expected, check), "none" if expected is None else check
    offer = partial(Offer, setting.graph.matrix, undirected=True, judge=judge, check=check)
    nothing = inputs.xp.empty(0, np.int8)  # A count may pass any array's type: runs return it.
    return Problem(setting, (), nothing, judge, check, budget, offer)


def _reference(setting: Setting, for_cpu: bool) -> int | None:
    """The CPU's pivoting checks the GPU. A CPU variant must also agree with another algorithm: the
    GPU's where there is one, and else the count one by one. None if any would take too long."""
    from sparsemark.ops.cliques.cpu import Counter

    graph, k = setting.graph.on_host(), setting.k
    pivoted = Counter(graph, k).within(PIVOTING_STEPS)
    if pivoted is None or not for_cpu:
        return pivoted
    if driver.why_no_gpu() is None:
        other = count.Counter(graph, k, budgets.room_within(None))()
    elif pivoted > ORDERED_STEPS or (other := ordered(setting, ORDERED_STEPS)(None)) < 0:
        return None
    if other != pivoted:
        raise AssertionError(f"the two counts that are the reference disagree: {pivoted}, {other}")
    return pivoted


def fair(plan: Callable[..., Run]) -> Callable[..., Run]:
    """A count that needs no kernel is as free to every variant as it is to `auto`."""

    def planned(setting: Setting, **options: object) -> Run:
        evident = count.evident_count(setting.graph, setting.k)
        return plan(setting, **options) if evident is None else lambda _: evident

    return planned


def ordered(setting: Setting, most_steps: int = 2**62) -> Run:
    from sparsemark.ops import orient_cpu
    from sparsemark.workloads import _ordered_cliques

    starts, targets, _ = orient_cpu.orient(setting.graph)
    return lambda _: int(_ordered_cliques.count(starts, targets, setting.k, most_steps))


def cpu(setting: Setting) -> Run:
    from sparsemark.ops.cliques.cpu import Counter

    counter = Counter(setting.graph, setting.k)
    return lambda _: counter()


def expand(setting: Setting, memory: str) -> Run:
    expansion = Expansion(setting.graph, setting.k, memory, setting.budget)
    return Reporting(lambda _: expansion.count(), expansion.report, expansion.placement.restore)


def search(setting: Setting, method: str | None = None) -> Run:
    counter = count.Counter(setting.graph, setting.k, setting.budget, method)
    return Reporting(
        lambda _: counter(), lambda: {"pieces": counter.pieces, "launches": counter.launches}
    )


WORKLOAD = Workload(
    "the number of k-cliques",
    prepare,
    variants={
        "ordered": Variant(
            fair(ordered), "one by one through sorted lists, on one thread", on_request=True
        ),
        "cpu": Variant(fair(cpu), "pivoting, on all threads"),
        "expand": Variant(
            fair(expand),
            "GAMMA's expansion, level by level",
            gpu=True,
            options={"memory": one_of(*MODES)},
        ),
        "auto": Variant(search, "bit matrices, with plain search or pivoting", gpu=True),
        "search": Variant(
            search,
            "auto with its method set",
            gpu=True,
            options={"method": one_of(*count.METHODS, sweep=True)},
            on_request=True,
        ),
    },
    parameters={
        "k": Axis(4, limits=(1, MAX_INDEX)),
        "memory_gib": Axis(None, limits=(1e-6, 1e6), unset="none", changes_answer=False),
    },
    waits_for_host=True,
)
