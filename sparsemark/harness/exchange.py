"""The files through which a rival's program gets a problem, and gives its result back."""

import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sparsemark.cuda.runtime import to_host
from sparsemark.data import store
from sparsemark.data.csr import Csr, row_of_entries
from sparsemark.errors import Unsupported
from sparsemark.files import writing_to
from sparsemark.harness.spec import Problem, Verdict

MATRICES = {"csr": "csr", "mtx": "matrix.mtx", "edges": "edges.txt", "arcs": "arcs.txt"}
FILES = {**MATRICES, "operands": "operands", "out": "out.npy"}
NAMES = [*FILES, "rows", "cols", "entries"]


class Exchange:
    """Each file is written when it is first asked for. It takes `folder` for itself."""

    def __init__(self, problem: Problem, xp: Any, folder: Path) -> None:
        if problem.offer is None:
            raise Unsupported("this workload cannot check a program")
        self.problem, self.offer, self._xp, self._folder = problem, problem.offer(), xp, folder
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()

    @cached_property
    def _matrix(self) -> Csr:
        given = self.offer.matrix
        values = None if given.values is None else to_host(given.values)
        return Csr(given.shape, to_host(given.indptr), to_host(given.indices), values)

    def value(self, name: str) -> Path | int:
        """What one of `NAMES` stands for."""
        if name not in FILES:
            sizes = (*self.offer.matrix.shape, self.offer.matrix.entries)
            return int(dict(zip(NAMES[-3:], sizes, strict=True))[name])
        path = self._folder / FILES[name]
        if name != "out" and not path.exists():
            with writing_to(self._folder):
                getattr(self, f"_write_{name}")(path)
        return path

    def poison(self) -> None:
        """Writes a result of all ones, which a program may replace or fill in."""
        out = self.problem.out
        ones = np.full(out.shape, -1, f"i{out.itemsize}")
        with writing_to(self._folder):
            np.save(self._folder / FILES["out"], ones.view(_plain(out)))

    def judge_result(self) -> Verdict:
        model = self.problem.out
        try:
            result = np.load(self._folder / FILES["out"])
        except (EOFError, OSError, ValueError) as error:
            return Verdict(f"its result is no .npy file: {error}")
        if (result.shape, result.dtype) != (model.shape, _plain(model)):
            wanted = f"{_plain(model)} {model.shape}"
            return Verdict(f"the result is {result.dtype} {result.shape}, not {wanted}")
        return self.problem.judge(self._xp.asarray(result).view(model.dtype))

    def _write_csr(self, path: Path) -> None:
        path.mkdir()
        matrix = self._matrix
        values = None if matrix.values is None else matrix.values.view(_plain(matrix.values))
        store.write(path, store.Converted(replace(matrix, values=values), "offered"), {})

    def _write_mtx(self, path: Path) -> None:
        from scipy.io import mmwrite

        matrix = self._matrix
        if matrix.values is not None and matrix.values.itemsize < 4:
            matrix = replace(matrix, values=matrix.values.astype(np.float32))
        field = "pattern" if matrix.values is None else "real"
        symmetry = "symmetric" if self.offer.undirected else "general"
        with path.open("wb") as file:
            mmwrite(file, matrix.to_scipy(), field=field, symmetry=symmetry)

    def _write_arcs(self, path: Path, once: bool = False) -> None:
        import pyarrow as pa
        from pyarrow import csv

        rows, cols = row_of_entries(self._matrix), self._matrix.indices
        kept = rows < cols if once else slice(None)
        how = csv.WriteOptions(include_header=False, delimiter=" ")
        csv.write_csv(pa.table({"row": rows[kept], "col": cols[kept]}), path, how)

    def _write_edges(self, path: Path) -> None:
        self._write_arcs(path, once=self.offer.undirected)

    def _write_operands(self, path: Path) -> None:
        path.mkdir()
        for name, array in self.offer.operands.items():
            np.save(path / f"{name}.npy", to_host(array).view(_plain(array)))


def _plain(array: Any) -> np.dtype:
    """A .npy file cannot name bfloat16, so that travels as its bits."""
    return np.dtype(np.uint16 if array.dtype.name == "bfloat16" else array.dtype)
