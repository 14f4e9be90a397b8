"""The workloads `gnn_full` and `gnn_sampled`: their data, their check and their rows."""

import zipfile
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse

from sparsemark import UserError
from sparsemark.data import tasks
from sparsemark.data.csr import row_of_entries
from sparsemark.data.generators import generate
from sparsemark.data.sources import parse
from sparsemark.harness.cases import expand
from sparsemark.harness.job import Job, run_job
from sparsemark.harness.sampling import Timing
from sparsemark.harness.spec import Inputs, workload_named
from tests.conftest import HAS_GPU, needs_gpu

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")
DIRECTED = "web:nodes=200,edges=1500"
SMALL = {"hidden": 16, "layers": 2, "epochs": 2}
SAMPLED = {**SMALL, "fanout": "3,3", "batch": 8}


def rows_of(data, name, text, parameters, variants):
    source, workload = parse(text), workload_named(name)
    cases = expand(workload, parameters, variants)
    rows = run_job(Job("e", name, source, cases, Timing(0, 0.01), 0), data.load(source))
    return [row for row in rows if not workload.variants[row["variant"]].lack()]


def problem_of(data, name, xp=np, **parameters):
    workload = workload_named(name)
    (case,) = expand(workload, (SAMPLED if "sampled" in name else SMALL) | parameters, {"cpu": {}})
    inputs = Inputs(data.load(parse(DIRECTED)), xp, 0, None, {"features": 8, "classes": 4})
    return workload, workload.prepare(inputs, **case.parameters)


def test_generated_labels_follow_the_edges_and_a_clustered_training_set_keeps_to_itself():
    matrix = generate("communities", {"nodes": 20_000, "edges": 200_000})
    rows, shares = row_of_entries(matrix), []
    for clustered in (False, True):
        task = tasks.generate(matrix, tasks.Sizes(4, 10, 2000), clustered)
        split = np.concatenate([task[name] for name in ("train", "valid", "test")])
        assert len(set(split)) == len(split) == 20_000
        trained = np.isin(np.arange(20_000), task["train"])
        shares.append(trained[matrix.indices[trained[rows]]].mean())
    assert set(np.bincount(task["labels"])) == {2000}
    assert (task["labels"][rows] == task["labels"][matrix.indices]).mean() > 0.3
    assert shares[0] < 0.15 < 0.5 < shares[1]


@needs_gpu
def test_both_devices_generate_the_same_task(xp):
    matrix, sizes = generate("rmat", {"scale": 12}), tasks.Sizes()
    here, there = (tasks.generate(matrix, sizes, True, module) for module in (np, xp))
    for name, array in here.items():
        np.testing.assert_array_equal(there[name].get(), array)


@pytest.mark.parametrize("model", ["gcn", "sage", "gat"])
@pytest.mark.parametrize("name", ["gnn_full", "gnn_sampled"])
def test_our_kernels_pass_the_check(data, gpu, xp, monkeypatch, name, model):
    monkeypatch.setattr("sparsemark.cuda.driver.visible_gpus", lambda: ["one"])
    workload, problem = problem_of(data, name, xp, model=model)
    assert problem.judge(workload.variants["auto"].plan(problem.pattern)(None)).fault is None


def doubled(found):
    name = next(iter(found.gradients))
    return replace(found, gradients=found.gradients | {name: 1.01 * found.gradients[name]})


def redrawn(found, column, value):
    (((first, second),),) = found.samples
    row = int((second[:, 3] >= 0).nonzero()[0])
    second[row, column] = value(second[row])
    return replace(found, samples=[[[first, second]]])


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda found: replace(found, visits=found.visits.roll(1)), "was trained on"),
        (lambda found: replace(found, stepped=False), "did not change"),
        (lambda found: replace(found, loss=found.loss * 1.001), "its loss"),
        (doubled, "the gradient of"),
        (lambda found: redrawn(found, 1, lambda row: row[2]), "in hop 2"),
        (lambda found: redrawn(found, 1, lambda row: row[0]), "in hop 2"),
        (lambda found: redrawn(found, 3, lambda row: -1), "in hop 2"),
    ],
)
def test_the_check_finds(data, damage, fault):
    workload, problem = problem_of(data, "gnn_sampled")
    found = workload.variants["cpu"].plan(problem.pattern)(None)("evidence")
    assert problem.judge(lambda _: found).fault is None
    assert fault in problem.judge(lambda _: damage(found)).fault


def test_the_check_finds_a_sampler_that_takes_the_first_neighbours(data, monkeypatch):
    workload, problem = problem_of(data, "gnn_sampled", batch=20, fanout="6,1")
    monkeypatch.setattr(torch, "randint", lambda _, shape, **how: torch.zeros(shape, dtype=int))
    trainee = workload.variants["cpu"].plan(problem.pattern)(None)
    assert "favour one end" in problem.judge(trainee).fault


def test_every_full_variant_is_right_and_learns_alike(data):
    variants = {name: {} for name in workload_named("gnn_full").variants}
    variants["pyg"] = {"form": ["csr", "edges"]}
    rows = rows_of(data, "gnn_full", DIRECTED, SMALL | {"model": ["gcn", "sage", "gat"]}, variants)
    assert [row["detail"] for row in rows if row["status"] != "ok"] == []
    for model in ("gcn", "sage", "gat"):
        losses = [row["last_loss"] for row in rows if row["model"] == model]
        assert len(losses) >= 2
        np.testing.assert_allclose(losses, losses[0], rtol=1e-3)
    assert min(row["peak_bytes"] for row in rows) > 200 * 16 * 4
    assert all(row["phase_backward_ms"] > 0 and len(row["valid_curve"]) == 2 for row in rows)


@needs_gpu
def test_every_sampled_variant_is_right(data):
    variants = {name: {} for name in workload_named("gnn_sampled").variants}
    rows = rows_of(data, "gnn_sampled", DIRECTED, SAMPLED | {"model": ["gcn", "gat"]}, variants)
    assert [row["detail"] for row in rows if row["status"] != "ok"] == []


def test_two_ranks_share_batches_of_which_the_last_has_one_node(data):
    everything = {"fanout": "128,128", "batch": 19, "gpus": [1, 2], "model": "sage"}
    one, two = rows_of(data, "gnn_sampled", DIRECTED, SMALL | everything, {"cpu": {}})
    assert (one["status"], two["status"]) == ("ok", "ok"), two["detail"]
    assert "20 training nodes" in two["task"]
    assert two["last_loss"] == pytest.approx(one["last_loss"], rel=1e-4)
    assert two["phase_exchange_ms"] > 0


def test_gcn_reaches_its_usual_accuracy_on_cora(data, mirror):
    cora = str(mirror / "ogb/data/nodeproppred/cora.zip")
    usual = {"layers": 2, "hidden": 64, "weight_decay": 5e-4, "seed": [0, 1, 2]}
    rows = rows_of(data, "gnn_full", cora, usual, {"auto" if HAS_GPU else "cpu": {}})
    assert np.mean([row["test_metric"] for row in rows]) > 0.79


@needs_gpu
@pytest.mark.parametrize("name", ["gnn_full", "gnn_sampled"])
def test_all_variants_learn_cora_alike(data, mirror, name):
    variants = {variant: {} for variant in workload_named(name).variants}
    usual = {"layers": 2, "hidden": 64, "weight_decay": 5e-4, "seed": [0, 1, 2], "epochs": 30}
    if name == "gnn_full":
        variants["pyg"] = {"form": "csr"}
    else:
        usual |= {"fanout": "10,10", "batch": 64, "learning_rate": 0.01}
    rows = rows_of(data, name, str(mirror / "ogb/data/nodeproppred/cora.zip"), usual, variants)
    means = [np.mean([r["test_metric"] for r in rows if r["variant"] == v]) for v in variants]
    assert 0.77 < min(means) <= max(means) < min(means) + 0.02


def test_rows_of_labels_are_judged_by_their_roc_auc(data, tmp_path):
    features = np.random.default_rng(0).normal(size=(90, 3))
    tables = {
        "raw/num-node-list": [90],
        "raw/num-edge-list": [45],
        "raw/edge": np.arange(90).reshape(45, 2),
        "raw/node-feat": features,
        "raw/node-label": features > 0,
        **{f"split/s/{name}": range(n, 90, 3) for n, name in enumerate(("train", "valid", "test"))},
    }
    with zipfile.ZipFile(tmp_path / "tags.zip", "w") as archive:
        for name, table in tables.items():
            with archive.open(f"{name}.csv", "w") as file:
                np.savetxt(file, table, "%g", ",")
    settings = {"model": "sage", "layers": 1, "learning_rate": 0.1}
    (row,) = rows_of(data, "gnn_full", str(tmp_path / "tags.zip"), settings, {"cpu": {}})
    assert (row["metric"], row["test_metric"] > 0.9) == ("ROC-AUC", True)


def test_a_graph_without_features_must_ask_for_them(data, tmp_path):
    workload, source = workload_named("gnn_full"), parse("snap:ca-GrQc")

    def job(source, **parameters):
        return Job("e", "gnn_full", source, expand(workload, parameters, {"cpu": {}}), Timing(), 0)

    with pytest.raises(UserError, match=r"ca-GrQc has no features.*features=generated"):
        job(source).from_source()
    assert job(source, features="generated").from_source() == [{}]
    assert (
        job(replace(source, generate={"train": 5})).key() != job(replace(source, generate={})).key()
    )
    scipy.sparse.save_npz(tmp_path / "bare.npz", scipy.sparse.eye_array(5).tocsr())
    (row,) = rows_of(data, "gnn_full", str(tmp_path / "bare.npz"), {}, {"cpu": {}})
    assert row["status"] == "error"
    assert row["detail"].startswith("the data set has no features, labels")


def test_a_fanout_goes_with_its_number_of_layers():
    workload = workload_named("gnn_sampled")
    cases = expand(workload, {"fanout": ["5,5", "4,3,2"], "layers": [2, 3]}, {"cpu": {}})
    assert [(c.parameters["layers"], c.parameters["fanout"]) for c in cases] == [
        (2, "5,5"),
        (3, "4,3,2"),
    ]
    with pytest.raises(UserError, match="a number for each of layers=3"):
        expand(workload, {"fanout": [15, 10, 5]}, {"cpu": {}})
