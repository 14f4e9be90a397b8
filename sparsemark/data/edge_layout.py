"""Telling from its first lines how an edge list is laid out."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import IO

from sparsemark.data import text
from sparsemark.errors import UserError

SAMPLE_LINES = 1000
MOST_TITLE_LINES = 5
SEPARATORS = ("\t", ";", ",", "|", text.BLANKS)
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")

ID = "(node|vertex|user)?(id)?"
SOURCE_NAME = re.compile(f"(source|src|from|start){ID}|(node|vertex|id|user)(1|a)|u|row")
TARGET_NAME = re.compile(
    f"(target|dst|dest|destination|to|end){ID}|(node|vertex|id|user)(2|b)|v|col"
)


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


def detect(stream: IO[bytes], header: bool | None) -> EdgeLayout:
    sample = list(islice((x for x in text.lines(stream) if text.is_data(x[1])), SAMPLE_LINES))
    if not sample:
        raise UserError("it lists no edges")
    separator = max(SEPARATORS, key=lambda candidate: _fitness(sample, candidate))
    rows = [text.split(line, separator) for _, line in sample]
    skipped = _header_lines(rows) if header is None else int(header)
    if skipped == len(rows):
        raise UserError("it lists no edges")

    width = len(rows[skipped])
    if width < 2:
        number, line = sample[skipped]
        raise UserError(f"line {number} ({line[:60]!r}) has one field, but an edge needs two")
    ends = _ends(rows[skipped - 1], width) if skipped else (0, 1)
    in_doubt = header is None and not skipped and len(rows) > 1 and _numbers(rows[0]) == 0
    return EdgeLayout(separator, width, ends, sample[skipped - 1][0] if skipped else 0, in_doubt)


def _numbers(fields: list[str]) -> int:
    """How many of the first two fields are numbers."""
    return sum(bool(NUMBER.fullmatch(field)) for field in fields[:2])


def _fitness(sample: list[tuple[int, str]], separator: str) -> tuple[int, int]:
    """How many lines a separator cuts into two numbers, and how many it cuts like the last line."""
    rows = [text.split(line, separator) for _, line in sample]
    width = len(rows[-1])
    alike = sum(len(row) == width for row in rows) if width > 1 else 0
    return sum(_numbers(row) == 2 for row in rows), alike


def _named_ends(fields: list[str]) -> tuple[int, int] | None:
    names = [re.sub("[^a-z0-9]", "", field.lower()) for field in fields]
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


def _ends(header: list[str], width: int) -> tuple[int, int]:
    named = _named_ends(header)
    if len(header) == width:
        # pandas and R save a table's index as a first column without a name.
        return named or ((1, 2) if width > 2 and not header[0] else (0, 1))
    if named and len(header) < width:
        raise UserError(
            f"its header names {len(header)} columns, but its lines have {width}: name them all"
        )
    return 0, 1
