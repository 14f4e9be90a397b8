"""Matrix Market files, in every format, field and symmetry.

`scipy.io.mmread` is not used: it crashes on some files that lack a final newline, reads `1.5D+03`
as 1.5 and `1,5` as 1, and doubles a symmetric matrix that lists both triangles.
"""

import re
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
import scipy.sparse

from sparsemark.data import text
from sparsemark.data.csr import Array, Csr, check_shape, from_keys, from_scipy, pack
from sparsemark.data.store import Converted
from sparsemark.errors import UserError, unknown

BANNER = re.compile(r"\s*%+\s*MatrixMarket\b", re.IGNORECASE)
FIELDS = {
    "real": [pa.float64()],
    "double": [pa.float64()],
    "integer": [pa.int64()],
    "complex": [pa.float64(), pa.float64()],
    "pattern": [],
}
MIRRORS = {"symmetric": np.positive, "skew-symmetric": np.negative, "hermitian": np.conjugate}


@dataclass(frozen=True)
class Header:
    dense: bool
    field: str
    symmetry: str
    shape: tuple[int, int]
    count: int | None
    """The data lines that it announces."""
    size_line: int


def has_banner(stream: IO[bytes]) -> bool:
    for _, line in text.lines(stream):
        if BANNER.match(line):
            return True
        if text.is_data(line):
            break
    return False


def read(stream: IO[bytes]) -> Converted:
    header = _header(stream)
    kinds = [pa.int64()] * (0 if header.dense else 2) + FIELDS[header.field]
    layout = text.Layout(text.BLANKS, len(kinds), dict(enumerate(kinds)), fortran=True)
    batches = list(text.columns(stream, layout, after=header.size_line))
    fields = [
        pa.chunked_array([batch[i] for batch in batches], kind).to_numpy()
        for i, kind in enumerate(kinds)
    ]
    del batches
    listed = len(fields[0])
    if header.count not in (None, listed):
        fault = "it is truncated" if listed < (header.count or 0) else "it has too many lines"
        raise UserError(
            f"{fault}: the header announces {header.count} entries, but {listed} follow"
        )

    if header.dense:
        rows, cols = _dense_positions(header)
    else:
        rows, cols = (_indices(fields.pop(0), header, axis) for axis in (0, 1))
    values = fields[0] if fields else None
    if header.field == "complex":
        values = np.stack(fields, axis=1).view(np.complex128)[:, 0]

    matrix = _assemble(header.shape, rows, cols, values)
    notes = []
    if repeats := listed - matrix.entries:
        notes.append(f"{'merged' if values is None else 'summed'} {repeats} repeated entries")
    if header.symmetry != "general":
        if np.any(rows < cols) and np.any(rows > cols):
            rows, cols, values = _one_triangle(matrix, header.symmetry)
        matrix = _assemble(header.shape, *_mirrored(rows, cols, values, header.symmetry))
        notes.append(f"expanded the {header.symmetry} matrix to both triangles")
    form = f"Matrix Market {'array ' * header.dense}{header.field} {header.symmetry}"
    return Converted(matrix, form, notes)


def _header(stream: IO[bytes]) -> Header:
    lines = text.lines(stream)
    banner = next(line for _, line in lines if BANNER.match(line))
    words = BANNER.sub("", banner).lower().split()
    expected = {
        "object": ["matrix"],
        "format": ["coordinate", "array"],
        "field": list(FIELDS),
        "symmetry": ["general", *MIRRORS],
    }
    if len(words) < len(expected):
        raise UserError(f"its banner {banner[:80]!r} lacks its {list(expected)[len(words)]}")
    for word, (kind, choices) in zip(words, expected.items(), strict=False):
        if word not in choices:
            raise unknown(f"Matrix Market {kind}", word, choices)
    dense, field, symmetry = words[1] == "array", words[2], words[3]
    if dense and field == "pattern":
        raise UserError("its banner says both `array` and `pattern`, which leaves no data")

    number, line = next(((n, line) for n, line in lines if text.is_data(line)), (0, ""))
    if not number:
        raise UserError("it is truncated: there is no size line")
    sizes = text.split(line, text.BLANKS)
    if len(sizes) not in (2, 3) or not all(re.fullmatch("[0-9]{1,20}", size) for size in sizes):
        raise UserError(f"line {number} ({line[:60]!r}) is not a size line: rows columns entries")
    rows, cols, *announced = map(int, sizes)
    check_shape(rows, cols)
    if symmetry != "general" and rows != cols:
        raise UserError(f"it is {symmetry} by its banner, but {rows} x {cols}")
    count = announced[0] if announced else None
    if dense:
        sides = {"general": 2 * cols, "skew-symmetric": rows - 1}
        count = rows * sides.get(symmetry, rows + 1) // 2
    return Header(dense, field, symmetry, (rows, cols), count, number)


def _dense_positions(header: Header) -> tuple[Array, Array]:
    """An array lists column after column, and of a symmetric matrix the lower triangle."""
    if header.symmetry == "general":
        cols, rows = np.indices(header.shape[::-1], np.int32).reshape(2, -1)
    else:
        cols, rows = np.triu_indices(header.shape[0], int(header.symmetry == "skew-symmetric"))
    return rows, cols


def _indices(numbers: Array, header: Header, axis: int) -> Array:
    limit = header.shape[axis]
    if len(outside := np.flatnonzero((numbers < 1) | (numbers > limit))):
        hint = f" (is line {header.size_line} a size line?)" if header.count is None else ""
        raise UserError(
            f"entry {outside[0] + 1} has the {('row', 'column')[axis]} index "
            f"{numbers[outside[0]]}, outside 1 to {limit}{hint}"
        )
    return np.subtract(numbers, 1, dtype=np.int32, casting="unsafe")


def _assemble(shape: tuple[int, int], rows: Array, cols: Array, values: Array | None) -> Csr:
    if values is None:
        return from_keys(shape, pack(rows, cols))
    return from_scipy(scipy.sparse.coo_array((values, (rows, cols)), shape))


def _one_triangle(matrix: Csr, symmetry: str) -> tuple[Array, Array, Array | None]:
    """The entries of a file that uses both triangles, with each mirrored pair only once."""
    listed = matrix.to_scipy().tocoo()
    rows, cols = listed.coords
    keys, opposite = pack(rows, cols), pack(cols, rows)
    twin = np.minimum(np.searchsorted(keys, opposite), len(keys) - 1)
    repeated = (rows < cols) & (keys[twin] == opposite)
    if matrix.values is None:
        return rows[~repeated], cols[~repeated], None
    agree = np.isclose(listed.data, MIRRORS[symmetry](listed.data[twin]), 1e-12, 0, equal_nan=True)
    if len(clashes := np.flatnonzero(repeated & ~agree)):
        i, j = rows[clashes[0]] + 1, cols[clashes[0]] + 1
        raise UserError(f"it is {symmetry} by its banner, but ({i}, {j}) and ({j}, {i}) disagree")
    return rows[~repeated], cols[~repeated], listed.data[~repeated]


def _mirrored(
    rows: Array, cols: Array, values: Array | None, symmetry: str
) -> tuple[Array, Array, Array | None]:
    off = rows != cols
    if values is not None:
        values = np.concatenate([values, MIRRORS[symmetry](values[off])])
    return np.concatenate([rows, cols[off]]), np.concatenate([cols, rows[off]]), values
