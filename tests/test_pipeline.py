"""The real workflow, on tiny configs."""

import shutil

import pandas as pd
import pytest

from tests.conftest import ROOT
from tests.project import Checkout, experiment


@pytest.fixture
def checkout(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.environment["CUDA_VISIBLE_DEVICES"] = ""
    return checkout


DATASETS = {"a": "rmat:scale=5", "b": "edges.txt"}


def test_the_default_suite_runs_without_gpu_or_network(project):
    project.configure()
    output = project.snakemake()
    results = project.folder / "results/local"
    rows = pd.read_parquet(results / "timings.parquet")
    assert set(rows.status) == {"ok", "skipped"}
    assert set(rows.detail[rows.status == "skipped"]) == {"no NVIDIA GPU is visible"}
    ran = rows[rows.status == "ok"]
    assert set(ran.workload) == {
        path.stem for path in (ROOT / "sparsemark/workloads").glob("[a-z]*.py")
    }
    assert "none" not in set(ran.check)
    assert ran.cpu_threads.max() <= 8
    kinds = {path.stem.rpartition("-")[2] for path in (results / "figures").glob("*.pdf")}
    assert kinds >= {"speedup", "sweep", "heatmap", "breakdown"}
    for text in ("95% interval", "Figures: results/local/figures", "suite=small"):
        assert text in output
    project.snakemake("--report", "report.html")
    assert "quick-spmm-speedup.png" in (project.folder / "report.html").read_text()


def test_only_what_changed_is_timed_again(checkout):
    (checkout.folder / "edges.txt").write_text("1 2\n2 3\n3 1\n")
    experiments = {
        "t": experiment("triangles", ["cpu", "auto"]),
        "f": experiment("faulty", ["right", "slow"]),
    }

    def retimed(**keys):
        checkout.configure(suite=["t", "f"], datasets=DATASETS, experiments=experiments, **keys)
        return checkout.retimed()

    assert retimed() == {"t/a", "f/a"}
    shutil.rmtree(checkout.folder / "data")
    checkout.append("sparsemark/report/bars.py", "# An edit.\n")
    (checkout.folder / "scripts/measure.py").touch()
    experiments["f"] |= {"figures": ["breakdown"], "baseline": "slow"}
    experiments["t"]["datasets"].append("b")
    assert retimed(mirror=str(checkout.folder)) == {"t/b"}
    assert (checkout.folder / "results/local/figures/f-breakdown.pdf").exists()
    assert not (checkout.folder / "results/local/figures/f-speedup.pdf").exists()
    assert checkout.table("t").answer[2] == "1"

    checkout.append("edges.txt", "4 1\n4 2\n")
    assert retimed() == {"t/b"}
    assert checkout.table("t").answer[2] == "2"

    checkout.append("kernels/triangles/wedges.cuh", "// An edit.\n")
    assert retimed() == {"t/a", "t/b"}

    experiments["t"]["datasets"].remove("a")
    assert retimed() == set()
    assert set(checkout.table("t").dataset) == {"b"}


def test_errors_fail_the_run_at_its_end_and_are_redone(checkout):
    experiments = {
        "flaky": experiment("faulty", ["right", "flaky"]),
        "optional": experiment("faulty", ["right", "optional"]),
        "oom": experiment("faulty", ["right", "oom"]),
    }
    checkout.configure(suite=list(experiments), datasets=DATASETS, experiments=experiments)
    assert "error: flaky, a, flaky: ZeroDivisionError" in checkout.snakemake(status=1)
    assert (checkout.folder / "results/local/figures/flaky-speedup.pdf").exists()
    assert checkout.retimed(status=1) == {"flaky/a"}

    (checkout.folder / "mended").touch()
    (checkout.folder / "an_optional_package.py").touch()
    assert checkout.retimed() == {"flaky/a", "optional/a"}
    assert set(checkout.table("flaky").status) == set(checkout.table("optional").status) == {"ok"}
    assert checkout.retimed() == set()


def test_a_wrong_row_fails_every_run(checkout):
    checkout.configure(
        suite="w", datasets=DATASETS, experiments={"w": experiment("faulty", ["right", "wrong"])}
    )
    for _ in range(2):
        assert "wrong: w, a, wrong: not the entries" in checkout.snakemake(status=1)


def test_bad_input_gives_a_message_and_no_traceback(checkout):
    checkout.configure(suite="t", experiments={"t": experiment("triangles", ["cpuu"])})
    output = checkout.snakemake(status=2)
    assert "unknown variant 'cpuu'" in output
    assert len(output.splitlines()) <= 2

    name = "it's $(touch x) {a}.txt"
    (checkout.folder / name).write_text("1 2\n3\n")
    checkout.configure(suite="t", experiments={"t": experiment("triangles", ["cpu"], [name])})
    output = checkout.snakemake(status=1)
    assert f"{name}: line 2" in output
    assert "Traceback" not in output
    (checkout.folder / name).write_text("1 2\n")
    checkout.snakemake()
    assert list(checkout.table("t").dataset) == [name.removesuffix(".txt")]
    assert not (checkout.folder / "x").exists()


def test_the_reference_run_is_redrawn_from_its_tables_alone(checkout):
    reference = checkout.folder / "results/h100"
    (reference / "tables").mkdir(parents=True)
    for name in ("yardstick-triangles", "gsparse-tuning", "divide-budget", "truss-explorer"):
        shutil.copy(ROOT / f"results/h100/tables/{name}.parquet", reference / "tables")
    before = {path: path.read_bytes() for path in (reference / "tables").iterdir()}
    checkout.configure(results="results/h100")
    checkout.snakemake("figures")
    assert {path: path.read_bytes() for path in (reference / "tables").iterdir()} == before
    assert not (checkout.folder / "data").exists()
    assert not (reference / "work/jobs").exists()
    assert all(list(reference.glob(f"figures/{path.stem}-*.pdf")) for path in before)
    checkout.configure(
        results="results/h100",
        suite="yardstick-triangles",
        experiments={"yardstick-triangles": {"datasets": ["rmat13"]}},
    )
    assert "which cannot run here" in checkout.snakemake(status=1)
    assert {path: path.read_bytes() for path in (reference / "tables").iterdir()} == before
