"""Small inputs for kernel tests, and NetworkX's view of them."""

import networkx as nx
import numpy as np
import scipy.sparse
from hypothesis import strategies as st

from sparsemark.ops import orient


@st.composite
def matrices(draw, square=False, most=90):
    """From empty to full, with some long rows and columns."""
    rows = draw(st.integers(0, most))
    cols = rows if square else draw(st.integers(0, most))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    density = draw(st.sampled_from([0.1, 0.02, 0.4, 1.0, 0.0]))
    weights = random.pareto(2, (rows, 1)) + random.pareto(2, cols) + 0.2
    return scipy.sparse.csr_array(random.random((rows, cols)) < density * weights)


def to_networkx(matrix):
    graph = nx.Graph()
    graph.add_nodes_from(range(matrix.shape[0]))
    graph.add_edges_from((u, v) for u, v in zip(*matrix.tocoo().coords, strict=True) if u != v)
    return graph


def keep_numbering(monkeypatch, xp, vertices):
    """Has the GPU orient by the given numbers, for out-lists that no order by degree gives."""
    identity = (xp.arange(vertices, dtype=np.int64), xp.arange(vertices, dtype=np.int32))
    monkeypatch.setattr(orient, "order_by_degree", lambda *_: identity)
