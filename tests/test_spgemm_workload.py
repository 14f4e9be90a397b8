"""The tuner's decisions, the workload's rows, and its check."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse

from sparsemark import ops
from sparsemark.data.csr import from_scipy
from sparsemark.data.sources import parse
from sparsemark.harness.cases import expand
from sparsemark.harness.job import Job, run_job
from sparsemark.harness.sampling import Timing
from sparsemark.ops.product import cpu, cpu_division, gpu_accumulators, tuner
from sparsemark.ops.product.groups import LIMITS, Group, group_of
from sparsemark.ops.product.tuner import Accumulator, Costs, Machine
from sparsemark.workloads import _product_check
from sparsemark.workloads.spgemm import DIVISIONS, WORKLOAD
from tests.conftest import HAS_GPU

H100 = gpu_accumulators.Target("int32", 4, 227 << 10, 2048)


def group(rows, entries, products, distinct, span, pages=None, cols=10**6):
    number = group_of(entries, (products - 1).bit_length())
    estimates = (entries, products, distinct, span, cols, distinct, pages or distinct, span)
    return Group(number, rows, *LIMITS[number], *estimates)


@pytest.mark.parametrize(
    ("rows", "name"),
    [
        (group(1000, 7, 49, 25, 10**5), "merge"),
        (group(1000, 10, 900, 880, 10**6), "sort"),
        (group(1000, 30, 900, 150, 10**4, pages=20), "paged"),
        (group(1000, 30, 900, 150, 10**6), "hash"),
        (group(1000, 30, 30_000, 20_000, 10**6), "bitmap"),
        (group(1000, 30, 30_000, 30_000, 10**8), "sort"),
        (group(1000, 500, 10**6, 5000, 5000), "dense"),
        (group(1000, 500, 10**6, 5000, 5000, cols=5000), "slab"),
        (group(10**6, 500, 10**6, 5000, 5000, cols=5000), "dense"),
    ],
)
def test_collisions_and_spread_choose_the_gpus_accumulator(rows, name):
    assert gpu_accumulators.chooser(H100)(rows).name.split()[0] == name


def test_a_few_rows_join_the_bin_before_them_and_a_heavy_row_is_split():
    large, small = (
        Accumulator("large", Costs(100, 0, 1), splits=True),
        Accumulator("small", Costs(1, 0, 1)),
    )
    machine = Machine(8, lambda rows: small if rows.products < 1000 else large, 1000)
    groups = [group(1, 20, 10**6, 10**6, 10**6), group(100, 20, 2000, 2000, 10**6)]
    groups += [group(10, 20, 500, 500, 10**6), group(1000, 20, 200, 200, 10**6)]
    bins = tuner.tune(groups, machine)
    assert [(one.accumulator, one.rows) for one in bins] == [
        (large, 1),
        (large, 110),
        (small, 1000),
    ]
    assert bins[0].pieces >= 8 and bins[1].pieces == 1


def test_parts_grow_in_number_with_the_work_and_shrink_round_by_round():
    counts = [tuner.part_count(ns, 16, 1e5) for ns in (0, 1e8, 1e11)]
    assert counts[0] == 16 < counts[1] < counts[2]
    assert np.diff(tuner.part_ends(4, 4), prepend=0) == pytest.approx([0.25] * 4)
    assert np.diff(tuner.part_ends(4, 2), prepend=0) == pytest.approx(np.r_[8, 8, 1, 1] / 18)


def test_the_tuned_division_balances_what_equal_rows_do_not(data):
    matrix = data.load(parse("web:nodes=20000,edges=100000")).matrix
    a = replace(matrix, values=np.ones(matrix.entries, np.float32))
    analysis = cpu.analyse(a, a)
    products = analysis.row_products.copy()
    bins = tuner.tune(analysis.groups, cpu.machine(16, None))
    prediction = cpu_division.Prediction(a.indptr, analysis, bins)
    tuned = cpu_division.tuned(analysis, bins, prediction, 16, 16)
    for parts, (low, high) in [
        (cpu_division.plain(a.indptr, "equal-rows", 16), (3, 16)),
        (tuned, (1, 1.5)),
    ]:
        taken = np.add.reduceat(products, parts.firsts)
        assert low <= taken.max() / taken.mean() <= high
    assert max(cpu_division.loads(tuned, prediction, 16)) < 1.05 * prediction.total / 16


@pytest.mark.parametrize("precision", ["fp32", "fp64"][: 1 + HAS_GPU])
def test_every_variant_is_right_on_a_rectangular_matrix(data, tmp_path, precision):
    matrix = scipy.sparse.random_array((300, 700), density=0.02, rng=0).tocsr()
    scipy.sparse.save_npz(tmp_path / "wide.npz", matrix)
    source, variants = parse(str(tmp_path / "wide.npz")), {name: {} for name in WORKLOAD.variants}
    variants["cpu"] = {"division": list(DIVISIONS), "threads": 1}
    variants["fixed"] = {"accumulator": ["bitmap", "dense", "hash"], "size": [256, 1024]}
    cases = expand(WORKLOAD, {"precision": precision}, variants)
    job = Job("e", "spgemm", source, cases, Timing(0, 0.01), 0)
    for row in run_job(job, data.load(source)):
        if not WORKLOAD.variants[row["variant"]].lack():
            assert (row["status"], row["answer"]) == ("ok", str((matrix @ matrix.T).nnz)), row
        if row["variant"] == "cpu":
            assert (row["imbalance"], row["predicted_imbalance"], len(row["load_ms"])) == (1, 1, 1)


def swapped(array):
    return np.r_[array[1], array[0], array[2:]]


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda c: c, None),
        (lambda c: replace(c, values=np.r_[c.values[:-1], c.values[-1:] * 1.00001]), "wrong value"),
        (lambda c: replace(c, values=np.r_[c.values[:-1], np.float32("nan")]), "wrong value"),
        (lambda c: replace(c, values=c.values.astype(float)), "is float64"),
        (lambda c: replace(c, indices=swapped(c.indices), values=swapped(c.values)), "not sorted"),
        (lambda c: replace(c, indices=np.r_[c.indices[1], c.indices[1:]]), "one twice"),
        (lambda c: replace(c, indices=np.r_[-1, c.indices[1:]].astype("i4")), "no product"),
        (lambda c: replace(c, indptr=c.indptr + 1), "offsets"),
        (
            lambda c: replace(
                c, indptr=(c.indptr - 1).clip(0), indices=c.indices[1:], values=c.values[1:]
            ),
            "row 0 lacks a column",
        ),
    ],
)
def test_the_check_finds(monkeypatch, damage, fault):
    monkeypatch.setattr(_product_check, "PIECE", 40)
    a = from_scipy(scipy.sparse.random_array((50, 50), density=0.2, rng=0, dtype=np.float32))
    a = replace(a, values=a.values + 0.5)
    c = ops.spgemm(a, a, "cpu")
    found = _product_check.judge(a, a, damage(c), None).fault
    assert found is None if fault is None else fault in found
    assert "known answer is 7" in _product_check.judge(a, a, c, 7).fault
