"""k-trusses and trussness, against NetworkX."""

import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsemark import ops
from sparsemark.cuda import runtime
from sparsemark.data.csr import from_scipy
from sparsemark.data.generators import generate
from sparsemark.ops.graph import simple_graph
from sparsemark.ops.truss import cpu, explorer, peel
from tests.conftest import HAS_GPU
from tests.graphs import matrices, to_networkx

host = runtime.to_host


@pytest.fixture(autouse=True)
def few_fibers(monkeypatch):
    if not HAS_GPU:
        monkeypatch.setattr(peel, "BLOCK", 64)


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
@pytest.mark.parametrize("k", [None, 7])
def test_every_way_to_peel_agrees(xp, k, core, hubs, recount):
    matrix = generate("rmat", {"scale": 9, "seed": core + hubs}).to_scipy()
    graph = simple_graph(from_scipy(matrix), xp)
    found = result(peel.Peeling, graph, xp, k, core=core, hubs=hubs, count_anew=recount)
    np.testing.assert_array_equal(
        found, result(cpu.Peeling, simple_graph(from_scipy(matrix)), np, k)
    )


def explorer_settings():
    """Every valid combination. A block's size changes no logic, so it takes turns."""
    shapes = [(1, 1), (3, 1), (3, 2), (4, 4)]
    grid = itertools.product(explorer.DIRECTIONS, shapes, ["all", "affected"])
    for direction, (tiles, parallel), recount in grid:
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
