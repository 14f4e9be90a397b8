import pytest

from sparsemark import UserError
from sparsemark.data import index
from sparsemark.pipeline.plan import Plan

GOOD = {
    "workload": "spmm",
    "datasets": ["rmat13"],
    "variants": ["scipy", "cusparse"],
    "baseline": "scipy",
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mine(**changes):
    return {"suite": "mine", "experiments": {"mine": GOOD | changes}}


def knowing(answers):
    return {"datasets": {"rmat13": {"source": "rmat:scale=13", "known": answers}}}


def cases(plan, name="mine"):
    return [str(case).split() for case in next(iter(plan.jobs[name].values())).cases]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sweet": "x"}, r"unknown key 'sweet'.*valid: suite, results"),
        ({"suite": "smal"}, r"'smal' \(did you mean 'small'\?\); valid: quick"),
        ({"suites": {"s": ["quick-spm"]}}, "suites.s: unknown experiment 'quick-spm'"),
        ({"timing": {"max_s": -1}}, "timing.max_s: .*greater than 0"),
        ({"timing": {"timeout_s": 0.1}}, "timeout_s must exceed"),
        ({"mirror": "nowhere"}, "neither a folder nor"),
        ({"datasets": {"rmat13": {"source": "reddit", "known": {"tri": 1}}}}, "workload 'tri'"),
        (knowing({"ktruss q=5": 1}), "datasets.rmat13: unknown parameter 'q'; valid: k"),
        (knowing({"ktruss k=1": 1}), "k must be an integer from 2"),
        (knowing({"ktruss k=5": 1, "ktruss": 2}), "two known answers are for"),
        (mine(workload="ktruss", variants=["scipy"], parameters={"k": 1}), "k must be .* from 2"),
        (mine(dataset=["x"]), "experiments.mine: unknown key 'dataset'.*'datasets'"),
        (mine(workload="spnm"), "unknown workload 'spnm'.*valid: .*spmm"),
        (mine(variants=["scipi"]), "unknown variant 'scipi'.*valid: scipy, cpu"),
        (mine(variants={"cusparse": {"algo": 1}}), "cusparse option 'algo'.*valid: algorithm"),
        (mine(variants={"cusparse": {"algorithm": "csr9"}}), "algorithm 'csr9'.*valid: default"),
        (mine(parameters={"widht": 8}), "unknown parameter 'widht'.*valid: width"),
        (mine(parameters={"width": [8, 0]}), "width must be an integer from 1"),
        (mine(parameters={"width": []}), "empty list"),
        (mine(parameters={"width": list(range(1, 20_000))}), "the limit is 100000"),
        (mine(datasets=["email-enron"]), "unknown data set 'email-enron'.*'email-Enron'"),
        (mine(datasets=["snap:wiki-vot"]), "SNAP graph 'wiki-vot'.*valid: amazon0601"),
        (mine(datasets=["graphs/g.mtx"]), "graphs/g.mtx: no such file"),
        (mine(datasets=["suitesparse:A/n", "suitesparse:B/n"]), "two data sets are called n"),
        (mine(baseline="cpu"), "unknown baseline 'cpu'; valid: scipy, cusparse"),
        (mine(figures=["bars"]), "kind of figure 'bars'.*valid: speedup"),
        (mine(figures=["sweep"]), "a sweep needs `x`"),
        (mine(figures=[{"kind": "sweep", "x": "k"}]), "unknown axis 'k'.*valid: width"),
        (mine(figures=["speedup", "speedup"]), "two figures are called mine-speedup"),
        ({"experiments": {"quick-spm": {"figures": []}}}, "did you mean 'quick-spmm'"),
        (mine(parameters={"message": "u_mul_x"}), "operands are u, e and v, not u_mul_x"),
        (mine(parameters={"message": "rleu(u)"}), "unknown function 'rleu'"),
        ({"experiments": {"../up": GOOD}}, "should match pattern"),
    ],
)
def test_a_mistake_gets_one_line_with_the_valid_choices(overrides, message):
    with pytest.raises(UserError, match=message) as refusal:
        Plan(overrides)
    assert "\n" not in str(refusal.value)


def test_a_library_is_swept_over_its_algorithms_and_text_becomes_numbers():
    found = cases(Plan(mine(parameters={"width": ["8", 8]})))
    assert [case[0] for case in found] == ["scipy"] + ["cusparse"] * 8
    assert all("width=8" in case for case in found)


def test_layers_amend_or_replace_an_experiment(tmp_path):
    (tmp_path / "config.yaml").write_text(
        "datasets:\nexperiments: {quick-spmm: {variants: scipy, figures: []}}"
    )
    assert [case[0] for case in cases(Plan({}), "quick-spmm")] == ["scipy"] * 3
    replaced = Plan({"experiments": {"quick-spmm": GOOD | {"variants": ["scipy"]}}})
    assert len(cases(replaced, "quick-spmm")) == 1


def test_a_known_answer_holds_only_for_its_parameters():
    experiment = mine(
        workload="ktruss", datasets="rmat13", variants="scipy", parameters={"k": [3, 4, 5]}
    )
    answers = {"ktruss k=3": 30, "ktruss": 50, "ktruss k=9": 90, "trussness": 1}
    (job,) = Plan(experiment | knowing(answers)).jobs["mine"].values()
    assert job.known == {(3,): 30, (5,): 50}


def test_a_repeated_key_is_refused(tmp_path):
    (tmp_path / "config.yaml").write_text("seed: 1\nseed: 2\n")
    with pytest.raises(UserError, match=r"'seed' is given twice.*line 2"):
        Plan({})


def test_every_shipped_suite_resolves():
    plan = Plan({"suite": list(Plan({}).config.suites)})
    assert set(plan.selected) == set(plan.config.experiments)


def test_the_paper_suite_names_matrices_that_exist_and_holds_published_counts(mirror):
    plan = Plan({"suite": "paper,paper-huge"})
    listed = {f"suitesparse:{e.group}/{e.name}" for e in index.read(mirror / index.INDEX.path)}
    assert {job.source.label for job in plan.jobs["paper-spgemm"].values()} <= listed
    assert all(job.known for job in plan.jobs["paper-triangles"].values())
