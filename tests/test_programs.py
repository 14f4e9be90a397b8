"""A rival's program as a variant."""

import json
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from sparsemark.data.sources import parse
from sparsemark.harness.cases import expand
from sparsemark.harness.catalog import Catalog
from sparsemark.harness.job import Job, run_job
from sparsemark.harness.programs import Program
from sparsemark.harness.sampling import Timing
from tests.conftest import HAS_GPU, ROOT, needs_gpu
from tests.project import experiment, wait_for, wait_until_ended

RIVAL = (sys.executable, str(ROOT / "tests/rival.py"))


@pytest.fixture
def measure(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(workload, commands, source="rmat:scale=5", timeout_s=60, options=None, **parameters):
        programs = {
            name: Program(command, HAS_GPU, options or {}) for name, command in commands.items()
        }
        catalog = Catalog({}, {workload: programs})
        cases = expand(catalog.workload(workload), parameters, {name: {} for name in commands})
        job = Job("e", workload, parse(source), cases, Timing(0, 0.2, 0.01, timeout_s), 0, catalog)
        return list(run_job(job, data.load(job.source)))

    return run


def saying(reply):
    return (
        "sh",
        "-c",
        'printf "%s\\n" "$0"',
        reply if isinstance(reply, str) else json.dumps(reply),
    )


def test_a_program_gets_the_users_python_path_and_not_ours(measure, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", "/theirs")
    measure("triangles", {"p": ("sh", "-c", 'printf %s "$PYTHONPATH" > seen')})
    assert (tmp_path / "seen").read_text() == "/theirs"


def test_each_form_of_a_directed_graph_is_its_simple_graph(measure, data):
    source = "web:nodes=30,edges=200"
    forms = ("csr", "mtx", "edges", "arcs")
    rows = measure("triangles", {f: (*RIVAL, "triangles", f, f"{{{f}}}") for f in forms}, source)
    a = data.load(parse(source)).matrix.to_scipy().toarray()
    a = ((a + a.T > 0) & ~np.eye(30, dtype=bool)).astype(int)
    outcomes = {(r["status"], r["answer"], r["run_ms"], r["plan_ms"], r["timing"]) for r in rows}
    assert outcomes == {("ok", str(np.trace(a @ a @ a) // 6), 0.002, None, "self-reported")}


@pytest.mark.parametrize(
    ("workload", "parameters", "check"),
    [
        ("kclique", {"k": 3}, "independent count"),
        ("ktruss", {"k": 3}, "answer only"),
        ("spgemm", {}, "answer only"),
    ],
)
def test_a_count_is_held_against_the_reference(measure, workload, parameters, check):
    commands = {
        "right": (*RIVAL, workload, "mtx", "{mtx}"),
        "wrong": saying({"answer": 1, "run_ms": 1e-3}),
    }
    right, wrong = measure(workload, commands, **parameters)
    assert (right["status"], right["check"], wrong["status"]) == ("ok", check, "wrong")
    assert right["answer"] in wrong["detail"]


def test_a_whole_result_is_checked(measure):
    commands = {
        "right": (*RIVAL, "spmm", "mtx", "{mtx}", "{operands}", "{out}"),
        "lazy": (*saying({"run_ms": 1e-3}), "{out}"),
        "without-values": (*RIVAL, "spmm", "arcs", "{arcs}", "{operands}", "{out}"),
        "silent": saying({"run_ms": 1e-3, "answer": 0}),
    }
    rows = measure("spmm", commands, "mesh:side=4", width=5)
    assert [row["status"] for row in rows] == ["ok", "wrong", "wrong", "error"]
    assert "must write its result" in rows[-1]["detail"]


@needs_gpu
def test_a_gpu_program_gets_half_precision(measure):
    command = (*RIVAL, "spmm", "mtx", "{mtx}", "{operands}", "{out}")
    (row,) = measure("spmm", {"right": command}, width=8, precision="fp16")
    assert (row["status"], row["check"]) == ("ok", "fp64 reference")


def test_arguments_stay_text_and_a_single_time_is_sampled(measure):
    log = 'printf "%s|" "$@" > given; echo \'{"answer": 16, "run_ms": 0.01, "plan_ms": 0}\''
    odd = "$(touch x) {} ${HOME} *"
    command = ("sh", "-c", log, "", odd, "-k{k}", "{memory_gib}", "{rows}x{entries}", "{t}")
    rows = measure("kclique", {"p": command}, "mesh:side=3", options={"t": (1, 2)}, k=3)
    assert Path("given").read_text() == f"{odd}|-k3|none|9x40|2|"
    assert [(row["t"], row["status"], row["plan_ms"]) for row in rows] == [
        (1, "ok", 0),
        (2, "ok", 0),
    ]
    assert set(rows[0]["samples_ms"]) == {0.01}


def test_each_failure_of_a_program_costs_one_row(measure):
    first_only = (
        'test -e ran && n=0 || n=16; touch ran; echo "{\\"answer\\": $n, \\"run_ms\\": 1e-3}"'
    )
    expected = {
        ("./absent",): ("skipped", "./absent is not a program"),
        saying({"skipped": "too small"}): ("skipped", "too small"),
        ("sh", "-c", "echo no file >&2; exit 3"): ("error", "exit status 3: no file"),
        ("sh", "-c", "echo CUDA out of memory >&2; exit 1"): ("oom", "out of memory"),
        saying("16 triangles"): ("error", "begins a valid JSON object"),
        saying('{"answer": 16, "run_ms": NaN}'): ("error", "numbers above 0"),
        saying({"answer": 16, "samples_ms": [50] * 9000}): ("error", "more time than"),
        saying({"answer": 16.5, "run_ms": 1e-3}): ("error", "no integer"),
        saying({"run_ms": 1e-3}): ("error", "no `answer`"),
        ("sh", "-c", first_only): ("wrong", "is 16"),
    }
    rows = measure("triangles", dict(zip("abcdefghij", expected, strict=True)), "mesh:side=3")
    for row, (status, detail) in zip(rows, expected.values(), strict=True):
        assert (row["status"], detail in row["detail"]) == (status, True), row


def test_a_hanging_program_is_ended_with_its_children_and_files(project):
    script = 'sleep 600 & echo $! "$0" > hanging.part; mv hanging.part hanging; wait'
    variants = {"triangles": {"hang": {"command": ["sh", "-c", script, "{mtx}"]}}}
    project.append("config.yaml", f"variants: {json.dumps(variants)}\n")
    job = project.start("sparsemark", "bench", "triangles", "mesh:side=3", "--variant", "hang")
    wait_for((project.folder / "hanging").exists, job)
    pid, matrix = (project.folder / "hanging").read_text().split()
    assert Path(matrix).exists()
    sleeping = psutil.Process(int(pid))
    job.kill()
    job.communicate(timeout=60)
    wait_until_ended([sleeping])
    assert not Path(matrix).exists()


def test_its_time_is_labelled_wherever_it_shows(project):
    (project.folder / "config.yaml").write_text(
        f"variants: {{triangles: {{theirs: {{command: [{', '.join(RIVAL)}, t, mtx, {{mtx}}]}}}}}}"
    )
    figures = ["speedup", {"kind": "speedup", "with_plan": True}, "breakdown"]
    rivalry = experiment("triangles", ["theirs", "cpu"], ["mesh:side=4"], figures=figures)
    project.configure(experiments={"e": rivalry})
    outputs = [project.snakemake()]
    for name in ("index.html", "latex/macros.tex"):
        outputs.append((project.folder / "results/local" / name).read_text())
    assert all("theirs (self-reported)" in output for output in outputs)
