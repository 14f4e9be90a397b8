"""A·B on the CPU's threads: analyse, count each part's entries, allocate C, and fill it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numba
import numpy as np
import psutil

from sparsemark.data.csr import Array, Csr, offset_type
from sparsemark.errors import Unsupported
from sparsemark.ops.product import cpu_division, result, tuner
from sparsemark.ops.product.cpu_analysis import Analysis, analyse, lists_of, pack
from sparsemark.ops.product.cpu_division import Prediction
from sparsemark.ops.product.cpu_kernels import BITMAP, DENSE, MERGE, Lists, Parts, Scratch, work
from sparsemark.ops.product.factors import values_of
from sparsemark.ops.product.groups import GROUPS, Group
from sparsemark.ops.product.tuner import Accumulator, Bin, Costs, Machine

CODES = {"merge": MERGE, "bitmap": BITMAP, "dense": DENSE}
WIDEST_DENSE = 32
"""A row with more columns than this for each product is too unlike its samples for `dense`."""
MOST_MERGED = 1 << 16
ENTRIES_A_THREAD = 4000
PRODUCTS_A_THREAD = 20_000
"""With fewer, waking a thread takes longer than its work."""
PADDING = 128
"""Elements between the threads' scratch arrays, which so share no cache line."""


@dataclass(frozen=True)
class Record:
    """How a product was divided, and what came of it."""

    indptr: Array
    analysis: Analysis
    bins: list[Bin]
    parts: Parts
    asked_parts: int
    """Before heavy rows were cut out, and empty parts dropped."""
    busy_ns: Array
    """Of each thread, in counting and filling."""
    prediction: Prediction | None

    @cached_property
    def predicted_ns(self) -> list[float]:
        prediction = self.prediction or Prediction(self.indptr, self.analysis, self.bins)
        return cpu_division.loads(self.parts, prediction, len(self.busy_ns))


def machine(threads: int, packing: float | None) -> Machine[Accumulator]:
    """The costs cover counting and filling. `packing` is None if B is not packed."""
    count, mark = (0.8, 1.6) if packing is None else (1.5 * packing, 1.5 * packing)
    bitmap = Accumulator("bitmap", Costs(40, 10, count + mark + 0.7, 3.5, 3e-4), splits=True)
    dense = Accumulator("dense", Costs(40, 10, count + 0.7, 0.5, 0.7), splits=True)
    merges = [Accumulator("merge", Costs(20, 20, count + 1 + 2 * n, 0.5)) for n in range(17)]

    def cheapest(group: Group) -> Accumulator:
        rounds = min(int(group.entries - 0.5).bit_length(), 16)
        choices = [bitmap, dense] + [merges[rounds]] * (group.most_products <= MOST_MERGED)
        return min(choices, key=lambda one: one.costs.of(group))

    return Machine(threads, cheapest, 0)


@contextmanager
def _on_threads(threads: int) -> Iterator[None]:
    before = numba.get_num_threads()
    numba.set_num_threads(threads)
    try:
        yield
    finally:
        numba.set_num_threads(before)


def multiply(
    a: Csr, b: Csr, division: str = "tuned", parts: int | None = None, threads: int | None = None
) -> tuple[Csr, Record]:
    """The factors share their types of offsets and values."""
    most = threads or numba.get_num_threads()
    if most > numba.get_num_threads():
        raise Unsupported(f"there are only {numba.get_num_threads()} threads")
    with _on_threads(min(most, 1 + (a.entries + b.entries) // ENTRIES_A_THREAD)):
        analysis = analyse(a, b)
    result.refuse_early(a, b, analysis.products, np, _free_bytes)
    if b.shape[1] > 8 * b.entries + (1 << 20):  # Scratch arrays go by column: drop the empty ones.
        used, indices = np.unique(b.indices, return_inverse=True)
        narrow = Csr((b.shape[0], len(used)), b.indptr, indices.astype(np.int32), b.values)
        c, record = multiply(a, narrow, division, parts, threads)
        for piece in np.array_split(c.indices, 1 + (c.entries >> 16)):
            piece[:] = used[piece]
        return replace(c, shape=(a.shape[0], b.shape[1])), record

    threads = threads or min(most, 1 + analysis.products // PRODUCTS_A_THREAD)
    packs = analysis.packing <= 0.5 and analysis.products >= 4 * b.entries
    bins = tuner.tune(analysis.groups, machine(threads, analysis.packing if packs else None))
    with _on_threads(threads):
        if division == "tuned":
            prediction = Prediction(a.indptr, analysis, bins)
            parts = parts or tuner.part_count(prediction.total, threads, cpu_division.PART_NS)
            cut = cpu_division.tuned(analysis, bins, prediction, parts, threads)
        else:
            prediction, parts = None, parts or cpu_division.default_parts(division, threads)
            cut = cpu_division.plain(a.indptr, division, parts)
        c, busy_ns = _multiply(a, b, analysis.row_groups, bins, packs, cut, threads)
    return c, Record(a.indptr, analysis, bins, cut, parts, busy_ns, prediction)


def _free_bytes() -> int:
    return psutil.virtual_memory().available


def _multiply(
    a: Csr, b: Csr, row_groups: Array, bins: list[Bin], packs: bool, parts: Parts, threads: int
) -> tuple[Csr, Array]:
    (rows, _), (_, cols), dtype = a.shape, b.shape, values_of(a).dtype
    codes, merged = np.zeros((GROUPS, 2), np.uint64), 0
    for code, group in ((CODES[one.accumulator.name], g) for one in bins for g in one.groups):
        codes[group.number] = code, min(WIDEST_DENSE * group.most_products, cols)
        merged = max(merged, group.most_products * (code == MERGE))
    factors = (lists_of(a), lists_of(b))
    shared = (*factors, pack(b if packs else None, factors[1]), row_groups, codes, parts)
    scratch, busy_ns = _scratch(threads, cols, merged, dtype), np.zeros(threads, np.int64)

    places = np.zeros(len(parts.firsts) + 1, np.int64)
    nothing = _output(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, dtype))
    work(*shared, scratch, nothing, places[1:], busy_ns)
    np.cumsum(places, out=places)
    entries = int(places[-1])
    indptr: Array = np.empty(rows + 1, offset_type(entries))
    indptr[0] = 0
    indices, values = result.allocate(entries, dtype, np, _free_bytes)
    work(*shared, scratch, _output(indptr, indices, values), places, busy_ns)
    return Csr((rows, cols), indptr, indices, values), busy_ns


def _output(indptr: Array, indices: Array, values: Array) -> Lists:
    return Lists(indptr, indptr[1:], indices.view(np.uint32), values)


def _scratch(threads: int, cols: int, merged: int, dtype: np.dtype) -> Scratch:
    """Each array has a row for each thread. The system provides only the pages that are used."""
    shapes = [
        (cols, np.uint16),
        (cols >> 6, np.uint64),
        (cols >> 12, np.uint64),
        (cols, dtype),
        (cols, dtype),
        (2 * merged, np.uint32),
        (2 * merged, dtype),
        (merged, np.uint64),
    ]
    return Scratch(*(np.zeros((threads, size + PADDING), kind) for size, kind in shapes))
