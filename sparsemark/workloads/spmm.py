"""SpMM: out[v] = Σ e · x[u] over the entries (v, u, e) of A, with `width` columns in x.

A is the data set's pattern with seeded random values.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsemark.cuda import cusparse, runtime
from sparsemark.data.csr import Array, Csr, row_of_entries
from sparsemark.data.draws import Draws
from sparsemark.harness.spec import Axis, Inputs, Problem, Run, Variant, Verdict, Workload, one_of
from sparsemark.ops import spmm_gpu

PIECE = 1 << 24
"""The elements that the reference and the check hold at a time."""

TOLERANCE = 4 * np.finfo(np.float32).eps
"""For each entry of a row. Terms lie in [-1, 1] with random signs, so fp32 sums in any order stay
well within it, while a lost entry or a TF32 product does not."""


@dataclass(frozen=True)
class Pattern:
    matrix: Csr
    width: int


def prepare(inputs: Inputs, width: int, **_: str) -> Problem:
    xp, draws = inputs.xp, Draws(inputs.seed, inputs.xp)
    matrix = inputs.dataset.matrix.pattern_on(xp)
    rows, cols = matrix.shape
    values, x = draws.signed(matrix.entries, 1), draws.signed(cols * width, 2).reshape(cols, width)
    expected = reference(matrix, values, x, xp)
    tolerances = TOLERANCE * xp.diff(matrix.indptr)[:, None]

    def judge(out: Array) -> Verdict:
        if out.shape != expected.shape or out.dtype != np.float32:
            return Verdict(f"the result is {out.dtype} {out.shape}, not float32 {expected.shape}")
        step = max(1, PIECE // width)
        for first in range(0, rows, step):
            piece = slice(first, first + step)
            close = abs(out[piece] - expected[piece]) <= tolerances[piece]
            if not close.all():
                row, column = divmod(first * width + int(close.argmin()), width)
                got, wanted = float(out[row, column]), float(expected[row, column])
                return Verdict(f"out[{row}, {column}] is {got:.8g}, not {wanted:.8g}")
        return Verdict(None)

    out = xp.empty((rows, width), np.float32)
    return Problem(Pattern(matrix, width), (values, x), out, judge, "fp64 reference")


def reference(matrix: Csr, values: Array, x: Array, xp: Any) -> Array:
    """The product in fp64, by plain array operations that no variant uses."""
    width, rows = x.shape[1], row_of_entries(matrix, xp)
    out = xp.zeros(matrix.shape[0] * width)
    step = max(1, PIECE // width)
    for first in range(0, matrix.entries, step):
        piece = slice(first, first + step)
        terms = values[piece, None].astype(np.float64) * x[matrix.indices[piece]]
        places = rows[piece, None].astype(np.int64) * width + xp.arange(width)
        xp.add.at(out, places.ravel(), terms.ravel())
    return out.reshape(-1, width)


def scipy(pattern: Pattern) -> Run:
    matrix = pattern.matrix.to_scipy()

    def run(values: Array, x: Array, out: Array) -> Array:
        matrix.data = values
        return matrix @ x

    return run


def cpu(pattern: Pattern, balance: str) -> Run:
    from sparsemark.ops import spmm_cpu

    return spmm_cpu.plan(pattern.matrix, balance)


def library(pattern: Pattern, algorithm: str) -> Run:
    matrix = pattern.matrix
    by_entry = algorithm.startswith("coo")
    rows = row_of_entries(matrix, runtime.arrays()) if by_entry else matrix.indptr
    return cusparse.Spmm(matrix.shape, rows, matrix.indices, pattern.width, algorithm)


WORKLOAD = Workload(
    "sparse matrix times dense matrix",
    prepare,
    parameters={
        "width": Axis(128, limits=(1, 65536)),
        "message": one_of("u_mul_e"),
        "reduce": one_of("sum"),
        "precision": one_of("fp32"),
    },
    variants={
        "scipy": Variant(scipy, "SciPy's CSR product, on one thread"),
        "cpu": Variant(
            cpu, "rows shared among threads", options={"balance": one_of("entries", "rows")}
        ),
        "cusparse": Variant(
            library,
            "cuSPARSE, preprocessed",
            gpu=True,
            options={"algorithm": one_of(*cusparse.SPMM_ALGORITHMS, sweep=True)},
        ),
        "warp-per-row": Variant(
            lambda pattern: spmm_gpu.plan_warp_per_row(pattern.matrix),
            "a warp for each row",
            gpu=True,
        ),
    },
)
