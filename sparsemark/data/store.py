"""The binary CSR store: a folder of .npy arrays and `record.json`. docs/data.md has the format."""

import hashlib
import json
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from sparsemark.data.csr import Array, Csr, row_of_entries
from sparsemark.errors import UserError
from sparsemark.files import write_json

FORMAT = 1
RECORD = "record.json"


@dataclass(frozen=True)
class Converted:
    """What a reader makes of a file."""

    matrix: Csr
    form: str
    notes: list[str] = field(default_factory=list)
    ids: Array | list[bytes] | None = None


@dataclass(frozen=True)
class Dataset:
    """A stored matrix with its record. All arrays are read-only memory maps."""

    folder: Path
    record: dict[str, Any]
    arrays: dict[str, Array]
    """By name: those of the matrix, and any of `features`, `labels`, `train`, `valid`, `test`."""

    @property
    def matrix(self) -> Csr:
        shape = (self.record["rows"], self.record["cols"])
        return Csr(shape, self.arrays["indptr"], self.arrays["indices"], self.arrays.get("values"))

    def ids(self) -> Array:
        """Each row's id in the file: integers, or strings for names and ids beyond 64 bits."""
        if "id_text" in self.arrays:
            data, offsets = self.arrays["id_text"].tobytes(), self.arrays["id_offsets"].tolist()
            names = [data[a:b].decode(errors="surrogateescape") for a, b in pairwise(offsets)]
            return np.array(names, object)
        return self.arrays["ids"] if "ids" in self.arrays else np.arange(self.record["rows"])


def write(folder: Path, converted: Converted, provenance: dict[str, Any]) -> None:
    """Add the matrix and the record to `folder`, which may hold node arrays already."""
    matrix, ids = converted.matrix, converted.ids
    arrays = {"indptr": matrix.indptr, "indices": matrix.indices, "values": matrix.values}
    if isinstance(ids, list):
        arrays["id_text"] = np.frombuffer(b"".join(ids), np.uint8)
        arrays["id_offsets"] = np.cumsum([0, *map(len, ids)])
    else:
        arrays["ids"] = ids
    for name, array in arrays.items():
        if array is not None:
            np.save(folder / f"{name}.npy", array)

    digest = hashlib.sha256(repr(tuple(map(int, matrix.shape))).encode())
    digest.update(np.ascontiguousarray(matrix.indptr).data)
    digest.update(np.ascontiguousarray(matrix.indices).data)
    shapes = {path.stem: _map(path).shape for path in sorted(folder.glob("*.npy"))}
    record = {
        "format": FORMAT,
        **provenance,
        "read_as": converted.form,
        "rows": int(matrix.shape[0]),
        "cols": int(matrix.shape[1]),
        "entries": matrix.entries,
        "self_loops": _diagonal_entries(matrix),
        "explicit_zeros": 0 if matrix.values is None else int(np.count_nonzero(matrix.values == 0)),
        "conversion": converted.notes,
        "digest": digest.hexdigest()[:16],
        "arrays": shapes,
    }
    write_json(folder / RECORD, record)


def _diagonal_entries(matrix: Csr) -> int:
    return int(np.count_nonzero(row_of_entries(matrix) == matrix.indices))


def _map(path: Path) -> Array:
    return np.load(path, mmap_mode="r")


def open_stored(folder: str | Path) -> Dataset:
    """Map a stored matrix. This reads its record and the arrays' headers, nothing more."""
    folder = Path(folder)
    try:
        record = json.loads((folder / RECORD).read_text())
        if record["format"] > FORMAT:
            raise UserError(f"{folder}: its format {record['format']} needs a newer sparsemark")
        arrays = {name: _map(folder / f"{name}.npy") for name in record["arrays"]}
        if any(list(arrays[name].shape) != shape for name, shape in record["arrays"].items()):
            raise ValueError("an array has not its recorded shape")
    except (EOFError, KeyError, OSError, ValueError) as error:
        raise UserError(f"{folder}: damaged ({error}); delete it to convert anew") from None
    return Dataset(folder, record, arrays)
