"""Columns of text, parsed by pyarrow a block at a time, on several threads.

Any line end is taken. Blank lines and those that begin with `#` or `%` are passed over.
"""

import codecs
import csv
import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sparsemark.errors import UserError

BLOCK_BYTES = 4 << 20
"""Also the limit on a line's length."""
THREADS = min(pa.cpu_count(), 8)
BLANKS = " "
"""The separator that stands for any run of spaces and tabs."""

LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)")
COMMENT_LINE = re.compile(rb'^[ \t]*"?[#%].*', re.MULTILINE)
COMMENT_TAIL = re.compile(rb" [#%].*")
PLUS_SIGN = re.compile(rb"(?<![^ \n])\+")


class NotANumber(UserError):
    pass


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    """The fields of every line."""
    types: Mapping[int, pa.DataType]
    """The columns to read, by position."""
    fortran: bool = False
    """Whether numbers may be written as `+1.5D+03`."""


def is_data(line: str) -> bool:
    return bool(line.strip(' \t,;|"')) and not COMMENT_LINE.match(line.encode())


def split(line: str, separator: str) -> list[str]:
    if separator == BLANKS:
        line = " ".join(re.split("[ \t]+", re.sub("[ \t][#%].*", "", line).strip(" \t")))
    fields = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator))
    return [field.strip() for field in fields]


def lines(stream: IO[bytes]) -> Iterator[tuple[int, str]]:
    """The numbered lines, from the start. Slow: for a file's first few, and for messages."""
    for first, block in _blocks(stream, after=0):
        for number, match in enumerate(LINE.finditer(block), first):
            yield number, match[0].rstrip(b"\r\n").decode(errors="replace")


def columns(stream: IO[bytes], layout: Layout, after: int = 0) -> Iterator[list[pa.Array]]:
    """The layout's columns in batches, from the lines after number `after`."""
    with ThreadPoolExecutor(THREADS) as pool:
        pending: deque[Future[list[pa.Array]]] = deque()
        for first, block in _blocks(stream, after):
            pending.append(pool.submit(_parse_or_explain, first, block, layout))
            if len(pending) > THREADS:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()


def _blocks(stream: IO[bytes], after: int) -> Iterator[tuple[int, bytes]]:
    """Pieces of whole lines, each with the number of its first."""
    stream.seek(0)
    rest, first = stream.read(3).removeprefix(codecs.BOM_UTF8), 1
    while (more := stream.read(BLOCK_BYTES)) or rest:
        block = rest + (more or b"\n")
        if b"\0" in block:
            raise UserError(
                "it holds NUL bytes, so it is not UTF-8 text: save it as UTF-8 or, if it is "
                "compressed, give it the extension that says how"
            )
        line_end = b"\n" if b"\n" in block else b"\r"
        cut = block.rfind(line_end) + 1
        block, rest = block[:cut], block[cut:]
        if len(rest) > BLOCK_BYTES:
            raise UserError(f"a line is longer than {BLOCK_BYTES >> 20} MiB")
        start = 0
        while first <= after and (match := LINE.match(block, start)):
            first, start = first + 1, match.end()
        if block := block[start:]:
            yield first, block
            first += int(np.count_nonzero(np.frombuffer(block, np.uint8) == line_end[0]))


def _tidy(block: bytes, layout: Layout) -> bytes:
    """The block without comments, with LF for line ends and single spaces for BLANKS."""
    blanks = layout.separator == BLANKS
    old, new = b"\r" + b"\t" * blanks, b"\n" + b" " * blanks
    if layout.fortran:
        old, new = old + b"dD", new + b"ee"
    if any(byte in block for byte in old):
        block = block.translate(bytes.maketrans(old, new))
    if b"#" in block or b"%" in block:
        block = COMMENT_LINE.sub(b"", block)
        block = COMMENT_TAIL.sub(b"", block) if blanks else block
    if layout.fortran and b"+" in block and pa.int64() in list(layout.types.values())[-1:]:
        block = PLUS_SIGN.sub(b"", block)  # pyarrow takes a plus sign only on a float.
    if not blanks:
        return block
    text = np.frombuffer(block, np.uint8)
    if (spare := (text[:-1] == ord(" ")) & (text[1:] <= ord(" "))).any():
        text = text[np.append(~spare, True)]
    if (leading := (text[1:] == ord(" ")) & (text[:-1] == ord("\n"))).any():
        text = text[np.append(True, ~leading)]
    return (block if len(text) == len(block) else text.tobytes()).lstrip(b" ")


def _parse(block: bytes, layout: Layout) -> list[pa.Array]:
    block = _tidy(block, layout)
    types = {str(position): kind for position, kind in layout.types.items()}
    table = pyarrow.csv.read_csv(
        pa.py_buffer(block or b"\n"),
        pyarrow.csv.ReadOptions(
            column_names=[str(position) for position in range(layout.width)],
            use_threads=False,
            block_size=len(block) + 1,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator,
            invalid_row_handler=lambda row: "error" if is_data(row.text) else "skip",
        ),
        pyarrow.csv.ConvertOptions(
            column_types=types, include_columns=types, null_values=[""], strings_can_be_null=True
        ),
    )
    if any(column.null_count for column in table.columns):
        gaps = sum(pc.is_null(column).to_numpy().astype(int) for column in table.columns)
        if np.any(gaps % len(types)):
            raise pa.ArrowInvalid("a field is empty")
        table = table.drop_null()
    if b'"' in block:
        quotes = np.frombuffer(block.translate(None, NOT_QUOTE_OR_LF), np.uint8) == ord('"')
        if np.any(np.cumsum(quotes)[~quotes] % 2):  # It would swallow the lines that follow.
            raise pa.ArrowInvalid("a quotation mark is not closed")
    return [column.combine_chunks() for column in table.columns]


NOT_QUOTE_OR_LF = bytes(set(range(256)) - set(b'"\n'))


def _fault(block: bytes, layout: Layout) -> pa.ArrowInvalid | None:
    try:
        _parse(block, layout)
    except pa.ArrowInvalid as error:
        return error
    return None


def _parse_or_explain(first: int, block: bytes, layout: Layout) -> list[pa.Array]:
    try:
        return _parse(block, layout)
    except pa.ArrowInvalid:
        rows = block.splitlines(keepends=True)
    index = bisect_left(
        range(len(rows)), True, key=lambda i: bool(_fault(b"".join(rows[: i + 1]), layout))
    )
    line, fault = rows[index].decode(errors="replace").strip("\r\n"), _fault(rows[index], layout)
    where = f"line {first + index} ({line[:60]!r})"
    fields = split(line, layout.separator)
    if len(fields) != layout.width and line.count('"') % 2 == 0:
        raise UserError(f"{where} has {len(fields)} fields, where {layout.width} are expected")
    if match := re.search(r"column #(\d+).*conversion error", str(fault)):
        position = int(match[1])
        kind = "a 64-bit integer" if layout.types[position] == pa.int64() else "a number"
        raise NotANumber(f"{where}: {fields[position][:60]!r} is not {kind}")
    raise UserError(f"{where}: {fault}")
