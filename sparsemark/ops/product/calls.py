"""A·B as a function. docs/spgemm.md is its manual."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.data.csr import (
    MAX_INDEX,
    Array,
    Csr,
    check_shape,
    offset_type,
)
from sparsemark.errors import Unsupported, UserError
from sparsemark.ops import arrays
from sparsemark.ops.product import factors, gpu


def spgemm(a: Any, b: Any, device: str = "gpu") -> Any:
    """A·B in CSR format, with sorted rows and an entry wherever there is a product, even of 0.

    A factor is a `Csr`, a SciPy or CuPy sparse matrix, or a PyTorch sparse CSR tensor. The result
    is of A's library, and in the same memory as A. If it cannot fit, a MemoryError says its size.
    """
    xp = arrays.arrays_of(device)
    with arrays.callers_stream([a, b]):
        model = _in_csr(a)
        left = _arrays("A", model)
        right = left if b is a else _arrays("B", _in_csr(b))
        if left.shape[1] != right.shape[0]:
            raise UserError(f"A has {left.shape[1]} columns, but B has {right.shape[0]} rows")
        c = _multiply(*_alike(left, right, xp), xp)
        home = np if isinstance(left.indices, np.ndarray) else runtime.arrays()
        return _like(model, c if home is xp else _moved(c, home))


def _in_csr(matrix: Any) -> Any:
    return matrix.tocsr() if hasattr(matrix, "tocsr") else matrix


def _arrays(name: str, matrix: Any) -> Csr:
    """Wherever they are, and of any types."""
    if arrays.is_sparse_tensor(matrix):
        if matrix.requires_grad and sys.modules["torch"].is_grad_enabled():
            raise UserError(f"{name} requires a gradient, which spgemm does not record: detach it")
        if str(matrix.dtype) == "torch.bfloat16":
            raise UserError(f"{name} is bfloat16: convert it to float32 or float64")
        parts = (matrix.crow_indices(), matrix.col_indices(), matrix.detach().values())
        found = Csr(tuple(matrix.shape), *arrays.parts_of(name, *parts))
    elif hasattr(matrix, "tocsr"):
        found = Csr(matrix.shape, matrix.indptr, matrix.indices, matrix.data)
    elif isinstance(matrix, Csr):
        found = matrix
    else:
        raise UserError(
            f"{name} must be a Csr, a SciPy or CuPy sparse matrix or a PyTorch sparse CSR tensor, "
            f"not {type(matrix).__name__} {getattr(matrix, 'layout', '')}".rstrip()
        )
    _check_layout(name, found)
    return found


def _check_layout(name: str, matrix: Csr) -> None:
    """What kernels check later is safe to read if this holds."""
    indptr, indices, values = matrix.indptr, matrix.indices, matrix.values
    if len(matrix.shape) != 2:
        raise UserError(f"{name} must have two dimensions, not {len(matrix.shape)}")
    check_shape(*matrix.shape)
    if values is not None and values.dtype.kind not in "biuf":
        raise UserError(f"{name} is {values.dtype}, but values must be real")
    if (
        indptr.shape != (matrix.shape[0] + 1,)
        or indices.ndim != 1
        or (values is not None and values.shape != indices.shape)
        or {indptr.dtype.kind, indices.dtype.kind} - set("iu")
        # Narrowing could turn an index that is out of range into one that is not.
        or (indices.itemsize > 4 and indices.size and (indices >> 31).any())
        or (indptr.itemsize > 4 and len(indices) <= MAX_INDEX and (indptr >> 31).any())
    ):
        raise factors.invalid(name, matrix)


def _to(xp: Any, array: Array, dtype: Any = None) -> Array:
    if xp is np:
        return np.ascontiguousarray(runtime.to_host(array), dtype)
    if not isinstance(array, np.ndarray) and not runtime.is_here(array):
        raise UserError("a factor is on another GPU than the current one")
    return xp.ascontiguousarray(runtime.to_device(array), dtype)


def _moved(matrix: Csr, xp: Any) -> Csr:
    return Csr(matrix.shape, *(_to(xp, a) for a in (matrix.indptr, matrix.indices, matrix.values)))


def _alike(a: Csr, b: Csr, xp: Any) -> tuple[Csr, Csr]:
    """In the memory of `xp`, with the same types. What fp32 cannot hold exactly makes both fp64."""
    kinds = [one.values.dtype for one in (a, b) if one.values is not None]
    dtype = np.float32 if np.result_type(np.float32, *kinds) == np.float32 else np.float64
    offset = offset_type(max(a.entries, b.entries))

    def converted(one: Csr) -> Csr:
        values = xp.ones(one.entries, dtype) if one.values is None else _to(xp, one.values, dtype)
        shape = (int(one.shape[0]), int(one.shape[1]))
        return Csr(shape, _to(xp, one.indptr, offset), _to(xp, one.indices, np.int32), values)

    left = converted(a)
    return left, left if b is a else converted(b)


def _multiply(a: Csr, b: Csr, xp: Any) -> Csr:
    multiply: Any = gpu.multiply
    if xp is np:
        from sparsemark.ops.product import cpu

        multiply = cpu.multiply
    with suppress(factors.Unsorted):
        return multiply(a, b)[0]
    return multiply(a, factors.with_sorted_rows(b, xp))[0]


def _like(model: Any, c: Csr) -> Any:
    if isinstance(model, Csr):
        return c
    if arrays.is_tensor(model):
        torch = sys.modules["torch"]
        indptr, indices, values = map(torch.from_dlpack, (c.indptr, c.indices, c.values))
        kind = model.col_indices().dtype if c.entries <= MAX_INDEX else torch.int64
        parts = (indptr.to(kind), indices.to(kind), values)
        return torch.sparse_csr_tensor(*parts, c.shape, check_invariants=False)
    if c.entries > MAX_INDEX and not isinstance(c.indices, np.ndarray):
        raise Unsupported(f"a CuPy matrix cannot have {c.entries:,} entries: pass A as a Csr")
    found = type(model)((c.values, c.indices, c.indptr), shape=c.shape)
    found.has_canonical_format = True
    return found
