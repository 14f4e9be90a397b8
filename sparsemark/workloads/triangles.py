"""Triangle counting on the simple undirected graph. A plan orders and orients it."""

from functools import partial

import numpy as np

from sparsemark.data.csr import Array, Csr, offset_type
from sparsemark.harness.spec import Axis, Inputs, Offer, Problem, Run, Variant, Workload, exactly
from sparsemark.ops import triangles_gpu
from sparsemark.ops.graph import Graph, simple_graph
from sparsemark.ops.wedges import MAX_CORE
from sparsemark.workloads import _masked


def prepare(inputs: Inputs) -> Problem:
    graph = simple_graph(inputs.dataset.matrix, inputs.xp)
    expected, check = inputs.known, "known answer"
    if expected is None:
        from sparsemark.workloads import _supports

        host = graph.on_host()
        expected = _supports.triangles(host.indptr, host.indices)
        check = "independent count"

    judge, out = exactly(expected, check), inputs.xp.empty(1, np.uint64)
    offer = partial(Offer, graph.matrix, undirected=True, judge=judge, check=check)
    return Problem(graph, (), out, lambda total: judge(int(total[0])), check, offer=offer)


def scipy(graph: Graph) -> Run:
    from sparsemark.ops import orient_cpu

    starts, targets, _ = orient_cpu.orient(graph)
    starts = starts.astype(offset_type(len(targets)))
    lower = Csr((graph.vertices,) * 2, starts, targets, np.ones(len(targets), np.int32)).to_scipy()
    blocks = _masked.row_blocks(lower)

    def run(total: Array) -> Array:
        total[0] = sum(int(part.sum()) for part in _masked.masked_products(blocks, lower))
        return total

    return run


def cpu(graph: Graph) -> Run:
    from sparsemark.ops import triangles_cpu

    return triangles_cpu.plan(graph)


WORKLOAD = Workload(
    "the number of triangles",
    prepare,
    variants={
        "scipy": Variant(scipy, "the sum of L·L over the entries of L, on one thread"),
        "cpu": Variant(cpu, "marked neighbours, on all threads"),
        "merge": Variant(triangles_gpu.plan_merge, "a thread per edge merges two lists", gpu=True),
        "tiled": Variant(
            triangles_gpu.plan_tiled,
            "lists streamed past sets in shared memory, and hubs on tensor cores",
            gpu=True,
            options={
                "tile": Axis(2048, limits=(32, 16384)),
                "core": Axis(0, limits=(0, MAX_CORE)),
            },
        ),
        "auto": Variant(triangles_gpu.plan_auto, "`tiled` or `merge`, set by the graph", gpu=True),
    },
)
