"""A user's sparse matrix on the GPU, checked once so that no kernel reads out of bounds."""

from typing import Any

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.data.csr import Csr, check_shape, offset_type, require_valid
from sparsemark.errors import UserError
from sparsemark.ops import arrays
from sparsemark.ops.gsparse.pattern import Pattern
from sparsemark.ops.gsparse.program import Program


class Matrix:
    """The pattern of a CSR matrix, which keeps the plans of the operators that run on it.

    `matrix` is a `Csr`, a SciPy or CuPy CSR matrix, or a PyTorch sparse CSR tensor. Its entries
    keep their order, which is that of edge features; rows need not be sorted and may repeat a
    column. Its values are not used. Index arrays on the GPU may be shared, and must not change.

    `symmetric` promises that the rows are sorted and the pattern is its own transpose. Gradients
    then need not sort its entries to find that out.
    """

    def __init__(self, matrix: Any, *, symmetric: bool = False) -> None:
        xp = runtime.arrays()
        with arrays.callers_stream([matrix]):
            indptr, indices = map(runtime.to_device, _index_arrays(matrix))
            rows, cols = map(int, matrix.shape)
            check_shape(rows, cols)
            if symmetric and rows != cols:
                raise UserError(f"a {rows} x {cols} matrix cannot be symmetric")
            require_valid(Csr((rows, cols), indptr, indices))
            indptr = xp.ascontiguousarray(indptr, offset_type(len(indices)))
            self.pattern = Pattern(
                Csr((rows, cols), indptr, xp.ascontiguousarray(indices, np.int32)), symmetric
            )
            runtime.current_stream().synchronize()  # Plans may be made on another stream.
        self.shape, self.entries = (rows, cols), len(indices)
        self.programs: dict[object, Program] = {}
        self.backward_plans: dict[object, Any] = {}
        self.last_program: Program | None = None
        """That of the latest call, with its `schedule` and its CUDA `source`."""


def _index_arrays(matrix: Any) -> list[Any]:
    if len(getattr(matrix, "shape", ())) == 2:
        if isinstance(matrix, Csr) or getattr(matrix, "format", None) == "csr":
            return [matrix.indptr, matrix.indices]
        if arrays.is_sparse_tensor(matrix):
            return arrays.parts_of("the matrix", matrix.crow_indices(), matrix.col_indices())
    raise UserError(
        f"expected a matrix in CSR format, not {type(matrix).__name__}: convert it first, and "
        "put its edge features in the new order"
    )
