"""The CPU's accumulators, and the loop in which its threads take parts.

They share a file because Numba's cache notices edits only to the file of the function it compiled.

Indices are unsigned, which spares Numba's test for negative ones. Arrays that go by column start at
the row's first column, so that a banded matrix stays in the cache.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from sparsemark.data.csr import Array
from sparsemark.ops.intrinsics import clock_ns, fetch_add, inlined, ones, trailing_zeros, uncounted

MERGE, BITMAP, DENSE = range(3)
U = np.uint64
ZERO, ONE, SHIFT, LOW_BITS = U(0), U(1), U(6), U(63)
END = U(1 << 31)
"""Beyond every column."""
LAST_STAMP = 0xFFFF


class Lists(NamedTuple):
    """Rows of ascending keys. B's are its columns; packed, they are words of 64 columns."""

    firsts: Array
    ends: Array
    keys: Array
    values: Array
    """When packed, the bits of the columns."""


class Row(NamedTuple):
    first: Any
    end: Any
    """Of its entries of A."""
    low: Any
    """Its columns are from here, a multiple of 64, to before `high`."""
    high: Any
    cut: bool
    """Whether lists reach beyond those."""


class Parts(NamedTuple):
    """In the order of C's entries. A part is whole rows, or one of a row's pieces."""

    firsts: Array
    ends: Array
    piece: Array
    pieces: Array
    turns: Array
    """The parts in the order in which they are taken."""


class Scratch(NamedTuple):
    """A thread's own. `words`, `marks` and `sums` are all 0 between rows."""

    stamps: Array
    """For each column, a number of the last row that had it. The current one is at the end."""
    words: Array
    """A bit for each column."""
    marks: Array
    """A bit for each word."""
    sums: Array
    window: Array
    columns: Array
    """With `values` and `bounds`, the two sides of a merge."""
    values: Array
    bounds: Array


@inlined
def _first_from(keys: Array, first: Any, end: Any, key: Any) -> Any:
    while first < end:
        middle = (first + end) >> ONE
        first, end = (middle + ONE, end) if keys[middle] < key else (first, middle)
    return first


@inlined
def _part_of(lists: Lists, number: Any, row: Row, shift: Any) -> tuple[Any, Any]:
    """The range of a list that lies in the row's columns. A key stands for 2^shift of them."""
    first, end = U(lists.firsts[number]), U(lists.ends[number])
    if row.cut:
        first = _first_from(lists.keys, first, end, row.low >> shift)
        end = _first_from(lists.keys, first, end, ((row.high - ONE) >> shift) + ONE)
    return first, end


@inlined
def _narrowed(a: Lists, b: Lists, row: Row) -> Row:
    low, high = END, ZERO
    for entry in range(row.first, row.end):
        first, end = _part_of(b, a.keys[entry], row, ZERO)
        if first < end:
            low, high = min(low, U(b.keys[first])), max(high, U(b.keys[end - ONE]) + ONE)
    return Row(row.first, row.end, low & ~LOW_BITS, high, row.cut)


@inlined
def _row_of(a: Lists, b: Lists, number: Any, piece: Any, pieces: Any) -> Row:
    """Its last column has a product. Without products, low >= high."""
    row = _narrowed(a, b, Row(U(a.firsts[number]), U(a.ends[number]), ZERO, END, False))
    if pieces == ONE:
        return row
    width = ((row.high - row.low) // pieces | LOW_BITS) + ONE
    low = row.low + piece * width
    return _narrowed(a, b, Row(row.first, row.end, low, low + width, True))


def _over_products(shift: Any = ZERO) -> Callable[[Any], Any]:
    """Turns visit(own, place, scale, value) into a sum over a row's products.

    Four keys are read before anything is stored. Where loads may not pass a store of unknown
    address, as in many virtual machines, one at a time takes up to three times as long.
    """

    def looped(function: Any) -> Any:
        visit = inlined(function)

        def loop(a: Lists, b: Lists, row: Row, own: Any) -> Any:
            keys, low, total = b.keys, row.low >> shift, ZERO
            for entry in range(row.first, row.end):
                (i, end), scale = _part_of(b, a.keys[entry], row, shift), a.values[entry]
                while i + U(4) <= end:
                    for key in (keys[i], keys[i + ONE], keys[i + U(2)], keys[i + U(3)]):
                        total += visit(own, U(key) - low, scale, b.values[i])
                        i += ONE
                for rest in range(i, end):
                    total += visit(own, U(keys[rest]) - low, scale, b.values[rest])
            return total

        return inlined(loop)

    return looped


@inlined
def _mark(own: Scratch, word: Any, bits: Any) -> None:
    own.words[word] |= bits
    own.marks[word >> SHIFT] |= ONE << (word & LOW_BITS)


@_over_products(SHIFT)
def _mark_packed(own: Scratch, word: Any, _: Any, bits: Any) -> Any:
    _mark(own, word, bits)
    return ZERO


@_over_products()
def _stamp(own: tuple[Array, int], place: Any, _: Any, __: Any) -> Any:
    stamps, stamp = own
    new, stamps[place] = stamps[place] != stamp, stamp
    return U(new)


@_over_products()
def _add(own: Scratch, place: Any, scale: Any, value: Any) -> Any:
    own.sums[place] += scale * value
    return ZERO


@_over_products()
def _add_and_mark(own: Scratch, place: Any, scale: Any, value: Any) -> Any:
    own.sums[place] += scale * value
    _mark(own, place >> SHIFT, ONE << (place & LOW_BITS))
    return ZERO


@_over_products()
def _add_to_window(own: Scratch, place: Any, scale: Any, value: Any) -> Any:
    own.window[place] += scale * value + own.window.dtype.type(0)  # Adding 0 turns -0 into 0.
    return ZERO


@inlined
def _marks_of(row: Row) -> Any:
    return ((row.high - row.low - ONE) >> SHIFT >> SHIFT) + ONE


@inlined
def _count_packed(a: Lists, packed: Lists, row: Row, own: Scratch) -> Any:
    size = _mark_packed(a, packed, row, own)
    for mark in range(_marks_of(row)):
        marked, own.marks[mark] = own.marks[mark], 0
        while marked:
            word = mark << SHIFT | trailing_zeros(marked)
            size += ones(own.words[word])
            own.words[word] = 0
            marked &= marked - ONE
    return size


@inlined
def _count(a: Lists, b: Lists, row: Row, own: Scratch) -> Any:
    if own.stamps[-1] == LAST_STAMP:
        own.stamps[:] = 0
    own.stamps[-1] += 1
    return _stamp(a, b, row, (own.stamps, own.stamps[-1]))


@inlined
def _bitmap(a: Lists, b: Lists, packed: Lists, row: Row, own: Scratch, out: Lists, at: Any) -> Any:
    """Dense sums, and two levels of bits that list their columns. Returns the next `at`."""
    if len(packed.keys):
        _mark_packed(a, packed, row, own)
        _add(a, b, row, own)
    else:
        _add_and_mark(a, b, row, own)
    sums = own.sums
    for mark in range(_marks_of(row)):
        marked, own.marks[mark] = own.marks[mark], 0
        while marked:
            word = mark << SHIFT | trailing_zeros(marked)
            bits, own.words[word] = own.words[word], 0
            while bits:
                place = word << SHIFT | trailing_zeros(bits)
                out.keys[at], out.values[at], sums[place] = row.low + place, sums[place], 0
                at += ONE
                bits &= bits - ONE
            marked &= marked - ONE
    return at


@inlined
def _put(out: Lists, at: Any, column: Any, value: Any) -> Any:
    """An untouched sum is written too, and then overwritten: the last column has a product."""
    out.keys[at], out.values[at] = column, value
    return at + U((value != 0) | (not np.signbit(value)))


@inlined
def _dense(a: Lists, b: Lists, row: Row, own: Scratch, out: Lists, at: Any) -> Any:
    """Dense sums alone. They start as -0, which only those without products keep."""
    window, width, i = own.window, row.high - row.low, ZERO
    for place in range(width):
        window[place] = -0.0
    _add_to_window(a, b, row, own)
    while i + U(4) <= width:
        for value in (window[i], window[i + ONE], window[i + U(2)], window[i + U(3)]):
            at, i = _put(out, at, row.low + i, value), i + ONE
    for rest in range(i, width):
        at = _put(out, at, row.low + rest, window[rest])
    return at


@inlined
def _merge_two(source: Lists, i: Any, middle: Any, end: Any, out: Lists, at: Any) -> Any:
    j, zero = middle, source.values.dtype.type(0)
    while i < middle and j < end:
        x, y = source.keys[i], source.keys[j]
        left, right = U(x <= y), U(y <= x)
        out.keys[at] = min(x, y)
        out.values[at] = source.values[i if left else j] + (source.values[j] if x == y else zero)
        i, j, at = i + left, j + right, at + ONE
    for rest in range(i if i < middle else j, middle if i < middle else end):
        out.keys[at], out.values[at] = source.keys[rest], source.values[rest]
        at += ONE
    return at


@inlined
def _merge(a: Lists, b: Lists, row: Row, own: Scratch, out: Lists, at: Any) -> Any:
    """Copies the lists, and merges them in pairs. Nothing goes by column."""
    both, bounds = Lists(out.firsts, out.ends, own.columns, own.values), own.bounds
    lists, place = ZERO, ZERO
    bounds[0] = 0
    for entry in range(row.first, row.end):
        (first, end), scale = _part_of(b, a.keys[entry], row, ZERO), a.values[entry]
        for i in range(first, end):
            both.keys[place], both.values[place] = b.keys[i], scale * b.values[i]
            place += ONE
        bounds[lists + ONE] = place
        lists += U(first < end)
    while True:
        # An odd list is merged with an empty one, and each round writes after the last's result.
        bounds[lists + ONE] = bounds[lists]
        if lists <= 2:
            return _merge_two(both, bounds[0], bounds[1], bounds[2], out, at)
        place = ZERO if bounds[0] else U(len(both.keys) // 2)
        first, bounds[0] = bounds[0], place
        lists = (lists + ONE) >> ONE
        for pair in range(ONE, lists + ONE):
            middle, end = bounds[pair + pair - ONE], bounds[pair + pair]
            place = _merge_two(both, first, middle, end, both, place)
            first, bounds[pair] = end, place


@numba.njit(parallel=True, cache=True)
def work(
    a: Lists,
    b: Lists,
    packed: Lists,
    groups: Array,
    codes: Array,
    parts: Parts,
    scratch: Scratch,
    c: Lists,
    places: Array,
    busy_ns: Array,
) -> None:
    """Fills each part from its place in `c` or, if that has no offsets, leaves its size there."""
    turn = np.empty(1, np.int64)
    turn[0] = 0
    for thread in numba.prange(len(busy_ns)):
        start = clock_ns()
        _take_parts(a, b, packed, groups, codes, parts, scratch, c, places, turn, thread)
        busy_ns[thread] += clock_ns() - start


@uncounted
def _take_parts(
    a: Lists,
    b: Lists,
    packed: Lists,
    groups: Array,
    codes: Array,
    parts: Parts,
    all_: Scratch,
    c: Lists,
    places: Array,
    turn: Array,
    t: int,
) -> None:
    own = Scratch(
        all_[0][t],
        all_[1][t],
        all_[2][t],
        all_[3][t],
        all_[4][t],
        all_[5][t],
        all_[6][t],
        all_[7][t],
    )
    filling, taken = len(c.firsts) > 0, fetch_add(turn, 0, 1)
    while taken < len(parts.turns):
        part = parts.turns[taken]
        piece, pieces, at = U(parts.piece[part]), U(parts.pieces[part]), U(places[part])
        for number in range(U(parts.firsts[part]), U(parts.ends[part])):
            if groups[number]:
                row, group = _row_of(a, b, number, piece, pieces), groups[number]
                code, widest_dense = codes[group, 0], codes[group, 1]
                if row.low >= row.high:
                    pass
                elif not filling and len(packed.keys) and code != MERGE:
                    at += _count_packed(a, packed, row, own)
                elif not filling:
                    at += _count(a, b, row, own)
                elif code == MERGE:
                    at = _merge(a, b, row, own, c, at)
                elif code == DENSE and row.high - row.low <= widest_dense:
                    at = _dense(a, b, row, own, c, at)
                else:
                    at = _bitmap(a, b, packed, row, own, c, at)
            if filling and parts.piece[part] == parts.pieces[part] - 1:
                c.ends[number] = at
        if not filling:
            places[part] = at
        taken = fetch_add(turn, 0, 1)
