"""Counting and listing k-cliques, against NetworkX and closed forms."""

import itertools
import math
from functools import partial
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsemark import UserError, ops
from sparsemark.cuda import budgets, driver, host_memory, runtime
from sparsemark.data.csr import from_edges, from_scipy
from sparsemark.data.generators import generate
from sparsemark.errors import Unsupported
from sparsemark.harness import memory
from sparsemark.harness.spec import Inputs
from sparsemark.ops.cliques import count, expand, placement, search, sums
from sparsemark.ops.cliques.calls import graph_within
from sparsemark.workloads import kclique
from tests.conftest import HAS_GPU, needs_gpu
from tests.graphs import keep_numbering, matrices, to_networkx

KIB = 1024


def cliques_of(matrix, k):
    found = itertools.takewhile(
        lambda c: len(c) <= k, nx.enumerate_all_cliques(to_networkx(matrix))
    )
    return sorted(sorted(clique) for clique in found if len(clique) == k)


def dense(size, density, seed=0):
    return nx.to_scipy_sparse_array(nx.gnp_random_graph(size, density, seed))


def multipartite(*sizes):
    """The matrix, and its number of cliques of each size."""
    counts = [1]
    for size in sizes:
        counts = [a + size * b for a, b in zip([*counts, 0], [0, *counts], strict=True)]
    parts = np.repeat(np.arange(len(sizes)), sizes)
    return scipy.sparse.csr_array(parts[:, None] != parts), counts


def counter_of(matrix, k, xp, budget=None, method=None):
    return count.Counter(graph_within(from_scipy(matrix), budget, xp), k, budget, method)


def counted(counter):
    first = counter()
    assert counter() == first
    return first


@given(matrices(square=True, most=24), st.integers(1, 6))
def test_cpu_counts_match_networkx(matrix, k):
    wanted, graph = len(cliques_of(matrix, k)), graph_within(from_scipy(matrix), None, np)
    assert ops.count_cliques(matrix, k, "cpu") == wanted
    assert kclique.ordered(kclique.Setting(graph, k, None))(None) == wanted


@settings(max_examples=25)
@given(matrices(square=True, most=24), st.integers(1, 7))
def test_gpu_counts_match_networkx(xp, matrix, k):
    wanted = len(cliques_of(matrix, k))
    assert ops.count_cliques(matrix, k) == wanted
    for method in count.METHODS:
        assert counted(counter_of(matrix, k, xp, method=method)) == wanted


@pytest.mark.parametrize("mode", placement.MODES)
@settings(max_examples=12)
@given(matrices(square=True, most=18), st.integers(1, 5), st.booleans())
def test_every_mode_lists_and_counts_as_networkx_does(xp, mode, matrix, k, capped):
    wanted = cliques_of(matrix, k)
    budget = 64 * KIB if capped and mode != "unified" else None
    batches = list(ops.list_cliques(matrix, k, mode, budget and budget / 2**30))
    assert sorted(row for batch in batches for row in batch.tolist()) == wanted
    expansion = expand.Expansion(graph_within(from_scipy(matrix), budget, xp), k, mode, budget)
    assert counted(expansion.count) == len(wanted)


@pytest.mark.parametrize("method", count.METHODS)
@pytest.mark.parametrize(
    ("size", "density", "k"), [(300, 0.1, 4), (300, 0.1, 5), (140, 0.3, 6), (70, 0.5, 7)]
)
def test_wide_neighbourhoods(xp, monkeypatch, method, size, density, k):
    """Two last vertices that meet all others have the whole graph as their matrix."""
    graph = nx.gnp_random_graph(size, density, k)
    graph.add_edges_from((hub, v) for hub in (size, size + 1) for v in range(hub))
    matrix = nx.to_scipy_sparse_array(graph)
    keep_numbering(monkeypatch, xp, size + 2)
    assert counter_of(matrix, k, xp, method=method)() == len(cliques_of(matrix, k))


@settings(max_examples=20)
@given(st.integers(5, 70), st.sampled_from([0.3, 0.6, 0.8, 0.97]), st.integers(4, 9))
def test_dense_graphs(xp, size, density, k):
    """Candidates of every size and density that a closed form or lane takes."""
    matrix = dense(size, density if size < 45 or k < 7 else 0.3, size)
    wanted = ops.count_cliques(matrix, k, "cpu")
    for method in count.METHODS[k > 6 :]:
        assert counter_of(matrix, k, xp, method=method)() == wanted


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_counts_past_64_bits_are_exact(xp, device):
    matrix, counts = multipartite(*[1] * 70, 2, 3)
    assert counts[36] > 2**64
    for k in (3, 20, 36, 72, 73, 10**30):
        assert ops.count_cliques(matrix, k, device) == (counts[k] if k < 73 else 0)


def test_binomials_are_exact_or_marked():
    table = sums.binomials(200, 190)
    for n, r in itertools.product(range(201), range(190)):
        exact = math.comb(n, r)
        assert table[n, r] == exact or (table[n, r] == sums.TOO_LARGE and exact > 2**62)


@pytest.mark.parametrize(
    ("method", "sizes", "k"),
    [("pivot", [3] * 13, 12), ("plain", [2] * 12, 10), ("pivot", [1] * 30 + [3] * 14, 44)],
)
@pytest.mark.parametrize("capacity", [None, 3])
def test_long_tasks_are_spilled_and_resumed(xp, monkeypatch, method, sizes, k, capacity):
    """No vertex of a part of three or more can be a pivot, so these trees are large."""
    monkeypatch.setattr(
        search, "BLOCKS_A_MULTIPROCESSOR", 3 if HAS_GPU else 24
    )  # Leaves some idle.
    matrix, counts = multipartite(*sizes)
    counter = counter_of(matrix, k, xp, method=method)
    if capacity:
        counter._search.capacity = capacity
    assert counter() == counts[k]
    assert counter.launches > 1 or HAS_GPU


@pytest.mark.parametrize("k", [3, 4, 7])
@pytest.mark.parametrize("budget", [96, 160, 640])
def test_a_budget_cuts_the_count_into_pieces(xp, k, budget):
    """The least leaves the lists on the host, and the largest has room to stream them."""
    matrix = scipy.sparse.block_diag([dense(12, 0.8, seed) for seed in range(90)])
    counter = counter_of(matrix, k, xp, budget * KIB)
    assert counted(counter) == ops.count_cliques(matrix, k, "cpu")
    assert counter.pieces > 1 or budget == 640
    assert bool(counter._matrices._stream) == (budget == 640)


def test_streamed_matrices_in_pieces_and_through_windows(xp, monkeypatch):
    """Hubs that come last have out-lists too long for one table, at ids beyond 16 bits."""
    random, size = np.random.default_rng(0), 66_000
    hubs = np.repeat(np.arange(size - 3, size), 4500)
    u = np.concatenate([hubs, hubs[4500::4500], [size - 1], np.arange(1, size - 3)])
    v = np.concatenate(
        [random.integers(7000, size=len(hubs)), hubs[:9000:4500], [size - 3], np.arange(size - 4)]
    )
    matrix = from_edges(size, u, v)
    keep_numbering(monkeypatch, xp, size)
    monkeypatch.setattr(count, "MOST_BYTES", 8 << 20)
    counter = count.Counter(graph_within(matrix, None, xp), 3, method="plain")
    assert counter() == ops.count_triangles(matrix, "cpu")
    assert counter.pieces > 1


@pytest.mark.parametrize("mode", ["device", "zerocopy", "hybrid"])
def test_levels_that_outgrow_the_gpu_and_then_the_host(xp, monkeypatch, mode):
    matrix, k = generate("rmat", {"scale": 6}).to_scipy(), 5
    monkeypatch.setattr(placement, "PAGE", 16)
    monkeypatch.setattr(placement, "PAGE_SHARE", 0.01)
    monkeypatch.setattr(expand, "MOST_HOST_BYTES", 8 * KIB)
    expansion = expand.Expansion(graph_within(from_scipy(matrix), 1, xp), k, mode, 60 * KIB)
    assert sorted(row for rows in expansion.cliques() for row in rows.tolist()) == cliques_of(
        matrix, k
    )
    expansion.count()
    report, strong = expansion.report(), np.flatnonzero(matrix.sum(axis=1) >= k - 1)
    among = matrix[strong][:, strong]
    assert report["level_embeddings"] == [len(cliques_of(among, size)) for size in range(1, k + 1)]
    assert len(report["level_ms"]) == k
    assert report["host_embedding_bytes"] > 8 * KIB
    if mode == "hybrid":  # Hot pages serve more than their share.
        assert 0 < report["cached_page_share"] < report["gpu_read_share"] < 1
    else:
        assert report["gpu_read_share"] == (mode == "device")


def test_what_cannot_fit_or_be_bound_is_refused(xp):
    matrix = dense(60, 0.5)
    with pytest.raises(MemoryError, match="more bytes on the GPU"):
        ops.count_cliques(matrix, 4, memory_gib=1e-5)
    with pytest.raises(MemoryError, match="the graph alone takes"):
        ops.list_cliques(matrix, 4, "device", 1e-6)
    with pytest.raises(Unsupported, match="no budget can bind"):
        ops.list_cliques(matrix, 4, "unified", 1)


@pytest.mark.parametrize(
    ("count", "message"), [(250_000_001, "limit is 1 GB"), (1000, "has 3999 free")]
)
def test_managed_memory_is_never_asked_for_beyond_its_limits(monkeypatch, count, message):
    cuda = SimpleNamespace(runtime=SimpleNamespace(memGetInfo=lambda: (3999, 10**11)))
    monkeypatch.setattr(runtime, "arrays", lambda: SimpleNamespace(cuda=cuda))
    with pytest.raises(Unsupported, match=message):
        host_memory.managed(count, np.int32)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 0}, "k must be an integer of at least 1"),
        ({"k": 2.0}, "k must be an integer"),
        ({"k": 3, "memory_gib": 0}, "memory_gib must be a positive number"),
        ({"k": 3, "memory_gib": "1"}, "memory_gib must be a positive number"),
        ({"k": 3, "memory": "host"}, "unknown memory 'host'"),
    ],
)
def test_wrong_arguments_are_named_at_once(arguments, message):
    with pytest.raises(UserError, match=message):
        ops.list_cliques(dense(3, 1), **arguments)


@pytest.mark.parametrize("limit", ["PIVOTING_STEPS", "ORDERED_STEPS"])
def test_a_count_is_unchecked_where_its_reference_takes_too_long(monkeypatch, limit):
    matrix, counts = multipartite(*[3] * 8)
    inputs = Inputs(SimpleNamespace(matrix=from_scipy(matrix)), np, 0, None)
    problem = kclique.prepare(inputs, 5, None)
    assert problem.check == "independent count"
    assert problem.judge(counts[5]).fault is None
    assert str(counts[5]) in problem.judge(1).fault
    monkeypatch.setattr(kclique, limit, 100)
    monkeypatch.setattr(driver, "why_no_gpu", lambda: "none")
    assert kclique.prepare(inputs, 5, None).check == "none"


def test_the_largest_clique_is_listed_without_its_subsets(xp):
    matrix = dense(34, 1)
    assert [rows.tolist() for rows in ops.list_cliques(matrix, 34) if len(rows)] == [[[*range(34)]]]
    assert expand.Expansion(graph_within(from_scipy(matrix), None, xp), 35, "device").count() == 0


def test_plain_search_sees_a_wide_clique(xp):
    assert ops.count_cliques(dense(140, 1), 6) == math.comb(140, 6)


def test_a_budget_beyond_the_free_memory_is_cut_down(xp, monkeypatch):
    monkeypatch.setattr(budgets, "free_bytes", lambda: 120 * KIB)
    matrix = scipy.sparse.block_diag([dense(12, 0.8)] * 90)
    counter = counter_of(matrix, 3, xp, 1 << 40)
    assert counter() == ops.count_triangles(matrix, "cpu")
    assert counter.pieces > 1


@needs_gpu
@pytest.mark.parametrize(
    ("generator", "arguments", "sizes"),
    [
        ("rmat", {"scale": 13}, [3, 4, 5, 6]),
        ("rmat", {"scale": 11}, [7, 9, 30]),
        ("teams", {"nodes": 100_000, "count": 80_000}, [3, 4, 5, 6, 9, 25]),
        ("mesh", {"side": 14, "dims": 3, "dof": 4}, [4, 6, 16]),
    ],
)
def test_large_graphs_agree_with_the_cpu_within_their_budgets(xp, generator, arguments, sizes):
    matrix = generate(generator, arguments | {"seed": 5}).to_scipy()
    for k in sizes:
        wanted = ops.count_cliques(matrix, k, "cpu")
        for budget in (None, 4 << 20):
            setting = kclique.Setting(graph_within(from_scipy(matrix), budget, xp), k, budget)
            modes = ["zerocopy", "hybrid"] if budget else placement.MODES
            plans = [partial(kclique.search, setting, m) for m in count.METHODS[k > 7 :]]
            for plan in plans + [partial(kclique.expand, setting, m) for m in modes if k < 5]:
                found, peak = measured(plan)
                assert found == wanted
                assert peak <= (budget or peak)


def measured(plan):
    found = []
    peak = memory.device_peak(lambda: found.append(plan()(None)))
    return found[0], peak
