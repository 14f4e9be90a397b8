"""NumPy's .npy and .npz files: SciPy's sparse matrices, and arrays too large to hold."""

import math
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
import scipy.sparse
from numpy.lib import format as npy

from sparsemark.data.csr import Array, Csr, from_scipy
from sparsemark.errors import UserError

PIECE_BYTES = 8 << 20


def read_scipy(file: IO[bytes]) -> Csr:
    """A matrix saved by `scipy.sparse.save_npz`."""
    try:
        matrix = scipy.sparse.load_npz(file)
        if matrix.ndim != 2:
            raise ValueError(f"it has {matrix.ndim} dimensions")
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)  # SciPy's own loops trust the indices.
    except (KeyError, NotImplementedError, TypeError, ValueError) as error:
        raise UserError(f"it is not a valid SciPy sparse matrix: {error}") from None
    return from_scipy(matrix)


def load(archive: zipfile.ZipFile, name: str) -> Array:
    return np.concatenate(list(rows_of(archive, name)))


def rows_of(archive: zipfile.ZipFile, name: str) -> Iterator[Array]:
    """An array of an .npz file, some rows at a time. There is always a first piece."""
    if f"{name}.npy" not in archive.namelist():
        raise UserError(f"it has no array {name!r}")
    with archive.open(f"{name}.npy") as file:
        try:
            first = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
            shape, by_columns, kind = read_header(file)
            if by_columns or not math.prod(shape) or not shape or kind.hasobject:
                file.seek(0)
                yield np.atleast_1d(npy.read_array(file))
                return
            row_bytes = kind.itemsize * math.prod(shape[1:])
            step = max(1, PIECE_BYTES // row_bytes)
            for start in range(0, shape[0], step):
                rows = min(step, shape[0] - start)
                yield np.frombuffer(file.read(rows * row_bytes), kind).reshape(rows, *shape[1:])
        except ValueError as error:
            raise UserError(f"its array {name!r} is malformed: {error}") from None


def save_rows(path: Path, rows: int, pieces: Iterable[Array]) -> None:
    """Write a table of `rows` rows as an fp32 .npy file, holding one piece at a time."""
    written = 0
    with path.open("wb") as file:
        for piece in pieces:
            if not file.tell():
                shape = (rows, math.prod(piece.shape[1:]))
                header = {"descr": "<f4", "fortran_order": False, "shape": shape}
                npy.write_array_header_1_0(file, header)
            file.write(np.ascontiguousarray(piece, "<f4").data)
            written += len(piece)
    if written != rows:
        raise UserError(f"it has {written} rows for {rows} nodes")
