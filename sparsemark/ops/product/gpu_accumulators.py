"""The GPU's accumulators: their kernels, what they cost, and which rows they suit.

The costs and thresholds were measured on an H100.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import WARP, Kernels
from sparsemark.data.csr import Array, Csr
from sparsemark.ops.product import tuner
from sparsemark.ops.product.factors import values_of
from sparsemark.ops.product.groups import Group
from sparsemark.ops.product.tuner import Costs, Machine

KIB = 1024
MERGE_BLOCK = 128
LAUNCH_NS = 4000.0
NEAR = 1 / 8
"""Neighbouring rows that span no more of the columns probably share their lists."""
SPARSE = 64
"""With more columns than this for each product, scanning a bitmap costs more than sorting."""
LEAST_SPAN = 2048
"""In a narrower piece, a block's threads would wait for each other's sums."""
MOST_SLAB_BYTES = 1 << 28
"""For a group's rows, as samples may overrate C."""
FEW_ROWS = 500
"""They cannot fill the GPU with small blocks."""


class Target(NamedTuple):
    """What kernels are compiled for."""

    offset: str
    value_bytes: int
    shared_bytes: int
    threads_each: int

    @property
    def macros(self) -> dict[str, Any]:
        return {"OFFSET": self.offset, "VALUE": "float" if self.value_bytes == 4 else "double"}

    @property
    def narrow(self) -> bool:
        """Whether offsets and values both have 32 bits."""
        return self.offset == "int32" and self.value_bytes == 4


class Step(NamedTuple):
    """The kernel that counts a bin's rows, or that fills them."""

    kernels: Kernels
    rows_a_block: int


class Window(NamedTuple):
    threads: int
    kib: int
    """Of shared memory, for a block."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Accumulator(tuner.Accumulator):
    count: Step
    fill: Step
    spills: bool = False


FILL_WINDOWS = (Window(256, 36), Window(512, 74), Window(1024, 112))
COUNT_WINDOWS = (Window(256, 26), Window(512, 55), Window(1024, 112))
PAGED_KIB = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24)


def target_of(matrix: Csr) -> Target:
    offset, value_bytes = runtime.c_type(matrix.indptr), values_of(matrix).itemsize
    device = runtime.device()
    return Target(offset, value_bytes, device.shared_bytes, device.threads_each)


def arrays_of(a: Csr, b: Csr) -> tuple[Array, ...]:
    """FACTOR_PARAMETERS."""
    return a.indptr, a.indices, a.values, b.indptr, b.indices, b.values


def _teams(
    target: Target, file: str, team: int, team_bytes: int, most: int = 4, **macros: Any
) -> Step:
    """A block is one team, or up to `most` teams of a warp."""
    teams = min(most, target.shared_bytes // team_bytes) if team == WARP else 1
    sizes = {"BLOCK": teams * team, "TEAM": team, "SHARED_BYTES": teams * team_bytes}
    return Step(Kernels(file, **{"FLIGHT": 4, **sizes, **target.macros, **macros}), teams)


def _block_bytes(target: Target, window: Window) -> int:
    return min(window.kib * KIB, target.shared_bytes - KIB)


def _room(target: Target, window: Window) -> int:
    """What a block's `Batch` leaves of its shared memory."""
    return _block_bytes(target, window) - window.threads * (12 if target.narrow else 20) - 16


def _sharing(target: Target, window: Window) -> int:
    return min(
        target.threads_each // window.threads, target.shared_bytes // _block_bytes(target, window)
    )


@cache
def _windows(target: Target, file: str, window: Window, colliding: bool) -> Step:
    macros = {"RESIDENT": _sharing(target, window), "COLLIDING": int(colliding)}
    if "bitmap" in file and window.threads == 1024:
        macros["FLIGHT"] = 2  # Two such blocks leave a thread 32 registers.
    return _teams(target, file, window.threads, _block_bytes(target, window), **macros)


@cache
def merge(target: Target, ways: int) -> Accumulator:
    kernels = Kernels("spgemm/merge.cu", BLOCK=MERGE_BLOCK, WAYS=ways, **target.macros)
    step = Step(kernels, MERGE_BLOCK)
    return Accumulator(f"merge {ways}", Costs(15, 0, 0, 4 + 0.2 * ways), count=step, fill=step)


@cache
def sort(target: Target, terms: int, counter: Window | None = None) -> Accumulator:
    """With `counter`, rows are counted in a bitmap."""

    def step(items: int, filling: int) -> Step:
        team = min(max(WARP, terms // items), 1024)
        team_bytes = terms * (4 + target.value_bytes if filling else 8)
        macros = {"ITEMS": terms // team, "SET_WORDS": 2 * terms, "FILLING": filling}
        return _teams(target, "spgemm/sort.cu", team, team_bytes, **macros)

    count = _windows(target, "spgemm/count_bits.cu", counter, False) if counter else step(16, 0)
    costs = Costs(80 + 0.9 * terms, 0, 0.85)
    return Accumulator(f"sort {terms}", costs, count=count, fill=step(8, 1))


@cache
def sort_windows(target: Target, terms: int = 4096) -> Accumulator:
    macros = {"ITEMS": 8, "SET_WORDS": 2 * terms, "RESIDENT": 2, "COLLIDING": 0}
    team_bytes = terms * (4 + target.value_bytes)
    step = _teams(target, "spgemm/sort_windows.cu", terms // 8, team_bytes, **macros)
    return Accumulator("sort in windows", Costs(4000, 15, 3), 2, True, count=step, fill=step)


def _rests_bytes(target: Target) -> int:
    return WARP * (32 if (target.offset, target.value_bytes) == ("int64", 8) else 16)


@cache
def hashed(target: Target, terms: int) -> Accumulator:
    def step(slot_bytes: int, filling: int) -> Step:
        macros = {"ITEMS": terms // WARP, "SET_WORDS": terms, "FILLING": filling}
        team_bytes = _rests_bytes(target) + 2 * terms * slot_bytes
        return _teams(target, "spgemm/hash.cu", WARP, team_bytes, **macros)

    count, fill = step(4, 0), step(4 + target.value_bytes, 1)
    return Accumulator(
        f"hash {terms}", Costs(60 + terms, 8, 0.6), spills=True, count=count, fill=fill
    )


@cache
def paged(target: Target, count_kib: int, fill_kib: int) -> Accumulator:
    def step(kib: int, filling: int) -> Step:
        macros = {"FILL_BYTES": fill_kib * KIB, "FLIGHT": 8, "FILLING": filling}
        most = 1 if kib >= 6 else 4  # Single warps waste the least shared memory.
        return _teams(target, "spgemm/paged.cu", WARP, kib * KIB, most, **macros)

    count, fill = step(count_kib, 0), step(fill_kib, 1)
    return Accumulator(f"paged {fill_kib}", Costs(100, 4, 0.2), spills=True, count=count, fill=fill)


@cache
def windowed(
    target: Target, name: str, window: Window, counter: Window, colliding: bool
) -> Accumulator:
    """`bitmap` or `dense`."""
    count = _windows(target, "spgemm/count_bits.cu", counter, colliding)
    if name == "dense":
        fill = _windows(target, "spgemm/dense.cu", window, False)
        costs = Costs(4 * window.threads, 15, 0.3, 0, 0.3)
    else:
        fill = _windows(target, "spgemm/bitmap.cu", window, colliding)
        costs = Costs(4 * window.threads, 15, 0.6, 0.3, 0.015)
    name = f"{name} {window.threads}"
    sharing = _sharing(target, window)
    return Accumulator(name, costs, sharing, True, LEAST_SPAN, count=count, fill=fill)


@cache
def slab(target: Target, window: Window) -> Accumulator:
    """It takes only a C whose rows fit its room."""
    step, costs = _windows(target, "spgemm/slab.cu", window, False), Costs(1000, 15, 0.2, 0, 0.6)
    return Accumulator("slab", costs, _sharing(target, window), True, 0, count=step, fill=step)


class Chooser:
    """The accumulator that suits a group of rows."""

    def __init__(self, target: Target) -> None:
        self._target, self._value = target, target.value_bytes
        self._fill_rooms = [(_room(target, window), window) for window in FILL_WINDOWS]
        self._count_rooms = [(_room(target, window), window) for window in COUNT_WINDOWS]
        fits = 8192 * (4 + self._value) + KIB <= target.shared_bytes
        self._most_sorted = 8192 if fits else 4096

    def __call__(self, group: Group) -> Accumulator:
        if group.ways:
            few = group.ways * group.distinct <= 260 or group.spread <= NEAR
            return merge(self._target, group.ways) if few else sort(self._target, 128)
        if self._suits_slab(group):
            return slab(self._target, self._fill_rooms[0][1])
        by_lists = group.products >= 10 * group.entries and group.most_products <= 1 << 16
        return (by_lists and self._by_lists(group)) or self.for_any_row(group)

    def _suits_slab(self, group: Group) -> bool:
        """Counting must cost more than keeping the sums, which should take no more than A or C."""
        cols = group.cols
        fits = cols * self._value <= self._fill_rooms[0][0] - 16
        small = cols <= 2 * max(group.distinct, group.entries)
        small = small and group.rows * cols * self._value <= MOST_SLAB_BYTES
        return fits and small and group.products >= max(16 * cols, 1 << 14)

    def _by_lists(self, group: Group) -> Accumulator | None:
        colliding = group.products >= 4 * group.distinct
        # The more its samples differ, the more room a group gets beyond the largest.
        margin = 1.08 * min(group.most_distinct / group.distinct, 1.2)
        span, distinct = margin * group.most_span, margin * group.most_distinct
        pages = margin * group.most_pages + 5
        fill = max(span / 32, 2 * distinct) + pages * (4 + 35 * self._value)
        if max(span / 8, fill) + KIB <= (24 if colliding else 8) * KIB:
            rests = _rests_bytes(self._target)
            sizes = [next(k for k in PAGED_KIB if k * KIB >= n + rests) for n in (span / 8, fill)]
            return paged(self._target, *sizes)
        if colliding and distinct < 512:
            return hashed(self._target, max(64, 1 << int(distinct).bit_length()))
        return None

    def for_any_row(self, group: Group) -> Accumulator:
        """One that never spills."""
        target, products, span = self._target, group.products, group.span
        most, widest = group.most_products, self._fill_rooms[-1][0] / self._value
        dense = most > 2048 and products >= span * (0.6 if span <= widest else 1.3)
        if not dense and most <= (self._most_sorted if span > SPARSE * products else 4096):
            by_bits = most >= 2048 and span <= min(150 * products, 8 * self._count_rooms[1][0])
            return sort(
                target, max(most, 128), _fitting(self._count_rooms, span / 8) if by_bits else None
            )
        if span > SPARSE * products:
            return sort_windows(target)
        # Blocks grow with their rows, even where a smaller one would have room.
        size = self._value * span if dense else span / 4 + self._value * group.distinct
        large = 2 * (most > 1 << 17 or group.rows < FEW_ROWS)
        window = _fitting(self._fill_rooms[large or most > 1 << 13 :], size)
        counter = _fitting(self._count_rooms[large:], span / 8)
        colliding = products >= 8 * group.distinct
        return windowed(target, "dense" if dense else "bitmap", window, counter, colliding)


def _fitting(rooms: list[tuple[int, Window]], size: float) -> Window:
    """The first with so many bytes of room, or else the last."""
    return next((window for room, window in rooms if room >= size), rooms[-1][1])


chooser = cache(Chooser)


def machine(target: Target) -> Machine[Accumulator]:
    return Machine(runtime.device().multiprocessors, chooser(target), LAUNCH_NS)


def fixed(target: Target, name: str, size: int) -> Accumulator:
    """One that can take all rows. `size` is a hash table's entries, or else a block's threads."""
    if name == "hash":
        return hashed(target, size)
    window, counter = (
        next(window for window in windows if window.threads == size)
        for windows in (FILL_WINDOWS, COUNT_WINDOWS)
    )
    return windowed(target, name, window, counter, True)
