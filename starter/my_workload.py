"""A workload of your own: the pairs of entries that share a row, which are a graph's wedges.

config.yaml names it under `workloads`.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from sparsemark.extend import Csr, Inputs, Problem, Run, Variant, Workload, exactly


def prepare(inputs: Inputs) -> Problem:
    """Makes the inputs and the check. It is not timed. `inputs.xp` is NumPy or CuPy."""
    matrix, check = inputs.dataset.matrix, "independent count"
    judge = exactly(sum(math.comb(n, 2) for n in np.diff(matrix.indptr).tolist()), check)
    return Problem(
        pattern=matrix.pattern_on(inputs.xp),
        operands=(),
        out=inputs.xp.empty(1, np.int64),
        judge=lambda out: judge(int(out[0])),
        check=check,
    )


def loop(matrix: Csr) -> Run:
    def run(out: Any) -> Any:
        out[0] = sum((b - a) * (b - a - 1) // 2 for a, b in pairwise(matrix.indptr.tolist()))
        return out

    return run


def arrays(matrix: Csr) -> Run:
    def run(out: Any) -> Any:
        lengths = (matrix.indptr[1:] - matrix.indptr[:-1]).astype(np.int64)
        out[0] = (lengths * (lengths - 1)).sum() // 2
        return out

    return run


WORKLOAD = Workload(
    "the number of wedges",
    prepare,
    variants={
        "loop": Variant(loop, "plain Python"),
        "cpu": Variant(arrays, "NumPy"),
        "auto": Variant(arrays, "CuPy", gpu=True),
    },
)
