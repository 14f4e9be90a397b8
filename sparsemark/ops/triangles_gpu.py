"""Triangle counting on the GPU.

A `plan_*` function orders and orients a graph that is on the GPU, and returns a counter. The
counter writes the number of triangles to a device array of one uint64, and never waits for the
host. It may be called any number of times, on one stream at a time.
"""

from collections.abc import Callable
from functools import partial

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops import wedges
from sparsemark.ops.graph import Graph
from sparsemark.ops.orient import Oriented, has_short_lists, orient
from sparsemark.ops.wedges import CHUNK, CORE_TILE, MAX_CORE

Counter = Callable[[Array], Array]

CORE_COSTS = wedges.CoreCosts(launch=1.5e7, pair=0.1, triple=1e-3)


def plan_auto(graph: Graph) -> Counter:
    return plan_merge(graph) if has_short_lists(graph) else plan_tiled(graph)


def plan_merge(graph: Graph) -> Counter:
    """A thread for each edge merges two lists."""
    lists = orient(graph)
    arguments = (lists.starts, lists.targets, lists.owners, graph.edges)
    kernels, blocks = runtime.Kernels("triangles/count_merge.cu"), blocks_for(graph.edges)

    def count(total: Array) -> Array:
        total.fill(0)
        kernels.launch("count_by_merging", blocks, *arguments, total)
        return total

    return count


def plan_tiled(graph: Graph, tile: int | None = None, core: int | None = None) -> Counter:
    """Tensor cores take the `core` vertices of highest degree; tiles of `tile` items the rest.

    Both are chosen from the graph unless given.
    """
    lists = orient(graph, CHUNK, in_lists=True)
    if core is None:
        core = wedges.choose_core(wedges.hub_degrees(lists), graph.vertices, CORE_COSTS)
    core = wedges.whole_tiles(core, graph.vertices)
    steps = []
    if core:
        steps.append(_plan_core(lists, core))
    if core < graph.vertices:
        steps.append(_plan_stream(lists, graph.edges, core, tile))

    def count(total: Array) -> Array:
        total.fill(0)
        for step in steps:
            step(total)
        return total

    return count


def _plan_core(lists: Oriented, core: int) -> Callable[[Array], None]:
    bits = wedges.core_slabs(core)
    macros = {"CHUNK": CHUNK, "TILE": CORE_TILE, "MAX_CORE": MAX_CORE}
    launch = runtime.Kernels("triangles/count_core.cu", **macros).launch
    rows = (lists.starts, lists.targets, lists.vertices)

    def add(total: Array) -> None:
        launch("build_core", blocks_for(32 * core), *rows, core, bits)
        launch("count_core", wedges.core_blocks(core), bits, core, total)

    return add


def _plan_stream(
    lists: Oriented, edges: int, core: int, tile: int | None
) -> Callable[[Array], None]:
    kernels = runtime.Kernels("triangles/count_stream.cu", CHUNK=CHUNK)
    return partial(
        kernels.launch, "count_by_streaming", *wedges.plan_stream(lists, edges, core, tile)
    )
