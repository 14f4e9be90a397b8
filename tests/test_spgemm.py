"""Sparse products on both devices, against SciPy in fp64."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsemark import UserError, ops
from sparsemark.cuda import budgets, runtime
from sparsemark.data.csr import MAX_INDEX, Csr, from_scipy
from sparsemark.ops.product import cpu, factors, gpu, gpu_accumulators, gpu_analysis, result, tuner
from sparsemark.ops.product.gpu_accumulators import Window, target_of
from sparsemark.ops.product.tuner import Accumulator, Costs, Machine
from sparsemark.workloads.spgemm import DIVISIONS
from tests.conftest import HAS_GPU, needs_gpu
from tests.graphs import matrices

SMALL = Window(64, 12)
"""So that small rows take several windows."""
ON_GPU = {
    "hash": lambda target: gpu_accumulators.hashed(target, 64),
    "sort": lambda target: gpu_accumulators.sort_windows(target, 512),
    "paged": lambda target: gpu_accumulators.paged(target, 8, 16),
    "bitmap": lambda target: gpu_accumulators.windowed(target, "bitmap", SMALL, SMALL, True),
    "dense": lambda target: gpu_accumulators.windowed(target, "dense", SMALL, SMALL, True),
}
COLUMNS = {
    "narrow": (300, np.arange(300)),
    "wide": (200_000, np.arange(200_000)),
    "two clusters": (400_000, np.r_[0:5000, 399_000:400_000]),
    "to the limit": (MAX_INDEX, np.r_[0:3, 7 << 24 : (7 << 24) + 50, MAX_INDEX - 3 : MAX_INDEX]),
}
TYPES = [(np.int32, np.float32), (np.int64, np.float64)]


def drawn(lengths, cols, seed=0, types=TYPES[0], pool=None):
    """Values are small integers, so that sums are exact in any order, and many cancel."""
    random, pool = np.random.default_rng(seed), np.arange(cols) if pool is None else pool
    rows = [np.sort(random.choice(pool, min(n, len(pool)), replace=False)) for n in lengths]
    indptr, indices = np.cumsum([0, *map(len, rows)]), np.concatenate(rows).astype(np.int32)
    values = random.choice([-2, -1, -0.0, 0, 1, 2], len(indices)).astype(types[1])
    return Csr((len(rows), cols), indptr.astype(types[0]), indices, values)


def skewed(columns, types=TYPES[0]):
    """Rows of A from empty to longer than a block, and lists from empty to thousands."""
    lists = (np.random.default_rng(1).pareto(1, 400) * 6).astype(int).clip(0, 3000)
    a = drawn([0, 1, 2, 3, 5, 8, 12, 16, 20, 40, 90, 300, 0, 4], 400, 2, types)
    return a, drawn(lists, COLUMNS[columns][0], 3, types, COLUMNS[columns][1])


def moved(matrix, move):
    return Csr(matrix.shape, *map(move, (matrix.indptr, matrix.indices, matrix.values)))


def assert_product(a, b, c, tolerance=0):
    """SciPy drops sums of 0, so the pattern comes from ones and the values are looked up in it."""
    used, narrow = np.unique(b.indices, return_inverse=True)
    b, c = Csr((b.shape[0], len(used)), b.indptr, narrow, b.values), moved(c, runtime.to_host)

    def product(of):
        left, right = (replace(x, values=of(x.values.astype(float))).to_scipy() for x in (a, b))
        return left @ right

    pattern = product(np.ones_like).sorted_indices()
    np.testing.assert_array_equal(c.indptr, pattern.indptr)
    np.testing.assert_array_equal(c.indices, used[pattern.indices])
    found = scipy.sparse.csr_array((c.values, pattern.indices, pattern.indptr), pattern.shape)
    assert np.isfinite(c.values).all()
    assert (abs(found - product(np.positive)) > tolerance * product(abs)).nnz == 0


def on_gpu(xp, a, b, accumulator=None, cores=2):
    """With the tuner's choices, each in a bin of its own, or with one accumulator."""
    a, b = moved(a, xp.asarray), moved(b, xp.asarray)
    choose = gpu_accumulators.chooser(target_of(a))
    machine = Machine(cores, (lambda _: accumulator(target_of(a))) if accumulator else choose, 0)
    return gpu.multiply(a, b, machine)


def only_on_cpu(monkeypatch, name):
    monkeypatch.setattr(cpu, "WIDEST_DENSE", 2000)
    accumulator = Accumulator(name, Costs(1, 1, 1), splits=name != "merge")
    monkeypatch.setattr(cpu, "machine", lambda *_: Machine(64, lambda _: accumulator, 0))


def names(bins):
    return {one.accumulator.name.split()[0] for one in bins}


@pytest.fixture(params=["cpu", "gpu", "gpu with the analysis"])
def device(request, monkeypatch):
    if request.param != "cpu":
        request.getfixturevalue("xp")
    if request.param not in ("cpu", "gpu"):
        monkeypatch.setattr(gpu, "SMALL_ENTRIES", -1)
    return request.param[:3]


@settings(max_examples=40 if HAS_GPU else 12)
@given(matrices(most=90 if HAS_GPU else 16), st.integers(0, 60), st.integers(0, 99))
def test_random_factors_give_the_structural_product(device, pattern, cols, seed):
    random = np.random.default_rng(seed)
    a = replace(from_scipy(pattern), values=random.normal(size=pattern.nnz).astype(np.float32))
    b = from_scipy(scipy.sparse.csr_array(random.random((a.shape[1], cols)) < random.random()))
    b = replace(b, values=random.normal(size=b.entries).astype(np.float32))
    c = ops.spgemm(a, b, device)
    assert (c.shape, c.values.dtype) == ((a.shape[0], cols), np.float32)
    assert_product(a, b, c, 2e-6)


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("name", ON_GPU)
def test_a_gpu_accumulator_takes_or_spills_any_row(xp, name, columns):
    a, b = skewed(columns)
    c, bins = on_gpu(xp, a, b, ON_GPU[name])
    assert name in names(bins)
    assert_product(a, b, c)


@pytest.mark.parametrize("name", ON_GPU)
def test_a_gpu_accumulator_takes_wide_offsets_and_values(xp, name):
    a, b = skewed("narrow" if name == "paged" else "two clusters", TYPES[1])
    a = replace(a, values=a.values * (1 + 2.0**-30))
    assert_product(a, b, on_gpu(xp, a, b, ON_GPU[name])[0])


@pytest.mark.parametrize("types", TYPES[: 1 + HAS_GPU])
@pytest.mark.parametrize("columns", COLUMNS if HAS_GPU else ["two clusters"])
def test_the_gpus_bins_differ_by_row(xp, columns, types):
    a, b = skewed(columns, types)
    c, bins = on_gpu(xp, a, b)
    assert len(names(bins)) >= 2
    assert_product(a, b, c)


@pytest.mark.parametrize("terms", [1 << size for size in range(7, 14)] if HAS_GPU else [128, 1024])
def test_sort_takes_rows_at_its_limit_however_they_cluster(xp, terms):
    pools = [np.arange(terms // 8), np.r_[0:terms, MAX_INDEX - terms : MAX_INDEX]]
    pools.append(np.unique(np.random.default_rng(0).integers(0, MAX_INDEX, 2 * terms)))
    for pool in pools:
        for lists in ([terms // 8] * 8, [1, 0] * terms):
            a, b = drawn([len(lists), 3], len(lists)), drawn(lists, MAX_INDEX, pool=pool)
            c, _ = on_gpu(xp, a, b, lambda target: gpu_accumulators.sort(target, terms))
            assert_product(a, b, c)


@pytest.mark.parametrize("name", ["bitmap", "dense", "sort"])
def test_a_heavy_row_is_split(xp, monkeypatch, name):
    monkeypatch.setattr(tuner, "LEAST_PIECE", 500)
    a, b = skewed("two clusters")
    c, bins = on_gpu(xp, a, b, ON_GPU[name], cores=64)
    assert bins[0].pieces > 4
    assert_product(a, b, c)
    only_on_cpu(monkeypatch, "dense" if name == "dense" else "bitmap")
    c, record = cpu.multiply(a, b)
    assert record.parts.pieces.max() > 4
    assert_product(a, b, c)


@pytest.mark.parametrize(("cols", "types"), [(45, TYPES[0]), (1100, TYPES[1])])
def test_long_rows_of_a_narrow_product_are_split_by_their_entries(xp, cols, types):
    a = drawn([9000, 3, 8000, 0], 9000, 1, types)
    b = drawn([9, 0, 1, 8] * 2250, cols, 2, types, np.arange(2, cols))
    c, bins = on_gpu(xp, a, b)
    assert str(bins[0]) == "slab x 2 in 2 pieces"
    assert_product(a, b, c)


def test_sums_of_pieces_that_nearly_cancel_keep_their_entry(xp):
    a = Csr((1, 9000), np.int32([0, 9000]), np.arange(9000, dtype="i4"), np.ones(9000, "f"))
    b = np.zeros((9000, 45), np.float32)
    b[:, 2:10], b[0, 0], b[-1, 0] = 1, 2e-38, -3e-38
    c, bins = on_gpu(xp, a, from_scipy(scipy.sparse.csr_array(b)))
    assert (names(bins), c.indices.tolist()) == ({"slab"}, [0, *range(2, 10)])


def test_one_column_may_have_more_products_than_a_block_can_sort(xp):
    a, b = drawn([1500, 3], 1500), drawn([2] * 1500, MAX_INDEX, pool=np.r_[5, 6, MAX_INDEX - 1])
    assert_product(a, b, on_gpu(xp, a, b, ON_GPU["sort"])[0])


def test_fixed_needs_no_analysis(xp, monkeypatch):
    monkeypatch.setattr(gpu, "analyse", None)
    a, b = skewed("two clusters")
    there = (moved(a, xp.asarray), moved(b, xp.asarray))
    for name in ("bitmap", "dense", "hash"):
        assert_product(a, b, gpu.multiply_fixed(*there, ON_GPU[name](target_of(a))))


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("name", cpu.CODES)
def test_a_cpu_accumulator_takes_any_row(monkeypatch, name, columns):
    only_on_cpu(monkeypatch, name)
    a, b = skewed(columns)
    assert_product(a, b, cpu.multiply(a, b)[0])


@pytest.mark.parametrize("name", cpu.CODES)
def test_packed_rows_of_b_give_the_same(monkeypatch, name):
    only_on_cpu(monkeypatch, name)
    monkeypatch.setattr(tuner, "LEAST_PIECE", 500)
    packed, pack = [], cpu.pack
    monkeypatch.setattr(cpu, "pack", lambda b, like: packed.append(b) or pack(b, like))
    a, b = drawn([30] * 20 + [100], 100), drawn([0, 90] * 50, 9000, pool=np.r_[70:300, 8900:9000])
    assert_product(a, b, cpu.multiply(a, b)[0])
    assert packed[0] is b


def test_a_bins_first_group_need_not_have_its_most_products():
    b = drawn([14] * 9 + [1] * 13 + [500_000], 4_000_000)
    a = Csr((2, 23), np.r_[0, 9, 22].astype("i4"), np.arange(22, dtype="i4"), np.ones(22, "f"))
    c, record = cpu.multiply(a, b)
    assert [str(one) for one in record.bins] == ["merge x 2"]
    assert_product(a, b, c)


def test_an_unsorted_b_is_sorted_in_steps(device, monkeypatch):
    monkeypatch.setattr(factors, "SORTED_AT_ONCE", 7)
    a, b = drawn([2, 0, 3], 40), drawn([0, 9, 30, 2] * 10, 50)
    b = replace(b, indices=np.random.default_rng(0).integers(0, 50, b.entries, np.int32))
    assert_product(a, b, ops.spgemm(a, b, device))


def test_shared_arrays_are_checked_against_both_shapes(device):
    a = drawn([2, 1], 2)
    with pytest.raises(UserError, match="arrays of B"):
        ops.spgemm(a, replace(a, shape=(2, 1)), device)


def test_stamps_wrap_around():
    """Column 1 is met again exactly when its stamp comes round."""
    columns = np.zeros(0xFFFF + 1, np.int32)
    columns[[0, -1]] = 1
    a = Csr((len(columns), 2), np.arange(len(columns) + 1, dtype=np.int32), columns)
    a, b = replace(a, values=np.ones(a.entries, np.float32)), drawn([1, 2], 2)
    assert_product(a, b, cpu.multiply(a, b, "equal-rows", 1, 1)[0])


@pytest.mark.parametrize("parts", [None, 1, 5, MAX_INDEX])
@pytest.mark.parametrize("division", DIVISIONS)
def test_every_division_gives_the_same_bits(division, parts):
    a, b = (replace(x, values=np.sin(np.arange(x.entries, dtype="f"))) for x in skewed("wide"))
    c = cpu.multiply(a, b, division, parts)[0]
    assert_product(a, b, c, 2e-6)
    np.testing.assert_array_equal(c.values, cpu.multiply(a, b, threads=1)[0].values)


def test_both_devices_find_the_same_groups_and_nearly_their_collisions(xp):
    a, b = drawn([2, 5, 9, 16, 17, 60] * 3, 70), drawn([7] * 70, 150)
    here, there = (
        cpu.analyse(a, b),
        gpu_analysis.analyse(moved(a, xp.asarray), moved(b, xp.asarray)),
    )
    assert here.products == there.products == 7 * a.entries
    assert [group[:4] for group in here.groups] == [group[:4] for group in there.groups]
    sizes = np.diff(ops.spgemm(a, b, "cpu").indptr)
    for group in here.groups + there.groups:
        own = sizes[here.row_groups == group.number]
        assert 0.95 * own.min() <= group.distinct <= 1.05 * own.max()


@pytest.mark.parametrize(
    ("a", "b"), [((0, 0), (0, 0)), ((3, 0), (0, 4)), ((0, 5), (5, 2)), ((3, 5), (5, 0))]
)
def test_factors_may_be_empty(device, a, b):
    c = ops.spgemm(scipy.sparse.csr_array(a), scipy.sparse.csr_array(b), device)
    assert (c.shape, c.nnz) == ((a[0], b[1]), 0)


def test_infinities_reach_only_their_own_entries(device):
    a = scipy.sparse.csr_array(np.array([[np.inf, 1], [np.nan, 0]], np.float32))
    b = scipy.sparse.csr_array(np.array([[1, 0], [0, 2]], np.float32))
    np.testing.assert_array_equal(ops.spgemm(a, b, device).data, [np.inf, 2, np.nan])


def test_unsorted_and_repeated_entries_are_summed_and_left_as_they_are(device):
    indices = np.array([2, 0, 2, 1, 1, 0], np.int32)
    a = scipy.sparse.csr_matrix((np.arange(6, dtype=np.float32), indices, [0, 3, 3, 6]), (3, 3))
    dense = a.toarray()
    for b in (a, scipy.sparse.csr_array(dense)):
        c = ops.spgemm(a, b, device)
        assert type(c) is scipy.sparse.csr_matrix
        np.testing.assert_array_equal(c.toarray(), dense @ dense)
    assert a.indices.tolist() == [2, 0, 2, 1, 1, 0]


def test_the_result_is_of_the_library_of_a_and_of_a_type_that_holds_both():
    torch = pytest.importorskip("torch")
    dense = np.array([[1, 0, 2**24 + 1], [0, 3, 0]])
    c = ops.spgemm(scipy.sparse.coo_array(dense), scipy.sparse.csc_array(dense.T != 0), "cpu")
    assert (type(c), c.dtype, c[0, 0]) == (scipy.sparse.csr_array, np.float64, 2**24 + 2)
    c = ops.spgemm(torch.eye(2).to_sparse_csr(), Csr((2, 3), np.r_[0, 1, 1], np.r_[2]), "cpu")
    assert (c.dtype, c.to_dense().tolist()) == (torch.float32, [[0, 0, 1], [0, 0, 0]])


@pytest.mark.parametrize(
    ("indptr", "indices"),
    [
        ([0, 1, 2], [0, 2]),
        ([0, 1, 2], [-1, 0]),
        ([0, 1, 2], [0, 2**32]),
        ([0, 9, 2], [0, 1]),
        ([0, -1, 2], [0, 1]),
        ([0, 2**32 + 1, 2], [0, 1]),
        ([1, 1, 2], [0, 1]),
        ([0, 1, 3], [0, 1]),
        ([0, 2], [0, 1]),
    ],
)
def test_arrays_that_are_no_matrix_are_refused(device, indptr, indices):
    kind = np.int64 if max(indptr + indices) > MAX_INDEX else np.int32
    bad, good = Csr((2, 2), np.array(indptr, kind), np.array(indices, kind)), drawn([2, 1], 2)
    for name, pair in {"A": (bad, good), "B": (good, bad)}.items():
        with pytest.raises(UserError, match=f"arrays of {name} are not those of a 2 x 2"):
            ops.spgemm(*pair, device)


@pytest.mark.parametrize(
    ("b", "message"),
    [
        (scipy.sparse.eye_array(3), "A has 2 columns, but B has 3 rows"),
        (np.eye(2), "B must be a Csr.* not ndarray"),
        (scipy.sparse.eye_array(2, dtype=complex), "must be real"),
    ],
)
def test_other_misuse_is_named(b, message):
    with pytest.raises(UserError, match=message):
        ops.spgemm(scipy.sparse.eye_array(2), b, "cpu")


def outer(side):
    """A column and a row of ones."""
    column = Csr((side, 1), np.arange(side + 1), np.zeros(side, np.int32))
    return column, Csr((1, side), np.r_[0, side], np.arange(side, dtype=np.int32))


def test_a_result_that_cannot_fit_says_its_size(monkeypatch):
    monkeypatch.setattr(cpu, "_free_bytes", lambda: 2**28)
    with pytest.raises(MemoryError, match=r"have 49,000,000 entries and take 0\.4 GiB, but 0\.2"):
        ops.spgemm(*outer(7000), "cpu")


def test_a_hopeless_product_is_refused_before_it_is_counted(device, monkeypatch):
    monkeypatch.setattr(result, "LONG_COUNT", 0)
    monkeypatch.setattr(gpu, "SMALL_ENTRIES", -1)
    monkeypatch.setattr(cpu, "_free_bytes", lambda: 10**4)
    monkeypatch.setattr(budgets, "free_bytes", lambda: 10**4)
    with pytest.raises(MemoryError, match="at least 10,000 entries"):
        ops.spgemm(*outer(100), device)


@needs_gpu
def test_gpu_arrays_stay_on_the_gpu(xp):
    import cupyx.scipy.sparse

    torch = pytest.importorskip("torch")
    a, b = skewed("narrow")
    wanted = ops.spgemm(a, b, "cpu")
    c = ops.spgemm(cupyx.scipy.sparse.csr_matrix(a.to_scipy()), b)
    np.testing.assert_array_equal(c.data.get(), wanted.values)
    assert ops.spgemm(cupyx.scipy.sparse.eye(b.shape[0], dtype=np.float32), b).nnz == b.entries
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.sparse_csr_tensor(a.indptr, a.indices, a.values, a.shape, device="cuda")
        c = ops.spgemm(tensor, b)
        assert c.is_cuda
        np.testing.assert_array_equal(c.values().cpu(), wanted.values)


@needs_gpu
def test_the_result_may_pass_32_bit_offsets(xp):
    side = 46_400
    if budgets.free_bytes() < 10 * side**2:
        pytest.skip("needs 22 GB")
    a, b = (moved(replace(x, values=np.arange(side, dtype="f")), xp.asarray) for x in outer(side))
    c = ops.spgemm(a, b)
    assert c.entries == side**2 > MAX_INDEX
    assert (c.indptr == xp.arange(side + 1) * side).all()
    for row in (0, MAX_INDEX // side, side - 1):
        own = slice(row * side, (row + 1) * side)
        assert (c.indices[own] == b.indices).all() and (c.values[own] == row * b.values).all()
    del c
    xp.get_default_memory_pool().free_all_blocks()
    if budgets.free_bytes() > 8 * 130_000**2:
        return
    with pytest.raises(MemoryError, match="have 16,900,000,000 entries"):
        ops.spgemm(*outer(130_000))


@needs_gpu
@pytest.mark.parametrize("lengths", [[0] * 50_000 + [1], [1] * 20_000, [3, 0, 900] * 300])
def test_working_memory_is_within_twice_the_result_plus_the_factors(xp, lengths):
    from sparsemark.harness.memory import device_peak

    a, b = moved(drawn(lengths, 1000), xp.asarray), moved(drawn([2] * 1000, 5000), xp.asarray)
    c = ops.spgemm(a, b)
    size = [x.indptr.nbytes + x.indices.nbytes + x.values.nbytes for x in (a, b, c, c)]
    assert device_peak(lambda: ops.spgemm(a, b)) <= sum(size) + (16 << 10)
