"""Our layers against PyG's, with equal weights."""

import gc

import pytest

from sparsemark import UserError

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric.nn")
gnn = pytest.importorskip("sparsemark.gnn")

NODES = 30
pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


def edges(symmetric=False, device="cpu"):
    """With repeats, loops, a hub, and nodes that receive nothing."""
    pairs = torch.randint(NODES - 3, (2, 120), generator=torch.manual_seed(1))
    pairs[1, :40] = 5
    return (torch.cat([pairs, pairs.flip(0)], 1) if symmetric else pairs).to(device)


def assert_like_pyg(name, sizes, options, edge_index, weighted=False, targets=None):
    torch.manual_seed(0)
    device, theirs = edge_index.device, getattr(pyg, name)(*sizes, **options).double()
    for weight in theirs.parameters():
        torch.nn.init.uniform_(weight, -1, 1)
    ours = getattr(gnn, name)(*sizes, **options).to(device)
    ours.load_state_dict(theirs.state_dict())
    given = [torch.randn(NODES, sizes[0])] + [torch.rand(edge_index.shape[1]) + 0.5] * weighted
    results = []
    for layer, where, kind in ((ours, device, torch.float32), (theirs, "cpu", torch.float64)):
        x, *weights = inputs = [one.to(where, kind, copy=True).requires_grad_() for one in given]
        out = layer(x if targets is None else (x, x[:targets] * 2), edge_index.to(where), *weights)
        out.mul_(0.5).sin().sum().backward()
        by_name = dict(sorted(layer.named_parameters()))
        found = [out, *(one.grad for one in (*inputs, *by_name.values()))]
        results.append([one.detach().cpu().double() for one in found])
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)


LAYERS = [
    ("GCNConv", (8, 12), {}),
    ("GCNConv", (12, 7), {"bias": False}),
    ("GCNConv", (8, 8), {"add_self_loops": False}),
    ("GCNConv", (8, 8), {"normalize": False}),
    ("SAGEConv", (8, 12), {}),
    ("SAGEConv", (12, 7), {"normalize": True}),
    ("SAGEConv", (8, 4), {"aggr": "max"}),
    ("GATConv", (5, 8), {"heads": 2, "bias": False}),
    ("GATConv", (5, 7), {"heads": 2, "concat": False, "add_self_loops": False}),
]


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize(("name", "sizes", "options"), LAYERS)
def test_on_the_cpu(name, sizes, options, symmetric):
    assert_like_pyg(name, sizes, options, edges(symmetric))


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize(("name", "sizes", "options"), LAYERS)
def test_on_the_generated_operators(gpu, name, sizes, options, symmetric):
    assert_like_pyg(name, sizes, options, edges(symmetric, gpu))


@pytest.mark.parametrize("generated", [False, True])
def test_edge_weights_get_gradients_and_sage_takes_two_sides(request, generated):
    edge_index = edges(device=request.getfixturevalue("gpu") if generated else "cpu").unique(dim=1)
    assert_like_pyg("GCNConv", (8, 8), {}, edge_index, weighted=True)
    assert_like_pyg("SAGEConv", (8, 4), {}, edge_index[:, edge_index[1] < 9], targets=9)


@pytest.mark.parametrize("generated", [False, True])
def test_attention_dropout_keeps_the_mean(request, generated):
    device = request.getfixturevalue("gpu") if generated else "cpu"
    torch.manual_seed(0)
    layer, x = gnn.GATConv(3, 8, 2, dropout=0.5).to(device), torch.ones(NODES, 3, device=device)
    star = torch.tensor([[1] * 2000, [0] * 2000], device=device)
    dropped, kept = layer(x, star), layer.eval()(x, star)
    dropped.sum().backward()
    assert not torch.allclose(dropped[0], kept[0], rtol=1e-4)
    torch.testing.assert_close(dropped[0], kept[0], rtol=0.1, atol=0)
    assert layer.lin.weight.grad.abs().min() > 0


def test_a_graph_is_kept_until_its_edge_index_changes_or_goes():
    from sparsemark.gnn import edge_index as kept

    layer, x, edge_index = gnn.GCNConv(3, 3), torch.randn(NODES, 3), edges()
    with torch.inference_mode():
        before = layer(x, edge_index)
    layer(x.requires_grad_(), edge_index).sum().backward()
    edge_index[0, 0] += 1
    assert torch.equal(layer(x, edge_index), layer(x, edge_index.clone()))
    assert not torch.equal(layer(x, edge_index), before)
    gc.collect()
    count = len(kept._known)
    del edge_index
    assert len(kept._known) == count - 1


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GATConv"])
def test_a_sparse_adjacency_with_loops(name):
    pairs = edges().unique(dim=1).flip(0)
    matrix = torch.sparse_coo_tensor(pairs, torch.ones(pairs.shape[1]), (NODES, NODES))
    ours, theirs, x = getattr(gnn, name)(3, 4), getattr(pyg, name)(3, 4), torch.randn(NODES, 3)
    ours.load_state_dict(theirs.state_dict())
    torch.testing.assert_close(ours(x, matrix.to_sparse_csr()), theirs(x, matrix.to_sparse_csr()))


def test_a_sparse_adjacency_and_autocast_change_nothing():
    layer, x, edge_index = gnn.SAGEConv(3, 4), torch.randn(NODES, 3), edges().unique(dim=1)
    ones = torch.ones(edge_index.shape[1])
    matrix = torch.sparse_coo_tensor(edge_index.flip(0), ones, (NODES, NODES)).to_sparse_csr()
    with torch.autocast("cpu"):
        assert torch.equal(layer(x, matrix), layer(x, edge_index))
    with pytest.raises(UserError, match="only ones"):
        layer(x, 2 * matrix)


@pytest.mark.parametrize(
    ("edge_index", "message"),
    [([[0, 3], [1, 2]], "source 3"), ([[0], [-1]], "target -1"), ([[0, 1]] * 3, "two rows")],
)
def test_a_bad_edge_index_is_named(edge_index, message):
    with pytest.raises(UserError, match=message):
        gnn.GATConv(2, 2)(torch.ones(3, 2), torch.tensor(edge_index))
