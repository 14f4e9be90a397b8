from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsemark.cuda import runtime
from sparsemark.cuda.cusparse import SPMM_ALGORITHMS
from sparsemark.data.csr import Csr, from_scipy
from sparsemark.data.generators import generate
from sparsemark.harness.spec import Inputs
from sparsemark.workloads import spmm
from tests.conftest import needs_gpu
from tests.graphs import matrices

widths = st.sampled_from([1, 7, 32, 47, 100])


def problem_of(matrix, width, xp):
    return spmm.prepare(Inputs(SimpleNamespace(matrix=matrix), xp, 3, None), width)


def assert_right(variant, matrix, width, xp, **options):
    problem = problem_of(matrix, width, xp)
    problem.out.fill(np.nan)
    run = spmm.WORKLOAD.variants[variant].plan(problem.pattern, **options)
    out = run(*problem.operands, problem.out)
    values, x = map(runtime.to_host, problem.operands)
    dense = Csr(matrix.shape, matrix.indptr, matrix.indices, values).to_scipy().toarray()
    np.testing.assert_allclose(runtime.to_host(out), dense.astype(float) @ x, atol=2e-5)
    assert problem.judge(out).fault is None


@given(matrices(), widths)
def test_cpu_variants_match_a_dense_product(matrix, width):
    assert_right("scipy", from_scipy(matrix), width, np)
    for balance in ("rows", "entries"):
        assert_right("cpu", from_scipy(matrix), width, np, balance=balance)


@given(matrices(), widths, st.sampled_from([np.int32, np.int64]))
def test_warp_per_row_matches_a_dense_product(xp, matrix, width, offsets):
    pattern = Csr(matrix.shape, matrix.indptr.astype(offsets), matrix.indices)
    assert_right("warp-per-row", pattern, width, xp)


@needs_gpu
@given(matrices(), widths, st.sampled_from(list(SPMM_ALGORITHMS)))
def test_cusparse_matches_a_dense_product(xp, matrix, width, algorithm):
    assert_right("cusparse", from_scipy(matrix), width, xp, algorithm=algorithm)


class TestCheck:
    @pytest.fixture
    def problem(self):
        return problem_of(generate("web", {"nodes": 20_000, "edges": 300_000}), 16, np)

    def product(self, problem, values, x):
        return spmm.scipy(problem.pattern)(values, x, None)

    def test_sees_one_lost_entry_in_a_long_row(self, problem):
        values, x = problem.operands
        assert problem.pattern.matrix.indptr[1] > 1500
        assert problem.judge(self.product(problem, values, x)).fault is None
        lost = np.where(np.arange(len(values)) == 7, np.float32(0), values)
        assert problem.judge(self.product(problem, lost, x)).fault.startswith("out[0, ")

    def test_sees_tf32(self, problem):
        values, x = problem.operands
        rounded = ((x.view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32)
        assert problem.judge(self.product(problem, values, rounded)).fault

    def test_sees_an_unwritten_element_and_another_precision(self, problem):
        out = self.product(problem, *problem.operands)
        assert "float64" in problem.judge(out.astype(float)).fault
        out[-1, -1] = np.nan
        assert "out[19999, 15] is nan" in problem.judge(out).fault
