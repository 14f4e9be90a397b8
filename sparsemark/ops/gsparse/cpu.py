"""The operators on the CPU's threads, in fp32, compiled by Numba from the same expressions.

Operands are `u` and `v` of one width, and `e` with a number or a whole row for each edge.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

from sparsemark.data.csr import Array, Csr
from sparsemark.errors import Unsupported
from sparsemark.ops.gsparse.language import Apply, Expression, Operator, fold, is_dot

FORMS = {
    **{"add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "div": "({} / {})"},
    **{
        "pow": "({} ** {})",
        "neg": "(-{})",
        "max": "np.maximum({}, {})",
        "min": "np.minimum({}, {})",
    },
    **{name: f"np.{name}({{}})" for name in ("abs", "exp", "log", "sqrt", "sin", "cos", "tanh")},
    "sigmoid": "(np.float32(1) / (np.float32(1) + np.exp(-{})))",
    "relu": "np.maximum({}, np.float32(0))",
    "leaky_relu": "leaky_relu({}, {})",
}
COMBINE = {"sum": ("add", 0), "mean": ("add", 0), "max": ("max", -np.inf), "min": ("min", np.inf)}
OPTIONS: dict[str, Any] = {"fastmath": {"contract", "reassoc"}, "error_model": "numpy"}


def cuts_of(pattern: Csr, balance: str) -> Array:
    """Give each thread equally many `rows`, or rows with equally many `entries`."""
    work = np.arange(pattern.shape[0] + 1)
    if balance == "entries":
        work += pattern.indptr
    return np.searchsorted(work, np.linspace(0, work[-1], numba.get_num_threads() + 1))


@numba.njit(inline="always")
def leaky_relu(value: np.float32, slope: np.float32) -> np.float32:
    return value if value > 0 else value * slope


def _scalar_function(parameters: str, expression: Expression, reads: dict[str, str]) -> Any:
    """The text that is compiled is made from the parsed expression, never from the user's own."""

    def form(function: str, *arguments: str) -> str:
        if function == "dot":
            raise Unsupported("on the CPU, a dot product must be the whole of an sddmm")
        return FORMS[function].format(*arguments)

    body = fold(expression, lambda leaf: reads.get(leaf) or f"np.float32({float(leaf)!r})", form)
    function = eval(f"lambda {parameters}: {body}", {"np": np, "leaky_relu": leaky_relu})
    return numba.njit(function, inline="always", **OPTIONS)


@cache
def kernel(operator: Operator, wide_edges: bool) -> Callable[..., None]:
    """It takes cuts, indptr, indices, u, e, v and out; all features have two axes."""
    dot = operator.reducer is None and is_dot(operator.message)
    expression = Apply("mul", operator.message.arguments) if dot else operator.message  # type: ignore[union-attr]
    reads = {"u": "u[column]", "v": "v[column]", "e": "e[column]" if wide_edges else "e[0]"}
    message = _scalar_function("u, e, v, column", expression, reads)
    # An operand that the message lacks has one row, which stands for all.
    has_u, has_e, has_v = (int(name in operator.operands()) for name in "uev")
    function, neutral = COMBINE[operator.reducer or "sum"]
    combine = _scalar_function("a, b", Apply(function, ("a", "b")), {"a": "a", "b": "b"})
    mean = operator.reducer == "mean"

    @numba.njit(**OPTIONS)
    def reduce_rows(
        first: int,
        end: int,
        indptr: Array,
        indices: Array,
        u: Array,
        e: Array,
        v: Array,
        out: Array,
    ) -> None:
        for row in range(first, end):
            own, result, i, stop = v[row * has_v], out[row], indptr[row], indptr[row + 1]
            for column in range(len(result)):
                result[column] = neutral if stop > i else 0
            while i + 2 <= stop:  # Two entries at a time halve the traffic to `result`.
                u0, u1, e0, e1 = (
                    u[indices[i] * has_u],
                    u[indices[i + 1] * has_u],
                    e[i * has_e],
                    e[(i + 1) * has_e],
                )
                for column in range(len(result)):
                    pair = combine(message(u0, e0, own, column), message(u1, e1, own, column))
                    result[column] = combine(result[column], pair)
                i += 2
            if i < stop:
                u0, e0 = u[indices[i] * has_u], e[i * has_e]
                for column in range(len(result)):
                    result[column] = combine(result[column], message(u0, e0, own, column))
            if mean:
                result /= np.float32(max(stop - indptr[row], 1))

    @numba.njit(**OPTIONS)
    def map_edges(
        first: int,
        end: int,
        indptr: Array,
        indices: Array,
        u: Array,
        e: Array,
        v: Array,
        out: Array,
    ) -> None:
        width = max(u.shape[1], e.shape[1], v.shape[1])
        for row in range(first, end):
            own = v[row * has_v]
            for i in range(indptr[row], indptr[row + 1]):
                source, edge, total = u[indices[i] * has_u], e[i * has_e], np.float32(0)
                for column in range(width):
                    if dot:
                        total += message(source, edge, own, column)
                    else:
                        out[i, column] = message(source, edge, own, column)
                if dot:
                    out[i, 0] = total

    rows = reduce_rows if operator.reducer else map_edges

    @numba.njit(parallel=True)
    def run(
        cuts: Array, indptr: Array, indices: Array, u: Array, e: Array, v: Array, out: Array
    ) -> None:
        for part in numba.prange(len(cuts) - 1):
            rows(cuts[part], cuts[part + 1], indptr, indices, u, e, v, out)

    return run


@numba.njit(parallel=True, cache=True)
def gat(
    cuts: Array,
    indptr: Array,
    indices: Array,
    slope: np.float32,
    u: Array,
    u_score: Array,
    v_score: Array,
    out: Array,
) -> None:
    for part in numba.prange(len(cuts) - 1):
        for row in range(cuts[part], cuts[part + 1]):
            _gat_row(
                indices[indptr[row] : indptr[row + 1]], slope, u, u_score, v_score[row], out[row]
            )


@numba.njit(cache=True, **OPTIONS)
def _gat_row(
    sources: Array, slope: np.float32, u: Array, u_score: Array, own: Array, out: Array
) -> None:
    for head in range(len(own)):
        top, total, result = np.float32(-np.inf), np.float32(0), out[head]
        for source in sources:
            top = np.maximum(top, leaky_relu(u_score[source, head] + own[head], slope))
        result[:] = 0
        for source in sources:
            weight = np.exp(leaky_relu(u_score[source, head] + own[head], slope) - top)
            total += weight
            for column in range(len(result)):
                result[column] += weight * u[source, head, column]
        if len(sources):
            result /= total
