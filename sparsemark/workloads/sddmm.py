"""Generalized SDDMM: out[entry] = op(u, e, v) for each entry (v, u) of the pattern.

`u` and `v` have `width` columns. All operands hold seeded random values in [-1, 1].
"""

import numpy as np

from sparsemark.cuda import cusparse
from sparsemark.data.csr import Array, row_of_entries
from sparsemark.harness.spec import Inputs, Problem, Run, Variant, Workload
from sparsemark.ops.gsparse import language
from sparsemark.workloads import _operators, _reference
from sparsemark.workloads._operators import Setting

CACHED = 1 << 16
"""NumPy is fastest on so many gathered elements at a time."""


def prepare(inputs: Inputs, width: int, op: str, **common: str) -> Problem:
    operator = language.sddmm(op)
    return _operators.prepare(inputs, operator, _operators.plain_shapes(operator, width), **common)


def numpy(setting: Setting) -> Run:
    if setting.operator == language.sddmm("u_dot_v"):
        return _numpy_dots(setting)

    def run(*arrays: Array) -> Array:
        out, operands = arrays[-1], dict(zip(setting.shapes, arrays, strict=False))
        for piece, _, messages, _ in _reference.pieces(
            setting.matrix, setting.operator.message, operands, np, np.float32
        ):
            out[piece] = messages[:, 0]
        return out

    return run


def _numpy_dots(setting: Setting) -> Run:
    rows, cols = row_of_entries(setting.matrix), setting.matrix.indices
    step = max(1, CACHED // setting.shapes["u"][0])

    def run(u: Array, v: Array, out: Array) -> Array:
        for own in (slice(first, first + step) for first in range(0, len(rows), step)):
            np.einsum("ij,ij->i", u.take(cols[own], 0), v.take(rows[own], 0), out=out[own, 0])
        return out

    return run


def library(setting: Setting) -> Run:
    setting.only(language.sddmm("u_dot_v"))
    matrix, (width,) = setting.matrix, setting.shapes["u"]
    return cusparse.Sddmm(matrix.shape, matrix.indptr, matrix.indices, width, setting.precision)


def torch_sparse(setting: Setting) -> Run:
    from sparsemark.workloads import _torch

    setting.only(language.sddmm("u_dot_v"))
    return _torch.sampled_mm(setting.matrix)


WORKLOAD = Workload(
    "a message for each entry",
    prepare,
    parameters={
        "width": _operators.WIDTH,
        "op": _operators.message_axis("u_dot_v"),
        **_operators.COMMON,
    },
    variants={
        "numpy": Variant(numpy, "NumPy's gathers, on one thread"),
        "cpu": Variant(_operators.on_cpu, "rows shared among threads", options=_operators.BALANCE),
        "cusparse": Variant(library, "cuSPARSE, preprocessed", gpu=True),
        "torch": Variant(torch_sparse, "torch.sparse.sampled_addmm", gpu=True, packages=("torch",)),
        "pyg": _operators.PYG,
        **_operators.OURS,
    },
    further_bytes=_operators.further_bytes,
)
