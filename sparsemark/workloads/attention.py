"""A GAT layer's forward pass from per-node scores (Veličković et al., ICLR 2018). For each head,

    out[v] = Σ softmax(leaky_relu(u_score[u] + v_score[v], 0.2)) · x[u]

over the entries (v, u) of the pattern. `width` counts all heads together.
"""

import numpy as np

from sparsemark.data.csr import Array, row_of_entries
from sparsemark.errors import Unsupported
from sparsemark.harness.spec import Axis, Inputs, Problem, Run, Variant, Workload
from sparsemark.ops.gsparse import language
from sparsemark.workloads import _operators
from sparsemark.workloads._operators import Setting

SLOPE = np.float32(language.GAT_SLOPE)


def prepare(inputs: Inputs, width: int, heads: int, **common: str) -> Problem:
    if width % heads:
        raise Unsupported(f"{heads} heads do not divide a width of {width}")
    shapes = {"u": (heads, width // heads), "u_score": (heads,), "v_score": (heads,)}
    return _operators.prepare(inputs, language.attention(language.GAT_SCORE, "u"), shapes, **common)


def scipy(setting: Setting) -> Run:
    matrix, rows = setting.matrix.to_scipy(), row_of_entries(setting.matrix)
    filled, starts = np.unique(rows, return_index=True)

    def run(u: Array, u_score: Array, v_score: Array, out: Array) -> Array:
        tops = np.zeros(len(out), np.float32)
        for head in range(u.shape[1]):
            scores = u_score[matrix.indices, head] + v_score[rows, head]
            scores = np.maximum(scores, SLOPE * scores)
            tops[filled] = np.maximum.reduceat(scores, starts)
            matrix.data = np.exp(scores - tops[rows])
            out[:, head] = matrix @ u[:, head] / np.maximum(matrix.sum(axis=1), 1)[:, None]
        return out

    return run


def on_cpu(setting: Setting, balance: str) -> Run:
    from sparsemark.ops.gsparse import cpu

    matrix, cuts = setting.matrix, cpu.cuts_of(setting.matrix, balance)

    def run(*arrays: Array) -> Array:
        cpu.gat(cuts, matrix.indptr, matrix.indices, SLOPE, *arrays)
        return arrays[-1]

    return run


WORKLOAD = Workload(
    "graph attention: scores, edge softmax and aggregation",
    prepare,
    parameters={
        "width": _operators.WIDTH,
        "heads": Axis(4, limits=(1, 65536)),
        **_operators.COMMON,
    },
    variants={
        "scipy": Variant(scipy, "a softmax in NumPy and a SciPy product for each head"),
        "cpu": Variant(on_cpu, "fused, with rows shared among threads", options=_operators.BALANCE),
        "pyg": _operators.PYG,
        **_operators.OURS,
    },
    further_bytes=_operators.further_bytes,
)
