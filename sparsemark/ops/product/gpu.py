"""A·B on the GPU: analyse, count each row's entries, allocate C, and fill it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from sparsemark.cuda import budgets, runtime, streams
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array, Csr, offset_type
from sparsemark.ops.product import gpu_accumulators, result, tuner
from sparsemark.ops.product.factors import values_of
from sparsemark.ops.product.gpu_accumulators import Accumulator, Step, target_of
from sparsemark.ops.product.gpu_analysis import analyse, check
from sparsemark.ops.product.groups import group_of, unsampled
from sparsemark.ops.product.tuner import Bin, Machine

Product = tuple[Csr, list[Bin[Accumulator]]]

WIDE = 0.6
"""Rows that span this share of C's columns are taken to span all."""
SMALL_COLUMNS = 1 << 14
SMALL_CELLS = 80 << 20
SMALL_ENTRIES = 1 << 19

_compiled: set[Accumulator] = set()


class Part(NamedTuple):
    """A bin with its arguments: one launch counts its rows, and another fills them."""

    bin: Bin[Accumulator]
    rows: Array
    cols: int
    notes: Array

    def launch(self, step: Step, name: str, shared: tuple[Array, ...]) -> Callable[[], None]:
        rows, pieces = self.bin.rows, self.bin.pieces
        own = (self.rows, rows, self.cols, pieces, self.notes)
        blocks = blocks_for(rows, step.rows_a_block) * pieces
        return partial(step.kernels.launch, name, blocks, *shared, *own)


def multiply(a: Csr, b: Csr, machine: Machine[Accumulator] | None = None) -> Product:
    """The factors share their types of offsets and values."""
    if machine is None and _is_small(a, b):
        check(a, b)
        return _in_one_bin(a, b, gpu_accumulators.fixed(target_of(a), "dense", 256))
    groups, products, order, offsets = analyse(a, b)
    result.refuse_early(a, b, products, runtime.arrays(), budgets.free_bytes)
    parts, first = [], 0
    for one in tuner.tune(groups, machine or gpu_accumulators.machine(target_of(a))):
        parts.append(_part(one, order[first : first + one.rows], b))
        first += one.rows
    return _multiply(a, b, parts, offsets)


def _is_small(a: Csr, b: Csr) -> bool:
    """Whether scanning all columns for each row takes less time than an analysis would."""
    (rows, inner), cols = a.shape, b.shape[1]
    narrow = cols > 0 and max(inner, cols) <= SMALL_COLUMNS
    few = rows * max(cols, SMALL_COLUMNS // 4) <= SMALL_CELLS
    return narrow and few and a.entries + b.entries <= SMALL_ENTRIES


def bins_of(a: Csr, b: Csr) -> list[Bin[Accumulator]]:
    """Those of `multiply`, before any rows are spilled."""
    if _is_small(a, b):
        return multiply(a, b)[1]
    return tuner.tune(analyse(a, b).groups, gpu_accumulators.machine(target_of(a)))


def multiply_fixed(a: Csr, b: Csr, accumulator: Accumulator) -> Csr:
    """All rows in their own order, with no analysis and no check of the factors."""
    return _in_one_bin(a, b, accumulator)[0]


def _in_one_bin(a: Csr, b: Csr, accumulator: Accumulator) -> Product:
    xp, rows, cols = runtime.arrays(), a.shape[0], b.shape[1]
    # Rows that a hash table spills are taken to be large, and wide only if there are few columns.
    any_rows = unsampled(group_of(entries=32, size=14), rows, min(cols, 1 << 16))
    any_rows = any_rows._replace(cols=max(cols, 1))
    part = _part(Bin(accumulator, 1, [any_rows], rows), xp.arange(rows, dtype=np.int32), b)
    return _multiply(a, b, [part], xp.zeros(rows + 1, np.int64))


def _part(one: Bin[Accumulator], rows: Array, b: Csr) -> Part:
    xp, cols = runtime.arrays(), b.shape[1]
    if not one.accumulator.least_span:  # See slab.cu.
        words = 2 * blocks_for(cols, 64) + one.pieces * cols * values_of(b).itemsize // 4
        return Part(one, rows, cols, xp.zeros(one.rows * words, np.int32))
    notes = rows  # Where no kernel reads them, any array will do.
    if one.accumulator.spills:
        notes = xp.zeros(1 + one.rows, np.int32)
    elif one.pieces > 1:
        notes = xp.empty(one.rows * one.pieces, np.int32)
    return Part(one, rows, cols if one.groups[-1].spread > WIDE else 0, notes)


def _multiply(a: Csr, b: Csr, parts: list[Part], offsets: Array) -> Product:
    xp, shared = runtime.arrays(), (*gpu_accumulators.arrays_of(a, b), offsets)
    _count(parts, shared)
    spills = [spill for part in parts if (spill := _spill(a, b, part))]
    _count(spills, shared)
    parts = spills + parts
    xp.cumsum(offsets, out=offsets)
    entries = int(runtime.to_host(offsets[-1:])[0])
    c = result.allocate(entries, values_of(a).dtype, xp, budgets.free_bytes)
    shared = (*c, *shared)
    streams.side_by_side([part.launch(part.bin.accumulator.fill, "fill", shared) for part in parts])
    indptr = offsets.astype(offset_type(entries), copy=False)
    return Csr((a.shape[0], b.shape[1]), indptr, *c), [part.bin for part in parts]


def _count(parts: list[Part], shared: tuple[Array, ...]) -> None:
    if new := {part.bin.accumulator for part in parts} - _compiled:
        loads = {one.count.kernels: "count" for one in new} | {
            one.fill.kernels: "fill" for one in new
        }
        runtime.load_together(partial(kernels.load, name) for kernels, name in loads.items())
        _compiled.update(new)
    streams.side_by_side(
        [part.launch(part.bin.accumulator.count, "count", shared) for part in parts]
    )


def _spill(a: Csr, b: Csr, part: Part) -> Part | None:
    """The rows that needed more room than the samples of their bin."""
    if not (part.bin.accumulator.spills and (count := int(runtime.to_host(part.notes[:1])[0]))):
        return None
    largest = max(part.bin.groups, key=lambda group: group.most_products)
    accumulator = gpu_accumulators.chooser(target_of(a)).for_any_row(largest)
    return _part(Bin(accumulator, 1, [largest], count), part.notes[1:], b)
