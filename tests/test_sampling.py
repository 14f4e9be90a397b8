"""Sampling, the cache and the division into micrographs."""

import math

import numpy as np
import pytest
import scipy.sparse
import scipy.stats

from sparsemark import UserError
from sparsemark.data import tasks
from sparsemark.data.csr import from_scipy
from sparsemark.data.generators import generate
from tests.conftest import HAS_GPU, needs_gpu

torch = pytest.importorskip("torch")

from sparsemark import gnn  # noqa: E402
from sparsemark.gnn import division, inputs, plain_sampling, step, trainers  # noqa: E402
from sparsemark.gnn.blocks import Block  # noqa: E402
from sparsemark.gnn.fused_blocks import READERS, FusedBlock  # noqa: E402
from sparsemark.gnn.sampler import Sampler, Sampling  # noqa: E402
from sparsemark.gnn.training import Regime  # noqa: E402

FANOUT = (3, 3)


def arrays(nodes=300, features=8, train=40):
    matrix = generate("web", {"nodes": nodes, "edges": 8 * nodes})
    task = tasks.generate(matrix, tasks.Sizes(features, 4, train), clustered=False)
    return matrix, task["features"], task["labels"], task["train"]


def trainer_of(model="sage", rows=None, **how):
    """With memory for so many rows of features, beside all else."""
    torch.manual_seed(0)
    data = inputs.for_model(inputs.checked(*arrays()), model, True, "cpu")
    network, regime = gnn.Network(model, [8, 16, 4]), Regime(batch=16)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(step, "SURVEYED", 3)
        patch.setattr(division, "PRESAMPLED", 2)
        if rows:
            patch.setattr(division.Divider, "_rows_left", lambda _: rows)
        return trainers.on_micrographs(network, data, regime, FANOUT, None, **how)


def gradient_of(trainer):
    trainer.backpropagate(trainer.train[:15], 7)
    return trainer.learner.gradient.cpu()


def draws_by_kernel(device, data, fanout):
    sampler = Sampler(Sampling(data.adjacency.to(device), (fanout,), 0), len(data.train))
    sampler.sample(data.train.to(device), 0)
    assert sampler.nodes[1][: sampler.counts[1]].tolist() == sorted(
        set(sampler.picks[0].flatten().tolist()) - {-1}
    )
    return sampler.picks[0].cpu()


def draws_by_torch(data, fanout):
    network, seen = gnn.Network("sage", [1, 2]), []
    trainer = trainers.on_plain_samples(network, data, Regime(), (fanout,), torch.device("cpu"))
    trainer.backpropagate(data.train, 0, seen.append)
    return seen[0][0]


@pytest.mark.parametrize("kernel", [False, True])
def test_every_subset_of_neighbours_is_equally_likely(request, kernel):
    nodes, dense = 2000, np.zeros((2000, 2000), bool)
    dense[:, [3, 50, 700, 701, 1999]] = True
    dense[0, 50:] = dense[1] = False
    given = (np.ones((nodes, 1)), np.zeros(nodes, int), np.arange(nodes))
    data = inputs.checked(from_scipy(scipy.sparse.csr_array(dense)), *given)
    picks = (
        draws_by_kernel(request.getfixturevalue("gpu"), data, 3)
        if kernel
        else draws_by_torch(data, 3)
    )
    assert picks[:2].tolist() == [[0, 3, -1, -1], [1, -1, -1, -1]]
    subsets, counts = picks[2:, 1:].sort().values.unique(dim=0, return_counts=True)
    assert len(subsets) == 10
    assert (subsets.diff() > 0).all()
    assert scipy.stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("fanout", [1, 2, 3, 6, 10, 18])
def test_drawing_all_turns_at_once_is_floyds_algorithm(fanout):
    degrees, turns = torch.arange(3000) % (2 * fanout + 2), torch.arange(fanout)[:, None]
    found = plain_sampling._distinct(degrees, turns, torch.Generator().manual_seed(0))
    highest = (degrees - fanout).clamp(min=0) + turns
    wanted = torch.randint(2**62, highest.shape, generator=torch.Generator().manual_seed(0))
    wanted %= highest + 1
    for turn in range(fanout):
        wanted[turn] = highest[turn].where((wanted[:turn] == wanted[turn]).any(0), wanted[turn])
    assert torch.equal(found, wanted)


def test_chances_follow_their_formula(gpu):
    matrix, *_ = given = arrays()
    data = inputs.checked(*given).to(gpu)
    wanted, pattern = np.zeros(300), matrix.to_scipy().toarray()
    wanted[given[3]] = 10 / 40
    for fanout in FANOUT:
        draws = wanted * np.minimum(1, fanout / pattern.sum(1).clip(1))
        wanted = 1 - (1 - wanted) * (1 - pattern * draws[:, None]).prod(0)
    found = Sampling(data.adjacency, FANOUT, 0).chances(data.train, 10)
    np.testing.assert_allclose(found.cpu(), wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("width", "heads", "apart"), [(16, 1, True), (7, 1, False), (24, 4, False)]
)
def test_gradients_reach_hubs_and_unread_sources_as_in_pytorch(gpu, width, heads, apart):
    torch.manual_seed(0)
    slots = (torch.rand(90, 4) ** 3 * 300).int()
    weights = torch.rand(90, 4, heads) * (torch.rand(90, 4, 1) < 0.9)
    assert slots[weights[..., 0] > 0].bincount().max() > 2 * READERS
    given = [torch.randn(310, 5), torch.randn(width, 5), torch.randn(width)]
    upstream, found = torch.randn(90, width * (1 + apart)), []
    for kind, device in ((Block, "cpu"), (FusedBlock, gpu)):
        x, *layer = leaves = [one.to(device, copy=True).requires_grad_() for one in given]
        block = kind(slots.to(device), weights.to(device))
        out = block.summed(block.joined([x], *layer, True), block.weights, apart)
        out.backward(upstream.to(device))
        found.append([out.detach().cpu(), *(leaf.grad.cpu() for leaf in leaves)])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("model", ["gcn", "sage", "gat"])
def test_the_divided_gradient_is_the_undivided_one(gpu, model):
    whole = gradient_of(trainer_of(model, micrographs=1))
    divided = trainer_of(model, rows=150, micrographs=3)
    torch.testing.assert_close(gradient_of(divided), whole)
    assert whole.abs().max() > 0.01
    assert 0 < divided.passes.facts()["hit_rate"] < 1


@pytest.mark.parametrize(
    ("policy", "on_host"), [("none", True), ("degree", False), ("presample", True)]
)
def test_no_cache_changes_the_gradient(gpu, policy, on_host):
    trainer = trainer_of(rows=260, micrographs=1, policy=policy, on_host=on_host)
    torch.testing.assert_close(gradient_of(trainer), gradient_of(trainer_of(micrographs=1)))
    facts = trainer.passes.facts()
    assert facts["fetched_rows"] > 0
    assert (facts["cached_rows"] > 0) == (facts["hit_rate"] > 0) == (policy != "none")


def test_a_sample_that_outgrows_its_room_is_halved(gpu, monkeypatch):
    whole = trainer_of(micrographs=1)
    monkeypatch.setattr(step, "DEVIATIONS", -1000)
    cramped = trainer_of(micrographs=1)
    torch.testing.assert_close(gradient_of(cramped), gradient_of(whole))
    assert cramped.passes.facts()["halved"] > 0
    nodes = np.arange(20, 0, -1)
    torch.testing.assert_close(cramped.predict(nodes), whole.predict(nodes))


def test_auto_divides_where_it_must_and_leaves_the_model_untouched(gpu):
    with pytest.raises(MemoryError, match="cannot hold"):
        trainer_of(rows=70, micrographs=1)
    trainer = trainer_of(rows=70)
    assert trainer.passes.facts()["chosen_micrographs"] > 1
    assert not trainer.learner.gradient.any()
    for found, wanted in zip(
        *(t.learner.network.parameters() for t in (trainer, trainer_of())), strict=True
    ):
        assert torch.equal(found, wanted)
    trainer.epoch()
    assert torch.equal(trainer.learner.visits, trainer.train.bincount(minlength=300).int())


def test_auto_tries_only_divisions_that_could_win_and_takes_the_fastest(gpu, monkeypatch):
    predicted = {1: (10, 30), 2: (12, 45), 3: (14, 20), 4: (16, 18), 6: (26, 26)}
    measured, tried = {1: 40, 3: 22, 4: 25}, []

    def count_of(divider, step):
        return math.ceil(divider.batch / step.sizes[0])

    def predict(divider, step, hit_rate):
        return [ms / count_of(divider, step) for ms in predicted[count_of(divider, step)]]

    def measure(divider, step, share):
        tried.append(count_of(divider, step))
        return measured[tried[-1]] / tried[-1]

    monkeypatch.setattr(division.Divider, "_predicted", predict)
    monkeypatch.setattr(division.Divider, "_measured", measure)
    assert trainer_of(rows=260).passes.facts()["chosen_micrographs"] == 3
    assert tried == [1, 3, 4]


@needs_gpu
def test_the_budget_holds_and_division_trains_where_one_part_cannot():
    from sparsemark.harness.memory import device_peak

    matrix = generate("communities", {"nodes": 400_000, "edges": 4_000_000})
    task = tasks.generate(matrix, tasks.Sizes(128, 4, 20_000), clustered=True)
    given = (matrix, task["features"], task["labels"], task["train"])
    network, losses = gnn.Network("sage", [128, 256, 256, 4]), []

    def train():
        trainer = gnn.sampled_trainer(network, *given, batch=8000, memory_gib=0.5)
        losses.extend([trainer.epoch(), trainer.epoch(), trainer])

    with pytest.raises(MemoryError, match="cannot hold"):
        trainers.on_micrographs(network, inputs.checked(*given), Regime(8000), (15, 10, 5), 0.5, 1)
    assert 0.3 < device_peak(train) / 2**30 <= 0.5
    assert losses[1] < losses[0]


@pytest.mark.parametrize("device", ["cpu", "gpu"][: 1 + HAS_GPU])
@pytest.mark.parametrize("make", [gnn.full_trainer, gnn.sampled_trainer])
def test_the_library_calls_learn(make, device):
    torch.manual_seed(0)
    matrix, features, labels, train = arrays(train=200)
    network = gnn.Network("sage", [8, 16, 16, 4])
    trainer = make(
        network, matrix.to_scipy(), features, labels, train, device=device, learning_rate=0.03
    )
    other = gnn.full_trainer(network, matrix, features, labels, train, device=device)
    assert len(other.predict(np.arange(300) < 7)) == 7
    losses = [trainer.epoch() for _ in range(40)]
    assert losses[-1] < losses[0] / 2
    assert (trainer.predict(train).argmax(1).cpu().numpy() == labels[train]).mean() > 0.75


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train": [300]}, "ids 0 to 299"),
        ({"labels": np.full(300, -1)}, "no label"),
        ({"labels": np.full(300, 4)}, "has 8 and 5"),
        ({"features": np.ones((299, 8))}, "a row for each"),
        ({"fanout": (3,)}, "each of the network's layers"),
        ({"memory_gib": 0}, "positive"),
    ],
)
def test_bad_input_is_named(change, message):
    given = dict(zip(("matrix", "features", "labels", "train"), arrays(), strict=True))
    with pytest.raises(UserError, match=message):
        gnn.sampled_trainer(
            gnn.Network("gcn", [8, 4, 4]), **given | {"fanout": FANOUT, "device": "cpu"} | change
        )
