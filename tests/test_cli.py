import json
import subprocess
import sys

import pytest

from sparsemark import columns
from sparsemark.harness.spec import workload_named, workload_names


@pytest.fixture
def cli(tmp_path):
    def run(*arguments, status=0):
        command = [sys.executable, "-m", "sparsemark", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def test_info_says_what_conversion_did(cli, tmp_path):
    (tmp_path / "g.csv").write_text("from,to\n5,9\n5,9\n")
    facts = json.loads(cli("info", "g.csv", "--json"))
    assert (facts["name"], facts["rows"], facts["cols"], facts["entries"]) == ("g", 2, 2, 1)
    assert "merged 1 repeated edges" in cli("info", "g.csv")


def test_bench_sweeps_settings_and_prints_a_row_a_line(cli):
    out = cli(
        "bench", "spmm", "rmat:scale=6", "width=3,4", "balance=rows", "--variant", "cpu", "--json"
    )
    rows = [json.loads(line) for line in out.splitlines()]
    assert [(r["width"], r["balance"], r["status"]) for r in rows] == [
        (3, "rows", "ok"),
        (4, "rows", "ok"),
    ]
    assert set(rows[0]) >= {*columns.CASE, *columns.OUTCOME}


def test_a_graph_workload_skips_a_rectangular_matrix(cli, tmp_path):
    (tmp_path / "m.mtx").write_text("%%MatrixMarket matrix coordinate pattern general\n1 2 0\n")
    assert "skipped: a graph needs a square" in cli(
        "bench", "triangles", "m.mtx", "--variant", "cpu"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["info", "missing.mtx"], "missing.mtx: no such file"),
        (["bench", "spmm", "rmat13", "widht=3"], "did you mean 'width'"),
        (["bench", "spmm", "rmat13", "--variant", "fast"], "unknown variant 'fast'"),
    ],
)
def test_a_mistake_is_one_line(cli, arguments, message):
    (line,) = cli(*arguments, status=1).splitlines()
    assert message in line


def test_init_never_overwrites(cli, tmp_path):
    cli("init")
    assert "my-spmm" in cli("list")
    (tmp_path / "config.yaml").write_text("seed: 7\n")
    assert "exists already" in cli("init", status=1)
    assert (tmp_path / "config.yaml").read_text() == "seed: 7\n"


def test_the_cli_and_the_dag_start_without_the_heavy_libraries():
    program = (
        "import sys, sparsemark.cli, sparsemark.pipeline.plan as p; p.Plan({}); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"cupy", "torch", "numba", "matplotlib", "pandas"} & set(loaded)


@pytest.mark.parametrize("name", workload_names())
def test_parameters_and_options_leave_the_fixed_columns_alone(name):
    workload = workload_named(name)
    options = {option for variant in workload.variants.values() for option in variant.options}
    assert not options & set(workload.parameters)
    parameters = set(workload.parameters) - {"seed"}  # It stands in for the config's.
    assert not {*options, *parameters} & {*columns.CASE, *columns.OUTCOME}
