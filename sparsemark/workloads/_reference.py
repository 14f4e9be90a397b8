"""Operators in fp64, by plain array operations that share no loop or index with any kernel."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from sparsemark.data.csr import Array, Csr, row_of_entries
from sparsemark.errors import Unsupported
from sparsemark.harness.spec import Verdict
from sparsemark.ops.gsparse.language import Expression, Operator, fold

PIECE = 1 << 24
"""The elements that are held at a time."""

EPSILON = 2.0**-23
ROUNDING = {"float32": EPSILON, "float16": 2.0**-10, "bfloat16": 2.0**-7}
"""Twice what rounding a result to each type may cost."""


def functions_of(xp: Any) -> dict[str, Callable[..., Array]]:
    """The language's functions for NumPy, CuPy or PyTorch."""
    same = ("abs", "exp", "log", "sqrt", "sin", "cos", "tanh")
    return {name: getattr(xp, name) for name in same} | {
        "add": lambda a, b: a + b,
        "sub": lambda a, b: a - b,
        "mul": lambda a, b: a * b,
        "div": lambda a, b: a / b,
        "pow": lambda a, b: a**b,
        "neg": lambda a: -a,
        "max": xp.maximum,
        "min": xp.minimum,
        "sigmoid": lambda a: 1 / (1 + xp.exp(-a)),
        "relu": lambda a: xp.maximum(a, 0),
        "leaky_relu": lambda a, slope: xp.where(a > 0, a, a * slope),
        "dot": lambda a, b: (a * b).sum(-1, keepdims=True),
    }


def pieces(
    matrix: Csr,
    expression: Expression,
    operands: Mapping[str, Array],
    xp: Any,
    kind: type = np.float64,
) -> Iterator[tuple[slice, Array, Array, list[Array]]]:
    """Some entries at a time: their range, rows and messages, and the steps on the way to those."""
    rows, functions = row_of_entries(matrix, xp), functions_of(xp)
    size = max(1, PIECE // max(math.prod(array.shape[1:]) for array in operands.values()))
    steps: list[Array] = []

    def on_entries(piece: slice, leaf: str | float) -> Array:
        if not isinstance(leaf, str):
            return kind(leaf)
        picks = {"u": matrix.indices[piece], "e": piece, "v": rows[piece]}
        return with_heads(leaf, operands[leaf][picks[leaf[0]]]).astype(kind, copy=False)

    def apply(function: str, *arguments: Array) -> Array:
        steps.append(functions[function](*arguments))
        return steps[-1]

    for first in range(0, matrix.entries, size):
        piece = slice(first, first + size)
        steps.clear()
        with np.errstate(all="ignore"):
            messages = fold(expression, partial(on_entries, piece), apply)
        yield piece, rows[piece], messages, steps


def with_heads(name: str, array: Array) -> Array:
    """As count x heads x columns. The workloads' scores have a number for each head."""
    if name.endswith("_score"):
        return array[:, :, None]
    return array.reshape(len(array), *(1, 1, *array.shape[1:])[-2:])


def evaluate(
    matrix: Csr, operator: Operator, operands: Mapping[str, Array], width: int, xp: Any
) -> tuple[Array, Array]:
    """The result with `width` columns, and for each of its rows the fp32 error that is allowed.

    A message may be off by a few roundings of the largest value on the way to it, taken as at least
    1, and a dot product by more for its terms. A sum may be off by that for each entry, and by half
    a rounding of its value for each: equal terms all round the same way. This allows fp32 sums in
    any order, but neither TF32 nor, in a row of some thousands of entries, a lost one.
    """
    has_dot = fold(operator.message, lambda _: False, lambda f, *inner: f == "dot" or any(inner))
    terms = max(math.prod(array.shape[1:]) for array in operands.values()) if has_dot else 0
    reducer, lengths = operator.reducer, xp.diff(matrix.indptr)[:, None]
    count = matrix.shape[0] if reducer else matrix.entries
    combine, neutral = {"max": (xp.maximum, -np.inf), "min": (xp.minimum, np.inf)}.get(
        reducer or "", (xp.add, 0.0)
    )
    out, sizes = xp.full((count, width), neutral), xp.zeros(count)
    weights = None if operator.score is None else _softmax(matrix, operator.score, operands, xp)
    for piece, rows, messages, steps in pieces(matrix, operator.message, operands, xp):
        size = xp.ones(len(rows))
        for step in filter(np.ndim, steps):
            size = xp.maximum(size, abs(step).max(axis=(1, 2)))
        messages = (messages if weights is None else messages * weights[piece]).reshape(
            len(rows), width
        )
        if reducer is None:
            out[piece], sizes[piece] = messages, size
        else:
            _scatter(combine, out, rows, messages, xp)
            (xp.add if combine is xp.add else xp.maximum).at(sizes, rows, size)

    allowed = (4 + math.sqrt(terms)) * EPSILON * sizes[:, None]
    allowed += 2 * EPSILON * terms * (xp.sqrt(lengths) if reducer else 1)
    if reducer in ("mean", "softmax"):  # Averages; those of softmax are divided already.
        allowed = 2 * allowed / xp.maximum(lengths, 1)
    if reducer == "mean":
        out /= xp.maximum(lengths, 1)
    if reducer in ("max", "min"):
        out[lengths[:, 0] == 0] = 0
    elif reducer:
        allowed += EPSILON / 4 * lengths * abs(out).max(axis=1, keepdims=True)
    return out, allowed


def _scatter(combine: Any, out: Array, rows: Array, values: Array, xp: Any) -> None:
    width = out.shape[1]
    combine.at(
        out.ravel(),
        (rows[:, None].astype(np.int64) * width + xp.arange(width)).ravel(),
        values.ravel(),
    )


def _softmax(matrix: Csr, score: Expression, operands: Mapping[str, Array], xp: Any) -> Array:
    """Each entry's weights. The workload's scores are small, so their exponentials are safe."""
    heads = operands["u_score"].shape[1]
    weights, totals = xp.empty((matrix.entries, heads)), xp.zeros((matrix.shape[0], heads))
    for piece, rows, scores, _ in pieces(matrix, score, operands, xp):
        weights[piece] = xp.exp(scores[:, :, 0])
        _scatter(xp.add, totals, rows, weights[piece], xp)
    weights /= totals[row_of_entries(matrix, xp)]
    return weights[:, :, None]


def judge_of(
    matrix: Csr, operator: Operator, operands: Mapping[str, Array], model: Array, xp: Any
) -> Callable[[Array], Verdict]:
    """A check of results that have the shape and type of `model`."""
    width, rounding = math.prod(model.shape[1:]), ROUNDING[model.dtype.name]
    expected, allowed = evaluate(matrix, operator, operands, width, xp)
    largest = 65504 if model.dtype.name == "float16" else 3e38
    if expected.size and not (expected.max() < largest and expected.min() > -largest):
        raise Unsupported(
            "the result is not finite on operands in [-1, 1], so it cannot be checked"
        )
    least = 2.0**-24 if model.dtype.name == "float16" else 0  # Its smallest step.

    def judge(out: Array) -> Verdict:
        if (out.shape, out.dtype) != (model.shape, model.dtype):
            return Verdict(
                f"the result is {out.dtype} {out.shape}, not {model.dtype} {model.shape}"
            )
        out, step = out.reshape(expected.shape), max(1, PIECE // width)
        for first in range(0, len(out), step):
            piece = slice(first, first + step)
            got, wanted = out[piece].astype(np.float32, copy=False), expected[piece]
            close = abs(got - wanted) <= allowed[piece] + least + rounding * abs(wanted)
            if not close.all():
                row, column = divmod(int(close.argmin()), width)
                values = f"{float(got[row, column]):.8g}, not {float(wanted[row, column]):.8g}"
                return Verdict(f"out[{first + row}, {column}] is {values}")
        return Verdict(None)

    return judge
