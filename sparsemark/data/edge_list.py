"""Edge lists. The matrix holds the pairs as listed, with a row for each distinct id.

Rows follow the ids' order: by value for integers of any size, and else by text.
"""

import io
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import takewhile
from typing import IO

import numpy as np
import pyarrow as pa

from sparsemark.data import text
from sparsemark.data.csr import MAX_INDEX, Array, check_shape, from_keys, pack, sort_distinct
from sparsemark.data.edge_layout import NUMBER, EdgeLayout, detect
from sparsemark.data.id_table import IdTable
from sparsemark.data.sources import Reading
from sparsemark.data.store import Converted
from sparsemark.errors import UserError

Batches = list[tuple[Array, Array]]

ROUNDED_FROM = 10**11
"""From here on, spreadsheets shorten integers to forms such as 1.23457E+11."""


def read(stream: IO[bytes], reading: Reading = Reading()) -> Converted:  # noqa: B008
    layout = detect(stream, reading)
    batches, names = None if reading.text_ids else _integers(stream, layout), None
    if batches is None:
        batches, names = _names(stream, layout, reading.text_ids)
    listed = sum(len(u) for u, _ in batches)
    if layout.first_line_in_doubt:
        _refuse_lone_first_edge(batches)
    comments = "\n".join(
        line for _, line in takewhile(lambda x: not text.is_data(x[1]), text.lines(stream))
    )

    notes = _shortfall(stream, comments, listed)
    if re.search(r"^%\s*bip\b", comments, re.MULTILINE):  # KONECT's mark: the columns' ids differ.
        (left, left_row), (right, right_row) = (
            _numbering([batch[side] for batch in batches]) for side in (0, 1)
        )
        ids = np.concatenate([left, right])
        keys = _keys(batches, left_row, lambda v: right_row(v) + len(left))
        notes.append(f"bipartite: the first {len(left)} rows are the ids of the first column")
    else:
        ids, row = _numbering([ends for batch in batches for ends in batch])
        keys = _keys(batches, row, row)
    check_shape(len(ids), len(ids))
    matrix = from_keys((len(ids), len(ids)), keys)

    if layout.header_line:
        notes.append(f"took line {layout.header_line} as the header")
    if layout.width > 2:
        source, target = (end + 1 for end in layout.ends)
        notes.append(f"read columns {source} and {target} of {layout.width}")
    if names is not None or ids[0] != 0 or ids[-1] != len(ids) - 1:
        notes.append(f"renumbered {len(ids)} ids")
    if repeats := listed - matrix.entries:
        notes.append(f"merged {repeats} repeated edges")
    spelt = None if names is None else [names[code] for code in ids]
    return Converted(matrix, "edge list", notes, spelt or ids)


def _refuse_lone_first_edge(batches: Batches) -> None:
    first = [ends[0] for ends in batches[0]]
    if sum(int(np.isin(ends, first).sum()) for batch in batches for ends in batch) == 2:
        raise UserError(
            "its first line could be a header or an edge, as neither of its ids occurs again: "
            "set `header` to true or false (--header or --no-header)"
        )


def _shortfall(stream: IO[bytes], comments: str, listed: int) -> list[str]:
    """SNAP's comments count edges in several ways, so too few alone is no proof of a cut."""
    announced = re.search(r"\bEdges: *([0-9]{1,18})", comments)
    if not announced or int(announced[1]) <= listed:
        return []
    shortfall = f"its comments announce {announced[1]} edges, but it lists {listed}"
    stream.seek(-1, io.SEEK_END)
    if stream.read() not in (b"\n", b"\r"):
        raise UserError(f"it is truncated: {shortfall}, and ends within a line")
    return [shortfall]


def _table(layout: EdgeLayout, kind: pa.DataType) -> text.Layout:
    return text.Layout(layout.separator, layout.width, dict.fromkeys(layout.ends, kind))


def _integers(stream: IO[bytes], layout: EdgeLayout) -> Batches | None:
    """The edges, if all ids are 64-bit integers."""

    def narrow(column: pa.Array) -> Array:
        ids = column.to_numpy()
        return ids.astype(np.int32 if ids.min() >= 0 and ids.max() <= MAX_INDEX else np.int64)

    try:
        batches = text.columns(stream, _table(layout, pa.int64()), layout.header_line)
        return [(narrow(u), narrow(v)) for u, v in batches if len(u)]
    except text.NotANumber:
        return None


def _names(
    stream: IO[bytes], layout: EdgeLayout, as_text: bool
) -> tuple[Batches, list[bytes] | None]:
    """The edges as integers if they fit, or else as positions in a sorted list, and that list."""
    batches = text.columns(stream, _table(layout, pa.binary()), layout.header_line)
    columns = [column.cast(pa.large_binary()) for batch in batches for column in batch]
    encoded = pa.chunked_array(filter(len, columns), pa.large_binary()).dictionary_encode().chunks
    spellings = [name.strip() for name in encoded[-1].dictionary.to_pylist()]
    values = spellings if as_text else _as_integers(spellings, stream, layout) or spellings
    distinct = sorted(set(values))
    position = {value: code for code, value in enumerate(distinct)}
    codes = np.array([position[value] for value in values], np.int32)
    ends = [codes[chunk.indices.to_numpy()] for chunk in encoded]

    if isinstance(distinct[0], int) and -(2**63) <= distinct[0] <= distinct[-1] < 2**63:
        integers, names = np.array(distinct), None
        ends = [integers[column] for column in ends]
    else:
        names = [value if isinstance(value, bytes) else b"%d" % value for value in distinct]
    return list(zip(ends[::2], ends[1::2], strict=True)), names


def _as_integers(spellings: list[bytes], stream: IO[bytes], layout: EdgeLayout) -> list | None:
    """The ids' values if they are integers however written, or None if they are names."""
    words = [spelling.decode(errors="replace") for spelling in spellings]
    numbers = [Decimal(word) if NUMBER.fullmatch(word[:200]) else None for word in words]
    if 2 * numbers.count(None) > len(numbers):
        return None
    for word, number in zip(words, numbers, strict=True):
        if number is None or number != number.to_integral_value():
            fault = "is not an integer, though most ids are numbers"
        elif abs(number) >= ROUNDED_FROM and int(number.as_tuple().exponent) > 0:
            fault = "has lost digits, as long ids do in a spreadsheet"
        else:
            continue
        lines = (x for x in text.lines(stream) if x[0] > layout.header_line and word in x[1])
        line = next((n for n, line in lines if word in text.split(line, layout.separator)), "?")
        raise UserError(
            f"line {line}: the id {word[:60]!r} {fault}; if the ids are names, set `text_ids` "
            "(--text-ids)"
        )
    return [int(number or 0) for number in numbers]


def _numbering(columns: list[Array]) -> tuple[Array, Callable[[Array], Array]]:
    """The distinct ids in ascending order, and a function from ids to their positions."""
    low, high = min(int(c.min()) for c in columns), max(int(c.max()) for c in columns)
    if low >= 0 and high < 2 * sum(map(len, columns)):  # A look-up table costs less than the edges.
        present = np.zeros(high + 1, bool)
        for column in columns:
            present[column] = True
        ids = np.flatnonzero(present)
        table = np.empty(high + 1, np.int32)
        table[ids] = np.arange(len(ids), dtype=np.int32)
        return ids, table.take

    def distinct(part: list[Array]) -> Array:
        return sort_distinct(np.concatenate(part))

    with ThreadPoolExecutor(2) as pool:
        ids = distinct(
            list(pool.map(distinct, (columns[i::4] for i in range(min(4, len(columns))))))
        )
    ids = ids.astype(np.int64)
    return ids, IdTable(ids).positions


def _keys(
    batches: Batches, row: Callable[[Array], Array], column: Callable[[Array], Array]
) -> Array:
    """The packed entries. Empties `batches` on the way, to make room."""
    starts = np.cumsum([0, *(len(u) for u, _ in batches)])
    keys = np.empty(starts[-1], np.int64)

    def fill(index: int) -> None:
        u, v = batches[index]
        batches[index] = (None, None)
        keys[starts[index] : starts[index + 1]] = pack(row(u), column(v))

    with ThreadPoolExecutor(text.THREADS) as pool:
        list(pool.map(fill, range(len(batches))))
    return keys
