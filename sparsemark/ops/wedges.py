"""The two parts of a search for triangles: a core for the tensor cores, and tiles to stream."""

from dataclasses import dataclass

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array
from sparsemark.ops.graph import SPAN
from sparsemark.ops.orient import Oriented

CHUNK = 8
TILE_SIZES = (512, 1024, 2048)
CORE_TILE = 128
CORE_SLAB = 512
MAX_CORE = 32768


@dataclass(frozen=True)
class CoreCosts:
    """As the number of ids that the streaming kernel looks up in the same time."""

    launch: float
    pair: float
    triple: float


def hub_degrees(lists: Oriented) -> Array:
    """On the host: the mean out-degree of each CORE_TILE vertices, up to MAX_CORE."""
    return CHUNK / CORE_TILE * np.diff(runtime.to_host(lists.starts[: MAX_CORE + 1 : CORE_TILE]))


def choose_core(degrees: Array, vertices: int, costs: CoreCosts) -> int:
    """The core that saves the most look-ups, net of its own cost."""
    if not (8, 0) <= runtime.device().capability < (10, 0):  # Others lack binary tensor cores.
        return 0
    if not len(degrees):
        return 0
    saved = (degrees**2).cumsum() * (CORE_TILE / 2)
    sizes = CORE_TILE * np.arange(1.0, len(degrees) + 1)
    gain = saved - costs.launch - costs.pair * sizes**2 / 2 - costs.triple * sizes**3 / 6
    if sizes[-1] + CORE_TILE > vertices:  # With the last few, nothing is left to stream.
        sizes[-1] = vertices
        gain[-1] += costs.launch
    return int(sizes[gain.argmax()]) if gain.max() > 0 else 0


def whole_tiles(count: int, vertices: int) -> int:
    """The nearest size that a bit matrix of the first `count` vertices can have."""
    return blocks_for(min(count, vertices, MAX_CORE), CORE_TILE) * CORE_TILE


def core_slabs(core: int) -> Array:
    """Room for the bit matrix of slabs.cuh."""
    return runtime.arrays().empty(core * blocks_for(core, CORE_SLAB) * CORE_SLAB // 32, np.uint32)


def core_blocks(core: int) -> int:
    tiles = core // CORE_TILE
    return tiles * (tiles + 1) // 2


def _choose_tile(items: int) -> int:
    """The largest tile that still leaves every multiprocessor several."""
    enough = items // (6 * runtime.device().multiprocessors)
    return max(size for size in TILE_SIZES if size <= max(enough, TILE_SIZES[0]))


def plan_stream(lists: Oriented, edges: int, core: int, tile: int | None) -> tuple:
    """The blocks of a kernel on stream.cuh, and then its STREAM_PARAMETERS.

    The tasks are in the order of the in-lists.
    """
    xp = runtime.arrays()
    launch = runtime.Kernels("triangles/wedge_plan.cu", CHUNK=CHUNK, SPAN=SPAN).launch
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
    return count, *work
