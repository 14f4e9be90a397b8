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


def _checking(a: Csr, b: Csr) -> Array:
    """A `Summary` that will hold the factors' faults."""
    summary = runtime.arrays().zeros(READ_WORDS + GROUPS * (1 + SAMPLES) // 2, np.uint64)
    for number, factor in enumerate([a] if same_pattern(a, b) else [a, b]):
        pattern = (factor.indptr, factor.indices, *factor.shape, factor.entries)
        blocks = _blocks(factor.entries + factor.shape[0] + 1)
        kernels_for(target_of(a)).launch("check", blocks, *pattern, number, summary)
    return summary


def _blocks(threads: int) -> int:
    return min(
        BLOCKS_A_MULTIPROCESSOR * runtime.device().multiprocessors, blocks_for(threads, BLOCK)
    )


def _read(a: Csr, b: Csr, summary: Array) -> Array:
    words = runtime.to_host(summary)
    require_sound(a, b, words[:2], words[:2] if same_pattern(a, b) else words[2:4])
    return words


def check(a: Csr, b: Csr) -> None:
    _read(a, b, _checking(a, b))


def analyse(a: Csr, b: Csr) -> Analysis:
    """It also checks the factors."""
    xp, launch, rows = runtime.arrays(), kernels_for(target_of(a)).launch, a.shape[0]
    summary = _checking(a, b)
    factors, offsets = arrays_of(a, b), xp.empty(rows + 1, np.int64)
    lanes = min(32, 1 << (a.entries // (ENTRIES_A_LANE * rows + 1)).bit_length())
    blocks = _blocks(max(rows * lanes, a.entries // ENTRIES_A_LANE))
    launch("classify", blocks, *factors, rows, lanes, offsets, summary)
    launch("sample", GROUPS * SAMPLES, *factors, summary)
    order = xp.empty(min(rows, a.entries), np.int32)

    words = _read(a, b, summary)
    products = int(words[HEAD_WORDS - 1])
    # This runs while the host tunes.
    launch("arrange", blocks_for(rows + 1, BLOCK), rows, offsets, order, summary)
    tallies = words[HEAD_WORDS:READ_WORDS].reshape(GROUPS, -1).tolist()
    return Analysis(groups.groups_of(tallies, b.shape[1]), products, order, offsets)
