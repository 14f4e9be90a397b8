"""Triangle counting on the GPU.

A `plan_*` function orders and orients a graph that is on the GPU, and returns a counter. The
counter writes the number of triangles to a device array of one uint64, and never waits for the
host. It may be called any number of times, on one stream at a time.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops.graph import Graph
from sparsemark.ops.orient import SPAN, Oriented, orient

Counter = Callable[[Array], Array]

MERGE_DEGREE = 32
"""Up to this largest degree, building sets costs more than it saves."""
CHUNK = 8
TILE_SIZES = (512, 1024, 2048)
CORE_TILE = 128
CORE_SLAB = 512
MAX_CORE = 32768

# What a core costs, as the number of ids that the streaming kernel looks up in the same time.
CORE_LAUNCH_COST = 1.5e7
CORE_PAIR_COST = 0.1
CORE_TRIPLE_COST = 1e-3


def plan_auto(graph: Graph) -> Counter:
    """Merging where all lists are short, as in roads and meshes, and else tiles."""
    sparse = 0 < 2 * graph.edges <= MERGE_DEGREE * graph.vertices
    if sparse and int((graph.indptr[1:] - graph.indptr[:-1]).max()) <= MERGE_DEGREE:
        return plan_merge(graph)
    return plan_tiled(graph)


def plan_merge(graph: Graph) -> Counter:
    """A thread for each edge merges two lists."""
    lists = orient(graph)
    arguments = (lists.starts, lists.targets, lists.owners, graph.edges)
    kernels, blocks = runtime.Kernels("truss/triangles_merge.cu"), blocks_for(graph.edges)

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
    core = _choose_core(lists) if core is None else min(core, graph.vertices, MAX_CORE)
    core = blocks_for(core, CORE_TILE) * CORE_TILE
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


def _choose_core(lists: Oriented) -> int:
    """The core that saves the most look-ups, net of its own cost."""
    if not (8, 0) <= runtime.device().capability < (10, 0):  # Others lack binary tensor cores.
        return 0
    # The first chunk of every CORE_TILE-th vertex; the vertices between have lists of like length.
    marks = runtime.to_host(lists.starts[: MAX_CORE + 1 : CORE_TILE])
    if len(marks) < 2:
        return 0
    saved = ((CHUNK / CORE_TILE * np.diff(marks)) ** 2).cumsum() * (CORE_TILE / 2)
    sizes = CORE_TILE * np.arange(1.0, len(marks))
    gain = saved - CORE_LAUNCH_COST - CORE_PAIR_COST * sizes**2 / 2
    gain -= CORE_TRIPLE_COST * sizes**3 / 6
    if sizes[-1] + CORE_TILE > lists.vertices:  # With the last few, nothing is left to stream.
        sizes[-1] = lists.vertices
        gain[-1] += CORE_LAUNCH_COST
    return int(sizes[gain.argmax()]) if gain.max() > 0 else 0


def _plan_core(lists: Oriented, core: int) -> Callable[[Array], None]:
    words = core * blocks_for(core, CORE_SLAB) * CORE_SLAB // 32
    bits = runtime.arrays().empty(words, np.uint32)
    tiles = core // CORE_TILE
    macros = {"CHUNK": CHUNK, "TILE": CORE_TILE, "MAX_CORE": MAX_CORE}
    launch = runtime.Kernels("truss/triangles_core.cu", **macros).launch
    rows = (lists.starts, lists.targets, lists.vertices)

    def add(total: Array) -> None:
        launch("build_core", blocks_for(32 * core), *rows, core, bits)
        launch("count_core", tiles * (tiles + 1) // 2, bits, core, total)

    return add


def _choose_tile(items: int) -> int:
    """The largest tile that still leaves every multiprocessor several."""
    enough = items // (6 * runtime.device().multiprocessors)
    return max(size for size in TILE_SIZES if size <= max(enough, TILE_SIZES[0]))


def _plan_stream(
    lists: Oriented, edges: int, core: int, tile: int | None
) -> Callable[[Array], None]:
    xp = runtime.arrays()
    launch = runtime.Kernels("truss/wedge_plan.cu", CHUNK=CHUNK, SPAN=SPAN).launch
    offsets = (lists.starts, lists.in_starts, lists.vertices)
    slots, chunks = len(lists.targets), len(lists.owners)

    short_targets, heads = xp.empty(slots, np.uint16), xp.empty(chunks, np.int32)
    launch("shorten_lists", blocks_for(chunks), lists.targets, chunks, short_targets, heads)
    tasks = xp.empty((edges, 2), np.int32)
    in_lists = (lists.split, lists.places)
    launch("write_tasks", blocks_for(edges, SPAN), *in_lists, heads, *offsets, edges, core, tasks)

    tile = tile or _choose_tile(slots + edges)
    count = blocks_for(slots + edges, tile)
    tiles = xp.empty((count, 6), np.int32)
    launch("cut_tiles", blocks_for(count), *offsets, tile, count, tiles)

    work = (lists.starts, lists.targets, lists.owners, short_targets, lists.in_starts, tasks, tiles)
    kernels = runtime.Kernels("truss/triangles_stream.cu", CHUNK=CHUNK)
    return partial(kernels.launch, "count_by_streaming", count, *work)
