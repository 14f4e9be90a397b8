"""The operators' gradients, against PyTorch's own of a gather and a scatter in fp64."""

import re

import numpy as np
import pytest

from sparsemark import ops
from sparsemark.data.csr import Csr
from sparsemark.data.generators import generate
from tests.conftest import HAS_GPU
from tests.expressions import random_expression
from tests.test_operators import operands_for, random_matrix

torch = pytest.importorskip("torch")

DEVICE = "cuda" if HAS_GPU else "cpu"
NAMESPACE = {
    **{n: getattr(torch, n) for n in ("abs", "exp", "log", "sqrt", "sin", "cos", "tanh", "relu")},
    "sigmoid": torch.sigmoid,
    "max": torch.maximum,
    "min": torch.minimum,
    "leaky_relu": lambda a, slope: torch.where(a > 0, a, slope * a),
    "dot": lambda a, b: (a * b).sum(-1, keepdim=True),
}


def plainly(matrix, text, reduce, operands, score):
    rows = torch.tensor(np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr)))
    picks = {"u": torch.tensor(matrix.indices).long(), "v": rows, "e": slice(None)}
    values = {
        name: value.reshape(len(value), *(1, 1, *value.shape[1:])[-2:])[picks[name[0]]]
        for name, value in operands.items()
    }
    messages = eval(text, NAMESPACE, values)
    if reduce is None:
        return messages
    if score:
        scores, messages = torch.broadcast_tensors(eval(score, NAMESPACE, values), messages)
    reducers = {
        "sum": lambda own: messages[own].sum(0),
        "mean": lambda own: messages[own].mean(0),
        "max": lambda own: messages[own].max(0).values,
        "min": lambda own: messages[own].min(0).values,
        "softmax": lambda own: (scores[own].softmax(0) * messages[own]).sum(0),
    }
    pieces = (slice(*matrix.indptr[row : row + 2]) for row in range(matrix.shape[0]))
    return torch.stack([reducers[reduce if p.stop > p.start else "sum"](p) for p in pieces])


def assert_gradients(matrix, text, reduce, operands, score=None, dtype=torch.float32, given=None):
    rounded = {name: torch.tensor(array).to(dtype) for name, array in operands.items()}
    ours = {name: value.to(DEVICE, copy=True).requires_grad_() for name, value in rounded.items()}
    theirs = {name: value.double().requires_grad_() for name, value in rounded.items()}
    if score:
        out = ops.attention(given or matrix, score, text, **ours)
    elif reduce:
        out = ops.spmm(given or matrix, text, reduce, **ours)
    else:
        out = ops.sddmm(given or matrix, text, **ours)
    wanted = plainly(matrix, text, reduce, theirs, score).reshape(out.shape)
    upstream = torch.rand(out.shape, generator=torch.manual_seed(0)).to(dtype) - 0.5
    out.backward(upstream.to(DEVICE))
    wanted.backward(upstream.double())
    tolerance = 1e-4 if dtype == torch.float32 else 3e-2
    for found, right in [(out, wanted), *((ours[n].grad, theirs[n].grad) for n in ours)]:
        right = torch.zeros(found.shape, dtype=torch.float64) if right is None else right
        margin = tolerance * max(1, float(right.detach().abs().max()) if right.numel() else 0)
        torch.testing.assert_close(found.cpu().double(), right, rtol=0, atol=margin)


@pytest.mark.parametrize("seed", range(14 if HAS_GPU else 7))
def test_random_expressions(xp, seed):
    random = np.random.default_rng(seed)
    matrix = random_matrix(random, 60 if HAS_GPU else 12)
    kind = ["sum", "max", "dot", "edges", "softmax", "mean", "min"][seed % 7]
    heads, columns = random.choice([1, 2]), random.choice([1, 4, 6])
    forms = [(heads, columns), (heads, 1), (1, columns), ()]
    shapes = {name: forms[random.integers(4)] for name in "ve"} | {"u": forms[0]}
    part = random_expression(random, list(shapes), 2)
    text = f"dot(u, {part})" if kind == "dot" else f"u * {part}"
    score = "dot(u, u) + 3 * e_bias" if kind == "softmax" else None
    used = set(re.findall(r"\w+", f"{text} {score}"))
    shapes = {name: shape for name, shape in (shapes | {"e_bias": ()}).items() if name in used}
    reduce = None if kind in ("dot", "edges") else kind
    assert_gradients(matrix, text, reduce, operands_for(random, matrix, shapes), score)


def test_every_function_has_its_derivative(xp):
    text = (
        "abs(e) + exp(sin(e)) * log(2 + cos(e)) + sqrt(relu(e)) / (3 - tanh(e)) + sigmoid(-e) ** 3"
        " + (2 + e) ** e + max(e, e * e) + 2 * min(e, e) + leaky_relu(e, e / 2) + e ** 2"
    )
    random = np.random.default_rng(0)
    matrix = random_matrix(random, 8)
    assert_gradients(matrix, text, None, operands_for(random, matrix, {"e": ()}))


@pytest.mark.parametrize(("heads", "columns"), [(4, 64), (1, 7), (2, 132)])
def test_gat_in_one_pass(xp, heads, columns):
    random = np.random.default_rng(columns)
    matrix = random_matrix(random, 300 if HAS_GPU else 20)
    hubs = np.where(random.random(matrix.entries) < 0.4, 1, matrix.indices).astype(np.int32)
    matrix = Csr(matrix.shape, matrix.indptr, hubs)
    shapes = {"u": (heads, columns), "u_score": (heads, 1), "v_score": (heads, 1)}
    given, score = ops.Matrix(matrix), "leaky_relu(3 * v_score + u_score, 0.2)"
    assert_gradients(
        matrix, "u", "softmax", operands_for(random, matrix, shapes), score, given=given
    )
    assert "AttentionGradient" in {type(plan).__name__ for plan in given.backward_plans.values()}


@pytest.mark.parametrize("promised", [False, True])
def test_a_symmetric_pattern_needs_no_transpose_but_its_edges_do(xp, promised):
    matrix = generate("rmat", {"scale": 4})
    given = ops.Matrix(matrix, symmetric=promised)
    operands = operands_for(np.random.default_rng(0), matrix, {"u": (4,), "e": ()})
    assert_gradients(matrix, "u * e", "sum", operands, dtype=torch.bfloat16, given=given)
    assert given.pattern.transposed is given.pattern


def test_a_matrix_without_entries_gives_zeros(xp):
    matrix = Csr((2, 3), np.zeros(3, np.int32), np.zeros(0, np.int32))
    shapes = {"u": (1, 4), "u_score": (1, 1), "v_score": (1, 1)}
    operands = operands_for(np.random.default_rng(0), matrix, shapes)
    assert_gradients(matrix, "u", "softmax", operands, "u_score + v_score")
