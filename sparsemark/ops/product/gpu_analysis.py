"""The analysis on the GPU, which waits for the host once."""

from functools import cache
from typing import NamedTuple

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import Kernels, blocks_for
from sparsemark.data.csr import Array, Csr
from sparsemark.ops.product import groups
from sparsemark.ops.product.factors import require_sound, same_pattern
from sparsemark.ops.product.gpu_accumulators import Target, arrays_of, target_of
from sparsemark.ops.product.groups import GROUPS, SAMPLES, TALLIES, Group

BLOCK = 512
BLOCKS_A_MULTIPROCESSOR = 4
ENTRIES_A_LANE = 4
HEAD_WORDS = 5
"""Of `Summary` in analyse.cu: the faults of both factors, and the products."""
READ_WORDS = HEAD_WORDS + GROUPS * TALLIES
CONSTANTS = ("GROUPS", "WAY_STEP", "WAY_STEPS", "SHORT_SIZE", "SHORT_SIZES", "SAMPLES")
MACROS = {name: getattr(groups, name) for name in (*CONSTANTS, "SAMPLED_PRODUCTS")}


class Analysis(NamedTuple):
    groups: list[Group]
    products: int
    order: Array
    """The rows of the groups, one group after another."""
    offsets: Array
    """Zeros, for C's offsets."""


@cache
def kernels_for(target: Target) -> Kernels:
    return Kernels(
        "spgemm/analyse.cu",
        BLOCK=BLOCK,
        TEAM=BLOCK,
        FLIGHT=8,
        RESIDENT=BLOCKS_A_MULTIPROCESSOR,
        **target.macros,
        **MACROS,
    )


def analyse(a: Csr, b: Csr) -> Analysis:
    """It also checks the factors."""
    xp, launch, rows = runtime.arrays(), kernels_for(target_of(a)).launch, a.shape[0]
    summary = xp.zeros(READ_WORDS + GROUPS * (1 + SAMPLES) // 2, np.uint64)
    resident = BLOCKS_A_MULTIPROCESSOR * runtime.device().multiprocessors
    same = same_pattern(a, b)
    for number, factor in enumerate([a] if same else [a, b]):
        blocks = min(resident, blocks_for(factor.entries + factor.shape[0] + 1, BLOCK))
        pattern = (factor.indptr, factor.indices, *factor.shape, factor.entries)
        launch("check", blocks, *pattern, number, summary)

    factors, offsets = arrays_of(a, b), xp.empty(rows + 1, np.int64)
    lanes = min(32, 1 << (a.entries // (ENTRIES_A_LANE * rows + 1)).bit_length())
    blocks = min(resident, blocks_for(max(rows * lanes, a.entries // ENTRIES_A_LANE), BLOCK))
    launch("classify", blocks, *factors, rows, lanes, offsets, summary)
    launch("sample", GROUPS * SAMPLES, *factors, summary)
    order = xp.empty(min(rows, a.entries), np.int32)

    words = runtime.to_host(summary)
    *faults, products = words[:HEAD_WORDS].tolist()
    require_sound(a, b, faults[:2], faults[:2] if same else faults[2:])
    # This runs while the host tunes.
    launch("arrange", blocks_for(rows + 1, BLOCK), rows, offsets, order, summary)
    tallies = words[HEAD_WORDS:READ_WORDS].reshape(GROUPS, -1).tolist()
    return Analysis(groups.groups_of(tallies, b.shape[1]), products, order, offsets)
