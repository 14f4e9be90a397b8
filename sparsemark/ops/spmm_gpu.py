"""out = A·x on the GPU, in fp32, with row-major operands."""

from collections.abc import Callable

from sparsemark.cuda import runtime
from sparsemark.data.csr import Array, Csr


def plan_warp_per_row(pattern: Csr) -> Callable[[Array, Array, Array], Array]:
    rows = pattern.shape[0]
    kernels = runtime.Kernels("gsparse/spmm_warp_per_row.cu", OFFSET=runtime.c_type(pattern.indptr))

    def run(values: Array, x: Array, out: Array) -> Array:
        arguments = (pattern.indptr, pattern.indices, values, x, rows, x.shape[1], out)
        kernels.launch("spmm_warp_per_row", runtime.blocks_for(32 * rows), *arguments)
        return out

    return run
