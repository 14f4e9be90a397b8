import math
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsemark import UserError
from sparsemark.cuda import runtime
from sparsemark.data.csr import Csr, from_edges, from_scipy
from sparsemark.data.generators import generate
from sparsemark.ops import count_triangles, triangles_cpu, triangles_gpu
from sparsemark.ops import graph as graphs
from sparsemark.ops.graph import Graph, simple_graph
from sparsemark.ops.orient import Oriented, has_short_lists, orient
from sparsemark.workloads import _supports, triangles
from tests.conftest import HAS_GPU, needs_gpu
from tests.graphs import matrices, to_networkx


def expected(matrix):
    return sum(nx.triangles(to_networkx(matrix)).values()) // 3


def counted(plan, graph, xp, **options):
    count, total = plan(graph, **options), xp.full(1, 12345, np.uint64)
    first = int(count(total)[0])
    assert int(count(total)[0]) == first
    return first


@given(matrices(square=True))
def test_cpu_counts_match_networkx(matrix):
    graph, wanted = simple_graph(from_scipy(matrix)), expected(matrix)
    assert count_triangles(matrix, device="cpu") == wanted
    assert counted(triangles.scipy, graph, np) == wanted
    assert _supports.triangles(graph.indptr, graph.indices) == wanted


@given(matrices(square=True), st.sampled_from([32, 100, 2048]), st.sampled_from([0, 0, 128]))
def test_gpu_counts_match_networkx(xp, matrix, tile, core):
    graph, wanted = simple_graph(from_scipy(matrix), xp), expected(matrix)
    assert count_triangles(matrix) == wanted
    assert counted(triangles_gpu.plan_merge, graph, xp) == wanted
    assert counted(triangles_gpu.plan_tiled, graph, xp, tile=tile, core=core) == wanted


@settings(max_examples=15)
@given(matrices(square=True), st.sampled_from([1, 8]))
def test_orientation_keeps_each_edge_once_in_sorted_lists(xp, matrix, chunk):
    graph = simple_graph(from_scipy(matrix), xp)
    lists = orient(graph, chunk)
    starts, targets = runtime.to_host(lists.starts) * chunk, runtime.to_host(lists.targets)
    owners = np.repeat(runtime.to_host(lists.owners), chunk)
    assert np.array_equal(owners, np.repeat(np.arange(graph.vertices), np.diff(starts)))
    assert np.all(targets <= owners)
    assert np.all(np.diff(targets)[np.diff(owners) == 0] >= 0)
    oriented = nx.Graph((u, v) for u, v in zip(owners, targets, strict=True) if u != v)
    assert oriented.number_of_edges() == np.sum(targets < owners) == graph.edges
    degrees = sorted(degree for _, degree in to_networkx(matrix).degree if degree)
    assert sorted(degree for _, degree in oriented.degree) == degrees


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@given(matrices(square=True, most=40), st.integers(0, 99))
def test_only_a_simple_graph_is_taken_as_it_stands(xp, device, matrix, seed):
    xp, random = xp if device == "gpu" else np, np.random.default_rng(seed)
    simple = simple_graph(from_scipy(matrix)).matrix
    assert graphs._is_simple(simple.pattern_on(xp), xp) == bool(simple.entries)
    for name in ["indices", "indptr"] if simple.entries else []:
        array = getattr(simple, name).copy()
        place = random.integers(len(array))
        array[place] += random.choice([-1, 1, -100, 100, -(2**30), 2**30])
        assert not graphs._is_simple(replace(simple, **{name: array}).pattern_on(xp), xp)


def test_unsorted_rows_are_sorted_and_invalid_ones_refused(xp):
    triangle = Csr((3, 3), np.int32([0, 2, 4, 6]), np.int32([2, 1, 0, 2, 0, 1]))
    for arrays in (np, xp):
        assert simple_graph(triangle, arrays).indices.tolist() == [1, 2, 0, 2, 0, 1]
        with pytest.raises(UserError, match="not those of a 3 x 3"):
            simple_graph(replace(triangle, indices=triangle.indices + 1), arrays)


def test_a_few_hubs_leave_the_lists_short(xp):
    sizes = [(1, 500), (32, 33), (33, 34)]
    matrices = (nx.to_scipy_sparse_array(nx.complete_bipartite_graph(*size)) for size in sizes)
    found = (
        simple_graph(
            from_scipy(scipy.sparse.block_diag([one, scipy.sparse.csr_array((99, 99))])), xp
        )
        for one in matrices
    )
    assert list(map(has_short_lists, found)) == [True, True, False]


@pytest.mark.parametrize("core", [0, 128, 640, 1024])
def test_any_core_splits_the_count_exactly(xp, core):
    matrix = generate("rmat", {"scale": 10})
    graph = simple_graph(matrix, xp)
    assert counted(triangles_gpu.plan_tiled, graph, xp, core=core) == expected(matrix.to_scipy())


def test_wide_offsets_give_the_same_count(xp):
    matrix = generate("rmat", {"scale": 7})
    graph = Graph(xp.asarray(matrix.indptr.astype(np.int64)), xp.asarray(matrix.indices))
    assert counted(triangles_gpu.plan_tiled, graph, xp) == expected(matrix.to_scipy())


def as_oriented(vertices, edges, xp):
    """The lists for edges (u, v) with u > v as they are, which no ordering by degree would keep."""
    u, v = np.unique(edges, axis=0).T
    both = from_edges(vertices, u, v)
    out_degrees = np.bincount(u, minlength=vertices)
    starts = np.append(0, np.cumsum(-(-out_degrees // 8)))
    owners = np.repeat(np.arange(vertices), np.diff(starts))
    targets = np.repeat(owners, 8)
    targets[8 * starts[u] + np.arange(len(u)) - np.searchsorted(u, u)] = v
    in_starts = np.append(0, np.cumsum(np.bincount(v, minlength=vertices)))
    places = np.stack([both.indptr[:-1], out_degrees], axis=1)
    arrays = (starts, targets, owners, in_starts, both.indices, places, np.arange(vertices))
    return Oriented(*(xp.asarray(array.astype(np.int32)) for array in arrays)), both


@pytest.mark.parametrize("first", [40_000, 65_530, 70_000])
def test_long_lists_and_ids_around_16_bits(xp, first):
    """Lists of 4,000 ids overfill the hash table, and ten of them take two rounds of bitmaps."""
    random = np.random.default_rng(first)
    top = range(first, first + 10)
    edges = [(u, v) for u in top for v in random.choice(first, 4000)]
    edges += [(u, v) for u in top for v in top if v < u]
    edges += [(v + 1, v) for v in range(0, first, 2)]  # Isolated vertices must come last.
    lists, both = as_oriented(first + 10, np.array(edges), xp)
    ones = both.to_scipy().astype(np.int64)
    lower = scipy.sparse.tril(ones, format="csr")
    wanted = (lower @ lower).multiply(lower).sum()
    for tile in (4096, 65536) if HAS_GPU or first == 65_530 else (65536,):
        total = xp.zeros(1, np.uint64)
        triangles_gpu._plan_stream(lists, both.entries // 2, 0, tile)(total)
        assert int(total[0]) == wanted


def test_stored_zeros_are_edges_and_the_input_is_untouched():
    matrix = scipy.sparse.coo_array(([0, 1, 1, 5, -5], ([0, 1, 2, 1, 1], [1, 2, 0, 1, 1])))
    assert count_triangles(matrix, device="cpu") == 1
    assert matrix.nnz == 5


def test_wrong_arguments_are_named():
    with pytest.raises(UserError, match=r"square.*2 x 3"):
        count_triangles(scipy.sparse.csr_array((2, 3)), device="cpu")
    with pytest.raises(UserError, match="unknown device 'tpu'"):
        count_triangles(scipy.sparse.csr_array((2, 2)), device="tpu")
    with pytest.raises(UserError, match="ndarray"):
        count_triangles(np.eye(3), device="cpu")


@needs_gpu
@pytest.mark.parametrize("core", [None, 0, 2048])
def test_a_count_past_32_bits(xp, core):
    size = 3500
    graph = simple_graph(from_edges(size, *xp.triu_indices(size, 1), xp), xp)
    assert counted(triangles_gpu.plan_tiled, graph, xp, core=core) == math.comb(size, 3) > 2**32


@needs_gpu
@pytest.mark.parametrize(
    ("generator", "arguments"),
    [
        ("rmat", {"scale": 17}),
        ("teams", {"nodes": 200_000, "count": 150_000}),
        ("web", {"nodes": 300_000, "edges": 3_000_000}),
        ("mesh", {"side": 20, "dims": 3, "dof": 4}),
    ],
)
def test_large_graphs_agree_with_the_cpu(xp, generator, arguments):
    matrix = generate(generator, arguments | {"seed": 5}, xp)
    host = Csr(matrix.shape, matrix.indptr.get(), matrix.indices.get())
    wanted, graph = counted(triangles_cpu.plan, simple_graph(host), np), simple_graph(matrix, xp)
    assert counted(triangles_gpu.plan_auto, graph, xp) == wanted
    assert counted(triangles_gpu.plan_merge, graph, xp) == wanted
    assert counted(triangles_gpu.plan_tiled, graph, xp, core=triangles_gpu.MAX_CORE) == wanted
