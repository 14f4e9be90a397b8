"""The variants of `spmm`, `sddmm` and `attention`, and the check that they are held to."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsemark.cuda import runtime
from sparsemark.cuda.cusparse import SPMM_ALGORITHMS
from sparsemark.data.csr import from_scipy
from sparsemark.data.generators import generate
from sparsemark.errors import Unsupported
from sparsemark.harness.cases import expand
from sparsemark.harness.spec import Inputs, workload_named
from sparsemark.ops.gsparse import program
from sparsemark.ops.gsparse.schedule import CHOICES, Schedule
from tests.conftest import needs_gpu
from tests.expressions import expected
from tests.graphs import matrices

WEB = generate("web", {"nodes": 150, "edges": 900})
widths = st.sampled_from([1, 7, 32, 47, 100])


def problem_of(workload, matrix, xp, **parameters):
    declared = workload_named(workload)
    defaults = {name: axis.default for name, axis in declared.parameters.items()}
    inputs = Inputs(SimpleNamespace(matrix=matrix), xp, 3, None)
    return declared.prepare(inputs, **(defaults | parameters))


def result_of(workload, variant, problem, **options):
    declared = workload_named(workload).variants[variant]
    if declared.packages:
        pytest.importorskip(declared.packages[-1])
    problem.out.view(f"i{problem.out.itemsize}").fill(-1)
    defaults = {name: axis.default for name, axis in declared.options.items()}
    return declared.plan(problem.pattern, **(defaults | options))(*problem.operands, problem.out)


def assert_passes(workload, variant, problem, **options):
    assert problem.judge(result_of(workload, variant, problem, **options)).fault is None


@given(matrices(), widths, st.sampled_from(["rows", "entries"]))
def test_cpu_variants_pass_on_any_matrix(matrix, width, balance):
    for workload, baseline in {"spmm": "scipy", "sddmm": "numpy", "attention": "scipy"}.items():
        problem = problem_of(
            workload, from_scipy(matrix), np, width=width * (1 + 3 * (workload == "attention"))
        )
        assert_passes(workload, baseline, problem)
        assert_passes(workload, "cpu", problem, balance=balance)


@pytest.mark.parametrize(
    ("message", "reduce"),
    [
        ("relu(u - v) * e", "max"),
        ("e", "mean"),
        ("sigmoid(u) + tanh(-v) ** 2 / exp(e)", "sum"),
        ("leaky_relu(min(u, cos(v)), 0.1) * sqrt(abs(e))", "min"),
        ("max(sin(u), log(2 + v))", None),
    ],
)
def test_any_message_agrees_with_plain_python(xp, message, reduce):
    workload = "spmm" if reduce else "sddmm"
    parameters = {"message": message, "reduce": reduce} if reduce else {"op": message}
    problem = problem_of(workload, WEB, np, width=5, **parameters)
    operands = dict(zip(problem.pattern.shapes, problem.operands, strict=True))
    wanted = expected(WEB, message, reduce, operands)
    assert problem.judge(wanted.astype(np.float32)).fault is None
    assert_passes(workload, "cpu", problem)
    assert_passes(workload, "pyg", problem_of(workload, WEB, xp, width=5, **parameters))


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(
    ("workload", "variant"),
    [
        *((w, v) for w in ("spmm", "sddmm", "attention") for v in ("auto", "warp-per-row", "pyg")),
        ("spmm", "torch"),
        ("sddmm", "torch"),
    ],
)
def test_gpu_variants_pass(xp, workload, variant):
    assert_passes(workload, variant, problem_of(workload, WEB, xp, width=40))


def test_the_plain_baseline_gets_every_limit_of_registers_in_all_its_stages(xp, monkeypatch):
    asked, workload = [], workload_named("sddmm")
    monkeypatch.setattr(program, "execution_of", lambda *given: asked.append(given[-1]))
    setting = problem_of("sddmm", WEB, xp, op="exp(dot(u, v))", width=8).pattern
    for case in expand(workload, {}, {"warp-per-row": {}}):
        workload.variants[case.variant].plan(setting, **case.options)
    assert asked == [Schedule(registers=n) for n in CHOICES["registers"] for _ in ("dot", "exp")]


@needs_gpu
@settings(max_examples=25)
@given(
    matrices(),
    widths,
    st.sampled_from(list(SPMM_ALGORITHMS)),
    st.sampled_from(["u_mul_e", "copy_u"]),
)
def test_cusparse_passes_on_any_matrix(xp, matrix, width, algorithm, message):
    problem = problem_of("spmm", from_scipy(matrix), xp, width=width, message=message)
    assert_passes("spmm", "cusparse", problem, algorithm=algorithm)
    assert_passes("sddmm", "cusparse", problem_of("sddmm", from_scipy(matrix), xp, width=width))


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_half_precisions_pass(xp, precision):
    assert_passes("spmm", "auto", problem_of("spmm", WEB, xp, precision=precision))


@needs_gpu
def test_renumbering_keeps_the_graph_and_brings_neighbours_close(xp):
    matrix = generate("communities", {"nodes": 20_000, "edges": 400_000})
    problem = problem_of("spmm", matrix, xp, numbering="locality")
    renumbered = problem.pattern.matrix
    lengths = np.diff(runtime.to_host(renumbered.indptr))
    assert sorted(lengths) == sorted(np.diff(matrix.indptr))
    distances = abs(np.repeat(np.arange(20_000), lengths) - runtime.to_host(renumbered.indices))
    assert np.median(distances) < 500
    assert_passes("spmm", "auto", problem)


@pytest.mark.parametrize(
    ("workload", "variant", "parameters", "reason"),
    [
        ("spmm", "scipy", {"reduce": "max"}, "no such operator"),
        ("spmm", "cpu", {"message": "dot(u, v) * u"}, "dot product"),
        ("spmm", "cpu", {"message": "log(u)"}, "not finite"),
        ("spmm", "cpu", {"precision": "fp16"}, "only fp32"),
        ("attention", "cpu", {"heads": 3}, "do not divide"),
    ],
)
def test_what_cannot_run_or_be_checked_is_skipped(workload, variant, parameters, reason):
    with pytest.raises(Unsupported, match=reason):
        result_of(workload, variant, problem_of(workload, WEB, np, **parameters))


@pytest.mark.parametrize("message", ["copy_v", "max(u, v)", "sin(u / e)"])
def test_the_check_allows_for_biased_rounding_and_large_steps(message):
    matrix = generate("web", {"nodes": 20_000, "edges": 600_000})
    assert_passes("spmm", "cpu", problem_of("spmm", matrix, np, width=8, message=message))


@pytest.mark.parametrize("workload", ["spmm", "sddmm", "attention"])
class TestCheck:
    @pytest.fixture
    def problem(self, workload):
        return problem_of(
            workload, generate("web", {"nodes": 20_000, "edges": 300_000}), np, width=16
        )

    def test_sees_one_wrong_entry_in_a_long_row(self, workload, problem):
        matrix = problem.pattern.matrix
        assert matrix.indptr[1] > 1500
        assert_passes(workload, "cpu", problem)
        matrix.indices[7] = 19_999
        assert problem.judge(result_of(workload, "cpu", problem)).fault

    def test_sees_tf32(self, workload, problem):
        bits = problem.operands[0].view(np.uint32)
        bits[:] = (bits + 0x1000) & 0xFFFFE000
        assert problem.judge(result_of(workload, "cpu", problem)).fault

    def test_sees_an_unwritten_element_and_another_precision(self, workload, problem):
        out = result_of(workload, "cpu", problem)
        assert "float64" in problem.judge(out.astype(float)).fault
        out.flat[-1] = np.nan
        assert "is nan" in problem.judge(out).fault
