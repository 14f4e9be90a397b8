"""Generalized SpMM: out[v] = reduce of message(u, e, v) over the entries (v, u) of the pattern.

`u` and `v` have `width` columns. All operands hold seeded random values in [-1, 1].
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsemark.cuda import cusparse, runtime
from sparsemark.data.csr import Array, row_of_entries
from sparsemark.harness.spec import Inputs, Problem, Run, Variant, Workload, one_of
from sparsemark.ops.arrays import dtype_of
from sparsemark.ops.gsparse import language
from sparsemark.workloads import _operators
from sparsemark.workloads._operators import Setting


def prepare(inputs: Inputs, width: int, message: str, reduce: str, **common: str) -> Problem:
    operator = language.Operator(language.parse(message), reduce)
    return _operators.prepare(inputs, operator, _operators.plain_shapes(operator, width), **common)


def product(plan: Callable[..., Run]) -> Callable[..., Run]:
    """For a library that has only A·x: its run takes x, A's values and out."""

    def checked(setting: Setting, **options: Any) -> Run:
        setting.only(language.spmm("u_mul_e"), language.spmm("copy_u"))
        run = plan(setting, **options)
        if "e" in setting.shapes:
            return run
        ones = np.ones_like(setting.matrix.indices, dtype_of(setting.precision))
        return lambda x, out: run(x, ones, out)

    return checked


@product
def scipy(setting: Setting) -> Run:
    matrix = setting.matrix.to_scipy()

    def run(x: Array, values: Array, out: Array) -> Array:
        matrix.data = values
        return matrix @ x

    return run


@product
def library(setting: Setting, algorithm: str) -> Run:
    matrix, (width,) = setting.matrix, setting.shapes["u"]
    rows = (
        row_of_entries(matrix, runtime.arrays()) if algorithm.startswith("coo") else matrix.indptr
    )
    return cusparse.Spmm(matrix.shape, rows, matrix.indices, width, setting.precision, algorithm)


@product
def torch_sparse(setting: Setting) -> Run:
    from sparsemark.workloads import _torch

    return _torch.sparse_mm(setting.matrix)


WORKLOAD = Workload(
    "for each row, the reduced messages of its entries",
    prepare,
    parameters={
        "width": _operators.WIDTH,
        "message": _operators.message_axis("u_mul_e"),
        "reduce": one_of(*language.REDUCERS),
        **_operators.COMMON,
    },
    variants={
        "scipy": Variant(scipy, "SciPy's CSR product, on one thread"),
        "cpu": Variant(_operators.on_cpu, "rows shared among threads", options=_operators.BALANCE),
        "cusparse": Variant(
            library,
            "cuSPARSE, preprocessed",
            gpu=True,
            options={"algorithm": one_of(*cusparse.SPMM_ALGORITHMS, sweep=True)},
        ),
        "torch": Variant(torch_sparse, "torch.sparse in CSR", gpu=True, packages=("torch",)),
        "pyg": _operators.PYG,
        **_operators.OURS,
    },
    further_bytes=_operators.further_bytes,
)
