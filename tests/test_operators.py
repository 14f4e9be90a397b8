"""The compiled operators, through `sparsemark.ops`."""

import re

import numpy as np
import pytest
import scipy.sparse

from sparsemark import UserError, ops
from sparsemark.cuda import runtime
from sparsemark.data.csr import Csr
from sparsemark.data.generators import generate
from sparsemark.ops.arrays import dtype_of
from sparsemark.ops.gsparse import language
from sparsemark.ops.gsparse.pattern import Pattern
from sparsemark.ops.gsparse.program import Program
from sparsemark.ops.gsparse.schedule import CHOICES
from tests.conftest import HAS_GPU, needs_gpu
from tests.expressions import expected, messages, random_expression

host = runtime.to_host
TOLERANCES = {"fp32": 2e-5, "fp16": 1e-3, "bf16": 8e-3}


def random_matrix(random, rows=40):
    """Rectangular and unsorted, with repeated columns, empty rows, long rows and twin rows."""
    cols, lists = int(random.choice([rows, 7, 300])), []
    while len(lists) < rows:
        length = random.choice([0, 1, 3, 9, 33, 150], p=[0.15, 0.2, 0.25, 0.25, 0.1, 0.05])
        lists += [random.integers(cols, size=length)] * int(random.choice([1, 1, 2, 5]))
    indptr = np.cumsum([0, *map(len, lists[:rows])])
    return Csr((rows, cols), indptr.astype(np.int32), np.concatenate(lists[:rows]).astype(np.int32))


def operands_for(random, matrix, shapes, precision="fp32"):
    counts = {"u": matrix.shape[1], "v": matrix.shape[0], "e": matrix.entries}
    return {
        name: random.uniform(-1, 1, (counts[name[0]], *shape)).astype(dtype_of(precision))
        for name, shape in shapes.items()
    }


def on(xp, operands):
    return {name: xp.asarray(array) for name, array in operands.items()}


def assert_close(out, wanted, precision="fp32"):
    assert out.shape == wanted.shape
    scale = TOLERANCES[precision]
    np.testing.assert_allclose(host(out).astype(float), wanted, rtol=scale, atol=max(scale, 1e-4))


@pytest.mark.parametrize("seed", range(96 if HAS_GPU else 32))
def test_random_expressions_under_random_schedules(xp, seed):
    random = np.random.default_rng(seed)
    matrix = random_matrix(random, 400 if HAS_GPU else 40)
    kind = ["sum", "max", "dot", "edges", "softmax", "mean", "min", "sum"][seed % 8]
    heads, columns = random.choice([1, 1, 2, 3]), random.choice([1, 2, 6, 16, 47, 72])
    forms = [(heads, columns)] * 3 + [(heads, 1), (columns,), ()]
    shapes = {name: forms[random.integers(6)] for name in ("u", "u2", "v", "e", "e_w")} | {
        "u": forms[0]
    }
    parts = [random_expression(random, list(shapes), random.integers(3)) for _ in range(2)]
    text = f"dot(u * {parts[0]}, {parts[1]})" if kind == "dot" else f"u * {parts[0]}"
    score = "dot(u, v_query) / 4 + 30 * e_bias" if kind == "softmax" else None
    shapes |= {"v_query": forms[0], "e_bias": ()}
    used = set(re.findall(r"\w+", f"{text} {score}"))
    precision = random.choice(["fp32", "fp32", "fp16", "bf16"])
    operands = operands_for(
        random, matrix, {n: s for n, s in shapes.items() if n in used}, precision
    )

    choices = {name: values[random.integers(len(values))] for name, values in CHOICES.items()}
    choices |= {"split": int(random.choice([0, 32, 64])), "tile_kib": int(random.choice([0, 16]))}
    if not HAS_GPU:  # Fibers are slow.
        choices |= {"block": 128, "rounds": min(choices["rounds"], 2)}
    call = {"schedule": ops.Schedule(**choices), **on(xp, operands)}
    if kind in ("dot", "edges"):
        out, reduce = ops.sddmm(matrix, text, **call), None
    elif kind == "softmax":
        out, reduce = ops.attention(matrix, score, text, **call), "sum"
    else:
        out, reduce = ops.spmm(matrix, text, kind, **call), kind
    assert out.dtype == dtype_of(precision)
    assert_close(out, expected(matrix, text, reduce, operands, score), precision)


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture
def matrix(random):
    return random_matrix(random)


@pytest.mark.parametrize(
    ("reduce", "precision", "split"),
    [("sum", "fp32", 32), ("mean", "bf16", 256), ("min", "fp16", 64), ("max", "fp32", 512)],
)
def test_packed_rows_of_width_one(xp, random, reduce, precision, split):
    for lengths in ([0] * 700, [1] * 500, [split, 0, split + 1, 3 * split, 1] * 3, [5000, 2]):
        lengths = [*lengths, *random.choice([0, 1, 2, 9, 40, split - 1, split], 60)]
        indices = random.integers(90, size=sum(lengths), dtype=np.int32)
        matrix = Csr((len(lengths), 90), np.cumsum([0, *lengths], dtype=np.int32), indices)
        kept, operands = (
            ops.Matrix(matrix),
            operands_for(random, matrix, {"u": (), "e": ()}, precision),
        )
        out = ops.spmm(
            kept, "u - e", reduce, schedule={"form": "packed", "split": split}, **on(xp, operands)
        )
        assert kept.last_program.schedule.form == "packed"
        assert_close(out, expected(matrix, "u - e", reduce, operands), precision)


def test_a_changed_option_is_not_lost_to_a_form_that_lacks_it(xp, matrix):
    pattern, operator = ops.Matrix(matrix).pattern, language.spmm("u")
    assert Program(operator, pattern, {"u": ()}).schedule.form == "packed"
    changed = Program(operator, pattern, {"u": ()}, schedule={"split": 0}).schedule
    assert (changed.form, changed.split) == ("teams", 0)


@pytest.mark.parametrize(
    ("text", "width", "precision"), [("dot(u, v)", 37, "fp32"), ("dot(v, u)", 16, "fp16")]
)
def test_a_dense_matrix_has_all_pairs_multiplied(xp, random, text, width, precision):
    shape = (2000, 1900) if HAS_GPU else (140, 250)
    lengths = random.integers(shape[1], 2 * shape[1], shape[0]) * (np.arange(shape[0]) % 9 > 0)
    indices = random.integers(1, shape[1], lengths.sum(), np.int32)
    matrix = Csr(shape, np.cumsum([0, *lengths], dtype=np.int32), indices)
    operands = operands_for(random, matrix, {"u": (width,), "v": (width,)}, precision)
    operands["u"][0] = np.nan  # No entry has this column.
    out = ops.sddmm(kept := ops.Matrix(matrix), text, **on(xp, operands))
    assert kept.last_program.schedule.form == "dense"
    u, v = (operands[name].astype(float) for name in "uv")
    assert_close(out, (v @ u.T)[np.arange(shape[0]).repeat(lengths), indices, None], precision)


def test_a_single_call_does_not_look_for_clusters(xp, monkeypatch):
    monkeypatch.setattr(Pattern, "clusters", None)
    monkeypatch.setattr("sparsemark.ops.gsparse.heuristic.TINY", 0)
    web = generate("web", {"nodes": 300, "edges": 3000})
    out = ops.spmm(web, "u", u=xp.ones((300, 4), np.float32))
    assert np.array_equal(host(out)[:, 0], np.diff(web.indptr))


@pytest.mark.parametrize("reduce", ["max", "min"])
def test_the_first_winning_edge_is_returned_and_nan_wins(xp, random, matrix, reduce):
    x = random.choice(
        np.float32([0, 1, 2, -np.inf, np.inf, np.nan]),
        (matrix.shape[1], 6),
        p=[0.3, 0.3, 0.3, 0.04, 0.04, 0.02],
    )
    x[:, 0] = -np.inf if reduce == "max" else np.inf
    schedule = {"split": 32, "lanes": 2, "team": 8}
    out, edges = ops.spmm(
        matrix, "copy_u", reduce, return_edges=True, schedule=schedule, u=xp.asarray(x)
    )
    wanted = expected(matrix, "u", reduce, {"u": x})
    np.testing.assert_array_equal(host(out), wanted)
    np.testing.assert_array_equal(host(ops.spmm(matrix, f"{reduce}(u)", u=xp.asarray(x))), wanted)
    for row, (first, end) in enumerate(zip(matrix.indptr, matrix.indptr[1:], strict=False)):
        winners = (
            first + getattr(np, f"arg{reduce}")(x[matrix.indices[first:end]], 0)
            if end > first
            else -1
        )
        assert np.all(host(edges)[row] == winners)


def test_nan_stays_in_the_rows_that_gather_it(xp, random, matrix):
    operands = operands_for(random, matrix, {"u": (8,), "e": ()})
    operands["u"][0] = np.nan  # Idle lanes gather this row.
    assert_close(ops.spmm(matrix, **on(xp, operands)), expected(matrix, "u * e", "sum", operands))


@pytest.mark.parametrize("columns", [8, 48])  # With 48, lanes share their scores.
def test_gat_is_stable_for_huge_and_masked_scores(xp, random, matrix, columns):
    operands = operands_for(
        random, matrix, {"u": (2, columns), "u_score": (2, 1), "v_score": (2, 1)}
    )
    operands["u_score"] = np.round(operands["u_score"] * 5000)
    operands["v_score"] = np.round(operands["v_score"] * 50) + 6000
    wanted = expected(matrix, "u", "sum", operands, language.GAT_SCORE)
    operands["v_score"][::3], wanted[::3] = -np.inf, 0
    flat = {name: array[:, :, 0] if "score" in name else array for name, array in operands.items()}
    assert_close(ops.attention(matrix, **on(xp, flat)), wanted)


def test_half_precision_sums_in_fp32(xp):
    matrix = Csr((1, 1), np.int32([0, 4096]), np.zeros(4096, np.int32))
    assert host(ops.spmm(matrix, "copy_u", u=xp.ones(1, np.float16))).tolist() == [4096]


def test_strided_and_misaligned_operands(xp, random, matrix):
    operands = operands_for(random, matrix, {"u": (8,), "e": ()})
    wanted, given = expected(matrix, "u * e", "sum", operands), on(xp, operands)

    def shifted(array):
        return xp.concatenate([array.ravel()[:1], array.ravel()])[1:].reshape(array.shape)

    assert_close(
        ops.spmm(matrix, u=xp.asfortranarray(given["u"]), e=xp.repeat(given["e"], 2)[::2]), wanted
    )
    for schedule in ("auto", {"tile_kib": 16}):
        out = shifted(xp.zeros(wanted.shape, np.float32))
        assert (
            ops.spmm(matrix, u=shifted(given["u"]), e=given["e"], out=out, schedule=schedule) is out
        )
        assert_close(out, wanted)


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3), (3, 4)])
def test_a_matrix_without_entries(xp, shape):
    empty, u, v = scipy.sparse.csr_array(shape), *(xp.ones((n, 2), np.float32) for n in shape[::-1])
    out, edges = ops.spmm(empty, "max(u)", return_edges=True, u=u)
    assert (host(out).tolist(), host(edges).tolist()) == (
        [[0, 0]] * shape[0],
        [[-1, -1]] * shape[0],
    )
    assert ops.sddmm(empty, u=u, v=v).shape == (0, 1)


def test_wide_offsets(xp, random, matrix):
    operands = operands_for(random, matrix, {"u": (4,)})
    pattern = Pattern(
        Csr(matrix.shape, xp.asarray(matrix.indptr.astype(np.int64)), xp.asarray(matrix.indices))
    )
    out, edges = Program(language.spmm("max(u)", None, True), pattern, {"u": (4,)})(
        **on(xp, operands)
    )
    assert_close(out, expected(matrix, "u", "max", operands))
    assert edges.dtype == np.int64


def test_a_matrix_keeps_its_plan_and_shows_the_source(xp, random, matrix):
    kept, operands = (
        ops.Matrix(matrix),
        on(xp, operands_for(random, matrix, {"u": (4,), "v": (4,), "e": ()})),
    )
    first = ops.spmm(kept, "max(relu(u - v) * e)", **operands)
    program = kept.last_program
    assert np.array_equal(host(ops.spmm(kept, "relu(u - v) * e", "max", **operands)), host(first))
    assert kept.last_program is program
    assert "op::mul(op::relu(op::sub(a[0], a[1])), a[2])" in program.source


def test_dgl_names_are_shorthands():
    for name, text in {"e_div_v": "e / v", "copy_e": "e", "v_dot_u": "dot(v, u)"}.items():
        assert language.parse(name) == language.parse(text)


def test_clusters_are_found_and_twins_noticed(xp):
    planted = ops.Matrix(generate("communities", {"nodes": 300, "edges": 3000, "count": 5})).pattern
    assert planted.clusters.inside > 0.7
    assert np.bincount(host(planted.clusters.labels)).max() == 60
    mesh = ops.Matrix(generate("mesh", {"side": 40, "dof": 3})).pattern
    assert (mesh.banded, round(mesh.twin_run)) == (True, 3)


@pytest.mark.parametrize(
    ("arguments", "shapes", "message"),
    [
        ({}, {"u": (3, 2)}, "takes u, e, but got u"),
        ({}, {"u": (4, 2), "e": (3,)}, r"u has the shape \(4, 2\), but \(3, 2\)"),
        ({}, {"u": (3, 2), "e": (2,)}, "e has the shape"),
        ({}, {"u": (3, 2), "e": (3, 5)}, "do not broadcast"),
        ({}, {"u": (3, 2, 2, 2), "e": (3,)}, "a feature is"),
        ({}, {"u": (3, 0), "e": (3,)}, "a feature is"),
        ({"message": lambda u: u}, {"u": (3,)}, "an expression is text"),
        ({"message": "u", "schedule": None}, {"u": (3,)}, "unknown schedule None"),
        ({"message": "u * max(u)"}, {"u": (3,)}, "give reduce=max"),
        ({"reduce": "prod"}, {"u": (3,)}, "unknown reducer"),
        ({"message": "max(u)", "reduce": "min"}, {"u": (3,)}, "names the reducer max"),
        ({"message": "u", "return_edges": True}, {"u": (3,)}, "winning edge"),
        ({"message": "u +"}, {"u": (3,)}, "not a Python expression"),
        ({"message": "x * u"}, {"u": (3,)}, "unknown operand 'x'"),
        ({"message": "u.sum()"}, {"u": (3,)}, "not in the language"),
        ({"message": "relu(u, 1)"}, {"u": (3,)}, "takes 1 arguments"),
        ({"message": "u", "schedule": "fast"}, {"u": (3,)}, "unknown schedule 'fast'"),
        ({"message": "u", "schedule": {"lanes": 3}}, {"u": (3,)}, "unknown lanes 3"),
    ],
)
def test_mistakes_are_named(xp, arguments, shapes, message):
    operands = {name: xp.ones(shape, np.float32) for name, shape in shapes.items()}
    with pytest.raises(UserError, match=message):
        ops.spmm(scipy.sparse.eye_array(3, format="csr"), **arguments, **operands)


def test_unsafe_arrays_are_refused(xp):
    eye, x = scipy.sparse.eye_array(3, format="csr"), xp.ones(3, np.float32)
    refusals = {
        "float64": lambda: ops.spmm(eye, "u", u=xp.ones(3)),
        "e is fp16": lambda: ops.spmm(eye, u=x, e=xp.ones(3, np.float16)),
        "share no memory": lambda: ops.spmm(eye, "u", u=x, out=x),
        "CSR format": lambda: ops.Matrix(eye.tocoo()),
        "not those of a 3 x 2": lambda: ops.Matrix(Csr((3, 2), eye.indptr, eye.indices)),
        "not those of a 3 x 3": lambda: ops.Matrix(
            Csr((3, 3), np.int32([0, 4, 2, 3]), eye.indices)
        ),
        "one number for each head": lambda: ops.attention(eye, "u", u=xp.ones((3, 2), np.float32)),
    }
    for message, call in refusals.items():
        with pytest.raises(UserError, match=message):
            call()


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_tensors_go_in_and_out_without_a_copy(xp, random, matrix, precision):
    torch = pytest.importorskip("torch")
    place = {"device": "cuda" if HAS_GPU else "cpu"}
    kind = {"fp32": torch.float32, "bf16": torch.bfloat16}[precision]
    operands = operands_for(random, matrix, {"u": (8,), "e": ()}, precision)
    tensors = {
        name: torch.tensor(a.astype(np.float32), dtype=kind, **place)
        for name, a in operands.items()
    }
    indices = (torch.tensor(array).long() for array in (matrix.indptr, matrix.indices))
    sparse = torch.sparse_csr_tensor(
        *indices, torch.ones(matrix.entries), matrix.shape, **place, check_invariants=False
    )
    out = torch.empty((matrix.shape[0], 8), dtype=kind, **place)
    assert ops.spmm(sparse, out=out, **tensors) is out
    assert torch.equal(ops.spmm(sparse, **tensors), out)
    assert_close(out.float().cpu().numpy(), expected(matrix, "u * e", "sum", operands), precision)
    with pytest.raises(UserError, match="cannot record gradients"):
        ops.spmm(sparse, "u", out=out, u=tensors["u"].requires_grad_())


@needs_gpu
def test_work_goes_to_the_callers_stream(xp, matrix):
    torch = pytest.importorskip("torch")
    kept, x = ops.Matrix(matrix), torch.zeros(matrix.shape[1], device="cuda")
    ops.spmm(kept, "u", u=x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        out = ops.spmm(kept, "u", u=x.fill_(1)).cpu()
    assert out.tolist() == np.diff(matrix.indptr).tolist()
    with pytest.raises(UserError, match="on the current GPU"):
        ops.spmm(kept, "u", u=np.ones(matrix.shape[1], np.float32))


@needs_gpu
def test_a_plan_outlives_its_kernels_on_another_stream(xp, matrix):
    torch = pytest.importorskip("torch")
    kept, x = ops.Matrix(matrix), torch.ones(matrix.shape[1], device="cuda")
    ops.spmm(kept, "u", u=x)
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda._sleep(500_000_000)
        ops.spmm(kept, "u", u=x)
    del kept
    assert stream.query()


@needs_gpu
def test_large_arrays_go_to_the_gpu_and_back_in_order(xp, random):
    sent = random.integers(2**31, size=(3, 7_000_001), dtype=np.int32)
    with xp.cuda.Stream(non_blocking=True):
        there = runtime.to_device(sent)
        assert np.array_equal(there.get(), sent)
        assert np.array_equal(host(xp.sort(there)), np.sort(sent))
        assert np.array_equal(host(runtime.to_device(sent.T).T[1:]), sent[1:])


@needs_gpu
def test_operands_past_31_bits(xp, random):
    rows, width = 2_200_000, 1024
    matrix = Csr((rows, rows), np.arange(rows + 1), np.arange(rows)[::-1])
    u = xp.zeros((rows, width), np.float16)
    u[-1], u[0] = 3, 2
    assert u.size > 2**31
    out = ops.spmm(matrix, "u", u=u)
    assert host(out[[0, 1, -1], -1]).tolist() == [3, 0, 2]
    assert host(ops.sddmm(matrix, u=u, v=out)[[0, 1, -1], 0]).tolist() == [9 * width, 0, 4 * width]
    assert host(ops.sddmm(matrix, "u * e", u=u, e=out)[[0, -1], -1]).tolist() == [9, 4]


@needs_gpu
@pytest.mark.parametrize("width", [1, 7, 100, 602])
@pytest.mark.parametrize("generator", ["communities", "web"])
def test_auto_on_larger_graphs(xp, random, generator, width):
    matrix = generate(generator, {"nodes": 2000, "edges": 50_000})
    operands = operands_for(random, matrix, {"u": (width,), "v": (width,)})
    assert_close(ops.sddmm(matrix, **on(xp, operands)), messages(matrix, "dot(u, v)", operands))
    assert_close(
        ops.spmm(matrix, "u - v", "mean", **on(xp, operands)),
        expected(matrix, "u - v", "mean", operands),
    )
