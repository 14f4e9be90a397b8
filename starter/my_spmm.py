"""Variants of your own for the workload `spmm`. config.yaml names them under `variants`.

A plan gets the pattern and its options, and returns the function that is timed. Import CuPy,
Numba or PyTorch inside it, so that this file loads on any machine.
"""

from pathlib import Path
from typing import Any

from sparsemark.extend import Kernels, Run, Variant, blocks_for, one_of


def plan(setting: Any, block: int) -> Run:
    setting.require("u_mul_e", "sum", "fp32")  # Anything else is a `skipped` row.
    matrix, (width,) = setting.matrix, setting.shapes["u"]
    rows, offset = matrix.shape[0], f"int{8 * matrix.indptr.itemsize}"
    kernels = Kernels(
        Path(__file__).with_name("my_spmm.cu"), BLOCK=block, WIDTH=width, OFFSET=offset
    )

    def run(u: Any, e: Any, out: Any) -> Any:
        blocks = blocks_for(rows * width, block)
        kernels.launch("spmm", blocks, rows, matrix.indptr, matrix.indices, u, e, out)
        return out

    return run


def plan_on_cpu(setting: Any) -> Run:
    setting.require("u_mul_e", "sum", "fp32")
    starts, columns = setting.matrix.indptr.tolist(), setting.matrix.indices

    def run(u: Any, e: Any, out: Any) -> Any:
        for row in range(len(out)):
            own = slice(starts[row], starts[row + 1])
            out[row] = e[own] @ u[columns[own]]
        return out

    return run


VARIANT = Variant(plan, "a thread for each result", gpu=True, options={"block": one_of(256, 128)})
ON_CPU = Variant(plan_on_cpu, "NumPy, a row at a time")
