"""k-trusses and trussness, against NetworkX."""

import itertools
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsemark import UserError, ops
from sparsemark.cuda import runtime
from sparsemark.data.csr import Csr, from_edges, from_scipy
from sparsemark.data.generators import generate
from sparsemark.harness.cases import expand
from sparsemark.harness.spec import Inputs
from sparsemark.ops.graph import Graph, simple_graph
from sparsemark.ops.orient import has_short_lists
from sparsemark.ops.truss import cpu, explorer, peel, peeler
from sparsemark.workloads import _trusses, ktruss
from tests.conftest import HAS_GPU, needs_gpu
from tests.graphs import keep_numbering, matrices, to_networkx

host = runtime.to_host


@pytest.fixture(autouse=True)
def few_fibers(monkeypatch):
    if not HAS_GPU:
        monkeypatch.setattr(peeler, "BLOCK", 128)


def edges_of(graph):
    return sorted([min(edge), max(edge)] for edge in graph.edges)


def expected(matrix):
    """All edges in order, and their trussness."""
    truss = to_networkx(matrix)
    edges, values = edges_of(truss), {}
    for k in itertools.count(2):
        if not (truss := nx.k_truss(truss, k)).number_of_edges():
            return edges, np.array([values[tuple(edge)] for edge in edges], int)
        values |= {tuple(edge): k for edge in edges_of(truss)}


def result(plan, graph, xp, k, **options):
    """That of a second run, into memory that holds rubbish."""
    run = plan(graph, k, **options)
    for _ in range(2):
        out = run(xp.full(graph.edges, 77, np.uint8 if k else np.int32))
    return host(out)


def assert_right(plan, matrix, xp, k, **options):
    wanted = expected(matrix)[1]
    found = result(plan, simple_graph(from_scipy(matrix), xp), xp, k, **options)
    np.testing.assert_array_equal(found, wanted >= k if k else wanted)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@given(matrices(square=True, most=45), st.integers(2, 9))
def test_the_library_matches_networkx(xp, device, matrix, k):
    edges, values = expected(matrix)
    found = ops.trussness(matrix, device)
    assert found.edges.tolist() == edges
    assert found.trussness.tolist() == values.tolist()
    assert found.largest_k == max(values, default=0)
    truss = ops.ktruss(matrix, k, device)
    assert truss.shape[1:] == (2,)
    assert truss.tolist() == edges_of(nx.k_truss(to_networkx(matrix), k))


@pytest.mark.parametrize("recount", peel.RECOUNTS)
@pytest.mark.parametrize(("core", "hubs"), [(0, 0), (0, 128), (128, 256), (512, 0)])
@pytest.mark.parametrize("k", [None, 3, 7])
def test_every_way_to_peel_agrees(xp, k, core, hubs, recount):
    matrix = generate("rmat", {"scale": 9, "seed": core + hubs}).to_scipy()
    graph = simple_graph(from_scipy(matrix), xp)
    found = result(peel.Peeling, graph, xp, k, core=core, hubs=hubs, count_anew=recount)
    np.testing.assert_array_equal(
        found, result(cpu.Peeling, simple_graph(from_scipy(matrix)), np, k)
    )


@pytest.mark.parametrize(("k", "recount"), [(None, "never"), (3, "never"), (5, "always")])
def test_short_lists_are_merged(xp, k, recount):
    matrix = generate("teams", {"nodes": 300, "count": 60}).to_scipy()
    assert has_short_lists(simple_graph(from_scipy(matrix), xp))
    assert_right(peel.Peeling, matrix, xp, k, count_anew=recount)


@pytest.mark.parametrize(("k", "peels"), [(3, False), (4, False), (5, True)])
def test_a_mesh_is_peeled_only_if_a_weak_edge_has_triangles(xp, monkeypatch, k, peels):
    mesh = generate("mesh", {"side": 9}).to_scipy()
    matrix = scipy.sparse.block_diag([mesh, nx.to_scipy_sparse_array(nx.path_graph(5))], "csr")
    calls, really = [], peeler.Peeler.peel
    monkeypatch.setattr(peel, "SMALL_GRAPH", 0)
    monkeypatch.setattr(peeler.Peeler, "peel", lambda self: calls.append(really(self)))
    assert_right(peel.Peeling, matrix, xp, k)
    assert bool(calls) == peels


def explorer_settings():
    """Every valid combination. The shim, which is slow to compile, takes every pair of choices."""
    shapes = [(1, 1), (3, 1), (3, 2), (4, 4)]
    grid = itertools.product(explorer.DIRECTIONS, shapes, ["all", "affected"])
    for number, (direction, (tiles, parallel), recount) in enumerate(grid):
        if not HAS_GPU and (number + number // 2 + number // 8) % 2:
            continue
        blocks = [32, 256, 1024] if HAS_GPU else [32 * parallel]
        for block in blocks:
            yield {
                "direction": direction,
                "tiles": tiles,
                "parallel": parallel,
                "recount": recount,
                "block": block,
            }


@pytest.mark.parametrize(
    "options", list(explorer_settings()), ids=lambda o: "-".join(map(str, o.values()))
)
def test_every_setting_of_the_explorer_matches_networkx(xp, options):
    for seed, k in enumerate([2, 3, 4, 5, 7, 40]):
        matrix = generate("teams", {"nodes": 70, "count": 25, "seed": seed}).to_scipy()
        matrix += nx.to_scipy_sparse_array(nx.gnm_random_graph(70, 250, seed))
        for compactions in (0, 1, 1000):
            assert_right(explorer.Explorer, matrix, xp, k, compactions=compactions, **options)


def test_the_explorer_reports_its_rounds_and_phases(xp):
    graph = simple_graph(from_scipy(nx.to_scipy_sparse_array(tube(12))), xp)
    options = ("degree", 1, 1, 1, "all", 32)
    assert explorer.Explorer(graph, 3, *options).report()["rounds"] == 1
    report = explorer.Explorer(graph, 4, *options).report()
    assert report.pop("rounds") == rounds_of(tube(12), 4) + 1
    assert sorted(report) == sorted(f"phase_{name}_ms" for name in explorer.PHASES)
    assert min(report.values()) > 0


def test_a_grid_leaves_out_more_threads_than_tiles():
    grid = {"tiles": [1, 4], "parallel": [1, 4]}
    cases = expand(ktruss.WORKLOAD, {}, {"explorer": grid})
    assert [(c.options["tiles"], c.options["parallel"]) for c in cases] == [(1, 1), (4, 1), (4, 4)]
    with pytest.raises(UserError, match="explorer: parallel=4 needs at least as many tiles"):
        expand(ktruss.WORKLOAD, {}, {"explorer": {"parallel": 4}})


def tube(length):
    """A tube of triangles on a 5-clique. For k = 4 it unravels from its open end, ring by ring."""
    graph = nx.complete_graph(5)
    for ring, i in itertools.product(range(length), range(5)):
        own, below = 5 * ring + 5, 5 * ring
        graph.add_edges_from(
            (own + i, v) for v in (own + (i + 1) % 5, below + i, below + (i + 1) % 5)
        )
    return graph


def rounds_of(graph, k):
    graph = graph.copy()
    for rounds in itertools.count():
        weak = [e for e in graph.edges if len(nx.common_neighbors(graph, *e)) < k - 2]
        if not weak:
            return rounds
        graph.remove_edges_from(weak)


@pytest.mark.parametrize("k", [None, 4])
@pytest.mark.parametrize("hubs", [0, 1024])
def test_more_rounds_than_a_stamp_can_tell_apart(xp, k, hubs):
    matrix = nx.to_scipy_sparse_array(tube(280))
    graph = simple_graph(from_scipy(matrix), xp)
    run = peel.Peeling(graph, k, hubs=hubs)
    found = host(run(xp.empty(graph.edges, np.uint8 if k else np.int32)))
    in_clique = ops.ktruss(matrix, 2, "cpu").max(axis=1) < 5
    np.testing.assert_array_equal(found, in_clique if k else np.where(in_clique, 5, 3))
    assert run.report()["rounds"] > 2 * 254


@pytest.mark.parametrize("k", [None, 3, 4])
def test_a_book_has_long_lists_and_overfills_a_blocks_queue(xp, k):
    """Three joined hubs, of which each other vertex meets two or all."""
    pages = np.arange(3, 200_000 if HAS_GPU else 3000)
    u = np.concatenate([[0, 0, 1], pages % 3, (pages + 1) % 3, (pages[::50] + 2) % 3])
    v = np.concatenate([[1, 2, 2], pages, pages, pages[::50]])
    matrix = from_edges(len(pages) + 3, u, v)
    degrees, ends = np.diff(matrix.indptr), ops.ktruss(matrix, 2, "cpu")
    wanted = np.where(degrees[ends[:, 1]] == 2, 3, 4)
    found = result(peel.Peeling, simple_graph(matrix, xp), xp, k, core=0, hubs=0)
    np.testing.assert_array_equal(found, wanted >= k if k else wanted)


@pytest.mark.parametrize("k", [3, 5])
def test_supports_through_hash_sets_and_their_windows(xp, monkeypatch, k):
    """An order that puts the hubs last gives them long out-lists, at ids beyond 16 bits."""
    random, size = np.random.default_rng(k), 66_000
    hubs = np.repeat(np.arange(size - 4, size), 3000)
    u = np.concatenate([hubs, [size - 1] * 3, [size - 2], np.arange(1, size - 4)])
    v = np.concatenate(
        [random.integers(6000, size=len(hubs)), hubs[:-3000:3000], [size - 3], np.arange(size - 5)]
    )
    matrix = from_edges(size, u, v)
    keep_numbering(monkeypatch, xp, size)
    found = result(peel.Peeling, simple_graph(matrix, xp), xp, k, count_anew="always")
    wanted = result(cpu.Peeling, simple_graph(matrix), np, k)
    assert 0 < wanted.sum() < len(wanted)
    np.testing.assert_array_equal(found, wanted)


def test_wide_offsets_give_the_same_trussness(xp):
    matrix = generate("rmat", {"scale": 6})
    graph = Graph(xp.asarray(matrix.indptr.astype(np.int64)), xp.asarray(matrix.indices))
    assert result(peel.Peeling, graph, xp, None).tolist() == expected(matrix.to_scipy())[1].tolist()


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_empty_results_are_ordinary(xp, device):
    triangle = scipy.sparse.csr_array(np.ones((3, 3)))
    assert ops.ktruss(triangle, 2, device).tolist() == [[0, 1], [0, 2], [1, 2]]
    for matrix, k in [
        (triangle, 4),
        (triangle, 10**30),
        (triangle[:0, :0], 2),
        (triangle[:1, :1], 5),
    ]:
        assert ops.ktruss(matrix, k, device).shape == (0, 2)
    assert ops.trussness(triangle[:0, :0], device).largest_k == 0


@pytest.mark.parametrize("k", [1, 0, -3, 2.5, "3", None, True])
def test_a_wrong_k_is_named(k):
    with pytest.raises(UserError, match="k must be an integer of at least 2"):
        ops.ktruss(scipy.sparse.csr_array((2, 2)), k, "cpu")


def problem_of(matrix, k, known=None):
    return _trusses.prepare(Inputs(SimpleNamespace(matrix=from_scipy(matrix)), np, 0, known), k)


@settings(max_examples=25)
@given(matrices(square=True, most=40), st.sampled_from([None, None, 2, 3, 4, 6]))
def test_scipy_and_both_checks_agree_with_networkx(matrix, k):
    wanted = expected(matrix)[1]
    wanted = wanted >= k if k else wanted
    for known in (None, int(wanted.sum())):
        problem = problem_of(matrix, k, known)
        found = _trusses.scipy(problem.pattern)(problem.out)
        np.testing.assert_array_equal(found, wanted)
        verdict = problem.judge(found)
        assert (verdict.fault, verdict.answer) == (None, wanted.sum())


@pytest.mark.parametrize("k", [None, 5])
@pytest.mark.parametrize("known", [False, True])
def test_wrong_edges_fail_the_check_though_their_sum_is_right(k, known):
    matrix = generate("rmat", {"scale": 6}).to_scipy()
    right = expected(matrix)[1]
    right = (right >= k).astype(np.uint8) if k else right.astype(np.int32)
    swapped, pair = right.copy(), [right.argmin(), right.argmax()]
    swapped[pair] = swapped[pair[::-1]]
    judge = problem_of(matrix, k, int(right.sum()) if known else None).judge
    for _ in range(2):  # Before and after it has accepted the right ones.
        assert "edges are wrong, such as" in judge(swapped).fault
        assert judge(np.full_like(right, -1 if k is None else 255)).fault
        assert judge(right).fault is None


@pytest.mark.parametrize("k", [None, 5])
def test_a_reference_that_peels_too_much_fails_its_proof(monkeypatch, k):
    monkeypatch.setattr(cpu, "_peel", lambda _, supports, *__: supports.fill(0) or 0 * supports)
    with pytest.raises(AssertionError, match="failed its proof"):
        problem_of(generate("rmat", {"scale": 6}).to_scipy(), k)


def test_the_cpus_threads_peel_a_larger_graph_with_proof():
    problem = problem_of(generate("rmat", {"scale": 13}).to_scipy(), None)
    assert problem.judge(_trusses.cpu(problem.pattern)(problem.out)).fault is None


@needs_gpu
@pytest.mark.parametrize(
    ("generator", "arguments"),
    [
        ("rmat", {"scale": 16}),
        ("teams", {"nodes": 400_000, "count": 300_000}),
        ("web", {"nodes": 300_000, "edges": 3_000_000}),
        ("mesh", {"side": 20, "dims": 3, "dof": 4}),
        ("mesh", {"side": 700}),
    ],
)
def test_large_graphs_agree_with_the_cpu(xp, generator, arguments):
    matrix = generate(generator, arguments | {"seed": 5}, xp)
    graph = simple_graph(matrix, xp)
    wanted = ops.trussness(
        Csr(matrix.shape, matrix.indptr.get(), matrix.indices.get()), "cpu"
    ).trussness
    for k, count_anew in itertools.product([None, 3, 4, 9, int(wanted.max())], peel.RECOUNTS):
        found = result(peel.Peeling, graph, xp, k, count_anew=count_anew)
        np.testing.assert_array_equal(found, wanted >= k if k else wanted)
