"""Baselines in PyTorch. They work on the harness's own arrays, through DLPack."""

from typing import Any

import numpy as np
import torch

from sparsemark.cuda import runtime
from sparsemark.data.csr import Array, Csr
from sparsemark.errors import Unsupported
from sparsemark.harness.spec import Run
from sparsemark.ops.gsparse.language import Expression, Operator, fold, names_in
from sparsemark.workloads._reference import functions_of, with_heads

FUNCTIONS = functions_of(torch) | {
    "sigmoid": torch.sigmoid,
    "relu": torch.relu,
    "leaky_relu": lambda a, slope: (
        torch.where(a > 0, a, a * slope)
        if slope.ndim
        else torch.nn.functional.leaky_relu(a, float(slope))
    ),
}


def _tensor(array: Array) -> Any:
    if array.dtype not in (np.float32, np.int32, np.int64):
        raise Unsupported("it is not known to sum in fp32, so it runs only in fp32")
    if not (isinstance(array, np.ndarray) or torch.cuda.is_available()):
        raise Unsupported("this build of PyTorch has no CUDA")
    return torch.from_dlpack(array)


def _like(out: Array, result: Any) -> Array:
    return runtime.arrays().from_dlpack(result).reshape(out.shape)


def sparse_mm(matrix: Csr) -> Run:
    indptr, indices = _index_tensors(matrix)

    def run(x: Array, values: Array, out: Array) -> Array:
        sparse = torch.sparse_csr_tensor(
            indptr, indices, _tensor(values), matrix.shape, check_invariants=False
        )
        torch.addmm(_tensor(out), sparse, _tensor(x), beta=0, out=_tensor(out))
        return out

    return run


def sampled_mm(matrix: Csr) -> Run:
    indptr, indices = _index_tensors(matrix)
    zeros = torch.zeros(matrix.entries, device=indices.device)
    sparse = torch.sparse_csr_tensor(indptr, indices, zeros, matrix.shape, check_invariants=False)

    def run(u: Array, v: Array, out: Array) -> Array:
        return _like(
            out,
            torch.sparse.sampled_addmm(
                sparse, _tensor(v), _tensor(u).T, beta=0, out=sparse
            ).values(),
        )

    return run


def _index_tensors(matrix: Csr) -> tuple[Any, Any]:
    indptr = _tensor(matrix.indptr)
    return indptr, _tensor(matrix.indices).to(indptr.dtype)


def gather_scatter(matrix: Csr, operator: Operator, names: list[str]) -> Run:
    """What PyG's MessagePassing does with an edge_index, without its dispatch."""
    from torch_geometric.utils import scatter, softmax

    count = matrix.shape[0]
    rows = torch.repeat_interleave(_tensor(matrix.indptr).diff().long(), output_size=matrix.entries)
    ends = {"u": _tensor(matrix.indices).long(), "v": rows}

    def on_edges(expression: Expression, operands: dict[str, Any]) -> Any:
        values = {
            name: operands[name] if name == "e" else operands[name].index_select(0, ends[name[0]])
            for name in set(names_in(expression))
        }
        return fold(
            expression,
            lambda leaf: values[leaf] if isinstance(leaf, str) else torch.tensor(leaf),
            lambda name, *arguments: FUNCTIONS[name](*arguments),
        )

    def run(*arrays: Array) -> Array:
        operands = {
            name: with_heads(name, _tensor(array))
            for name, array in zip(names, arrays, strict=False)
        }
        result, reducer = on_edges(operator.message, operands), operator.reducer
        if operator.score is not None:
            result, reducer = (
                softmax(on_edges(operator.score, operands), rows, num_nodes=count) * result,
                "sum",
            )
        return _like(arrays[-1], scatter(result, rows, 0, count, reducer) if reducer else result)

    return run
