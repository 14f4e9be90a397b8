"""Telling from its first lines how an edge list is laid out."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import IO

from sparsemark.data import text
from sparsemark.data.sources import Reading
from sparsemark.errors import UserError, unknown

SAMPLE_LINES = 1000
MOST_TITLE_LINES = 5
SEPARATORS = ("\t", ";", ",", "|", text.BLANKS)
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")

ID = "(node|vertex|user)?(id)?"
NUMBERED = "(node|vertex|id|user)"
SOURCE_NAME = re.compile(f"(source|src|from){ID}|start(id|node)|{NUMBERED}(1|a)|u|row")
TARGET_NAME = re.compile(f"(target|dst|dest|destination|to){ID}|end(id|node)|{NUMBERED}(2|b)|v|col")
NO_NODE_NAME = re.compile("index|unnamed.*|(edge|link|row)?(id|no|number)?|.*(time|date|year).*")


@dataclass(frozen=True)
class EdgeLayout:
    separator: str
    width: int
    ends: tuple[int, int]
    """The columns of an edge's source and target."""
    header_line: int
    """The number of the header's line, or 0."""
    first_line_in_doubt: bool
    """Whether the first line could as well be a header as an edge."""


def detect(stream: IO[bytes], reading: Reading) -> EdgeLayout:
    header = reading.header
    if header is None and any(isinstance(column, str) for column in reading.columns or ()):
        header = True
    sample = list(islice((x for x in text.lines(stream) if text.is_data(x[1])), SAMPLE_LINES))
    if not sample:
        raise UserError("it lists no edges")
    separator = max(SEPARATORS, key=lambda candidate: _fitness(sample, candidate))
    rows = [text.split(line, separator) for _, line in sample]
    skipped = _header_lines(rows) if header is None else int(header)
    if skipped == len(rows):
        raise UserError("it lists no edges")

    width = len(rows[skipped])
    labelled = skipped and width > 2 and [row[0] for row in rows[skipped:]] == rows[skipped - 1][1:]
    if labelled or (not skipped and not reading.columns and _is_dense(rows)):
        raise UserError(
            f"it looks like a dense {len(rows) - skipped} x {width} table, not an edge a line"
        )
    if width < 2:
        number, line = sample[skipped]
        raise UserError(f"line {number} ({line[:60]!r}) has one field, but an edge needs two")
    names = rows[skipped - 1] if skipped else []
    ends = (
        _chosen(reading.columns, names, width) if reading.columns else _ends(names, rows[skipped:])
    )
    pandas_header = separator == "," and rows[0] == [str(position) for position in range(width)]
    in_doubt = header is None and not skipped and len(rows) > 1
    in_doubt &= _numbers(rows[0]) == 0 or (pandas_header and len(rows) > 10)
    return EdgeLayout(separator, width, ends, sample[skipped - 1][0] if skipped else 0, in_doubt)


def _is_dense(rows: list[list[str]]) -> bool:
    """Whether these are the lines of an adjacency matrix, or of a 2 x edges array."""
    width, fields = len(rows[0]), {field for row in rows for field in row}
    if not all(map(NUMBER.fullmatch, fields)):
        return False
    square = width == len(rows) or width > len(rows) == SAMPLE_LINES
    return (square and (width > 5 or (width > 2 and len(fields) <= 2))) or (
        len(rows) == 2 and width > 4
    )


def _numbers(fields: list[str]) -> int:
    """How many of the first two fields are numbers."""
    return sum(bool(NUMBER.fullmatch(field)) for field in fields[:2])


def _fitness(sample: list[tuple[int, str]], separator: str) -> tuple[int, int]:
    """How many lines a separator cuts into two numbers, and how many it cuts like the last line."""
    rows = [text.split(line, separator) for _, line in sample]
    width = len(rows[-1])
    alike = sum(len(row) == width for row in rows) if width > 1 else 0
    return sum(_numbers(row) == 2 for row in rows), alike


def _plain(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def _named_ends(fields: list[str]) -> tuple[int, int] | None:
    names = list(map(_plain, fields))
    source, target = (
        [position for position, name in enumerate(names) if pattern.fullmatch(name)]
        for pattern in (SOURCE_NAME, TARGET_NAME)
    )
    return (source[0], target[0]) if source and target else None


def _header_lines(rows: list[list[str]]) -> int:
    """The lines before the data: a header, and any titles above it."""
    for count, row in enumerate(rows[:MOST_TITLE_LINES]):
        if _numbers(row) == 2:
            return count
        indexed = len(row) > 2 and not row[0] and (row[1:3] == ["0", "1"] or not _numbers(row[1:]))
        if indexed or _named_ends(row):
            return count + 1
        if _numbers(row) == 1 and len(row) == len(rows[-1]):  # More likely a faulty edge.
            break
    return 0


def _chosen(columns: tuple[int | str, ...], header: list[str], width: int) -> tuple[int, int]:
    positions: dict[int | str, int] = {number: number - 1 for number in range(1, width + 1)}
    positions |= {name: position for position, name in enumerate(header) if len(header) == width}
    for column in columns:
        if column not in positions:
            raise unknown("column", column, positions)
    source, target = (positions[column] for column in columns)
    if source == target:
        raise UserError("`columns` names one column twice")
    return source, target


def _ends(header: list[str], rows: list[list[str]]) -> tuple[int, int]:
    """The first two columns, unless the header says otherwise or gives cause for doubt."""
    width = len(rows[0])
    if not header:
        return 0, 1
    named = _named_ends(header)
    if named and len(header) == width:
        return named
    if width == 2:
        return 0, 1
    if (
        len(header) == width
        and not header[0]
        and not NO_NODE_NAME.fullmatch(_plain(header[1]) or "-")
    ):
        return 1, 2  # pandas and R save a table's index as a first column without a name.
    first = [row[0] for row in rows]
    counts_lines = any(first == [str(start + n) for n in range(len(rows))] for start in (0, 1))
    if counts_lines and len(header) == width - 1:  # R may also leave that name out.
        source, target = named or (0, 1)
        return source + 1, target + 1
    no_node = any(NO_NODE_NAME.fullmatch(_plain(name)) for name in header[:2])
    if (named and len(header) < width) or (
        len(header) == width and (no_node or (counts_lines and len(rows) > 10))
    ):
        raise UserError(
            f"its header ({', '.join(header[:8])}) leaves in doubt which of its {width} columns "
            "are an edge's ends: set `columns` (--columns 2,3)"
        )
    return 0, 1
