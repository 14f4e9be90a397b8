"""Variants and workloads in a user's own files."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from sparsemark import UserError
from sparsemark.cuda.runtime import to_host
from sparsemark.data.sources import parse
from sparsemark.harness import digest
from sparsemark.harness.spec import Inputs
from sparsemark.pipeline import config
from sparsemark.pipeline.own import catalog_of
from sparsemark.pipeline.plan import Plan
from tests.conftest import ROOT, needs_gpu
from tests.project import BRIEF, experiment

VARIANT = """
from sparsemark.extend import *

def plan(graph, **options):
    def run(out):
        out[0] = 0
        return out
    return {}

VARIANT = Variant(plan, "", {})
"""


@pytest.fixture
def starter(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "starter", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def keys():
    digest.forget()
    plan = Plan({"suite": "mine,quick-spmm"})
    return {name: [job.key() for job in jobs.values()] for name, jobs in plan.jobs.items()}


def changed_by(file, text="\n"):
    before = keys()
    with Path(file).open("a") as opened:
        opened.write(text)
    return {name for name, after in keys().items() if after != before[name]}


def test_an_edit_reaches_only_the_experiments_that_use_the_file(starter):
    assert changed_by("my_spmm.py") == changed_by("my_spmm.cu") == {"my-spmm"}
    assert changed_by("my_workload.py") == {"my-wedges"}
    assert changed_by("rival.py") == {"my-rival"}
    assert changed_by("helper.py") == changed_by("helper.cuh") == set()
    changed_by("rival.py", "import helper\n")
    changed_by("my_workload.py", "def later():\n    import helper\n    open('log.txt', 'w')\n")
    assert changed_by("log.txt") == set()
    changed_by("my_spmm.cu", '  #include "helper.cuh"  // Mine.\n')
    assert changed_by("helper.py") == {"my-wedges", "my-rival"}
    assert changed_by("helper.cuh") == {"my-spmm"}


@pytest.mark.parametrize(
    ("naming", "file"),
    [
        ('Path(__file__).with_suffix(".cu")', "my_workload.cu"),
        ('HERE / "kern" / "a.cu"', "kern/a.cu"),
        ('f"{HERE}/kern/{name}_v2.cu"', "kern/a_v2.cu"),
        ("from .kern.more import x", "kern/more.py"),
    ],
)
def test_a_file_is_found_however_its_path_is_put_together(starter, naming, file):
    Path("kern").mkdir()
    Path(file).touch()
    changed_by("my_workload.py", f"def later():\n    {naming}\n")
    assert "my-wedges" in changed_by(file)


def test_mistakes_that_would_spoil_a_time_are_errors_of_their_own_variant(project):
    mistakes = {
        "hidden": ("Kernels(__import__('pathlib').Path('a.c' + 'u')) and run", "go unnoticed"),
        "sorting": ("graph.indices.sort() or run", "changes its inputs"),
        "silent": ("lambda out: None", "returns NoneType"),
    }
    for name, (text, _) in mistakes.items():
        (project.folder / f"{name}.py").write_text(VARIANT.format(text, ""))
    variants = {"triangles": {name: f"{name}.py" for name in mistakes}}
    project.append("config.yaml", yaml.dump({"variants": variants, "timing": BRIEF}))
    (project.folder / "path.txt").write_text("1 2\n2 3\n")
    arguments = ["bench", "triangles", "path.txt", "--variant", f"{','.join(mistakes)},scipy"]
    *lines, last = project.run("sparsemark", *arguments, status=1)[0].splitlines()
    assert all(why in line for line, (_, why) in zip(lines, mistakes.values(), strict=True))
    assert " ok " in last


def test_a_command_keeps_its_arguments_as_they_were_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("config.yaml").write_text("variants: {spmm: {p: {command: [./a, 010, 1.10, yes, {mtx}]}}}")
    assert config.load().variants["spmm"]["p"].command == ["./a", "010", "1.10", "yes", "{mtx}"]


def test_two_copies_of_some_code_never_get_each_others_modules(tmp_path, monkeypatch):
    def catalog(importing, file):
        for name in ("old", "new"):
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / "twin.py").write_text(f"NAME = {name!r}")
            text = (
                f"{importing}\nfrom sparsemark.extend import *\nVARIANT = Variant(None, twin.NAME)"
            )
            (tmp_path / name / file).write_text(text)
        variants = {name: str(tmp_path / name / file) for name in ("old", "new")}
        return catalog_of(config.load({"variants": {"triangles": variants}}))

    monkeypatch.setattr(sys, "path", list(sys.path))
    variants = catalog("from . import twin", "a.py").workload("triangles").variants
    assert [variants[name].summary for name in ("old", "new")] == ["old", "new"]
    with pytest.raises(UserError, match=r"triangles.new: `import twin` would get .*old/twin.py"):
        catalog("import twin", "b.py")


def test_a_project_that_is_moved_keeps_its_jobs(starter, tmp_path_factory):
    before = keys()
    os.chdir(shutil.copytree(".", tmp_path_factory.mktemp("moved") / "there"))
    assert keys() == before


def test_the_starter_kernel_passes_the_check(starter, xp, data):
    workload = catalog_of(config.load()).workload("spmm")
    inputs = Inputs(data.load(parse("web:nodes=40,edges=200")), xp, 0, None)
    defaults = {name: axis.default for name, axis in workload.parameters.items()}
    problem = workload.prepare(inputs, **defaults | {"width": 7})
    run = workload.variants["my-kernel"].plan(problem.pattern, block=128)
    out = run(*problem.operands, problem.out)
    assert problem.judge(out).fault is None
    assert np.abs(to_host(out)).max() > 0.5


@pytest.mark.parametrize(
    ("text", "entry", "message"),
    [
        ("", "other.py", "triangles.mine: other.py: no such file"),
        ("", "mine.cu", "no Python file"),
        ("\nx = y", "mine.py", "mine.py, line 2: NameError: name 'y'"),
        ("def (", "mine.py", "SyntaxError.*line 1"),
        ("import sys; sys.exit()", "mine.py", "line 1: SystemExit"),
        (VARIANT.format("run", ""), "mine.py:FAST", "no Variant called FAST; it has VARIANT"),
        (VARIANT.format("run", "options={'rows': Axis(1)}"), "mine.py", "cannot be called rows"),
        ("", {"command": "./a {mtx}"}, r"mine.command: it must be a list"),
        (VARIANT.format("run", "options={'t': 4}"), "mine.py", r"t must be one_of\(4"),
        (VARIANT.format("run", "options={'t': Axis(0.5)}"), "mine.py", "needs limits"),
        ("", {"command": ["./a {mtx}"]}, "each argument an item"),
        ("", {"command": ["mine.py", "{mtx}"]}, "write ./mine.py"),
        ("", {"command": ["./a"]}, "gets no matrix"),
        ("", {"command": ["./a", "{mxt}"]}, "did you mean 'mtx'"),
        ("", {"command": ["./a", "{mtx}"], "options": {"t": [1]}}, "does not use its option"),
        ("", {"comand": ["./a"]}, "variants.triangles.mine: unknown key 'comand'"),
    ],
)
def test_a_mistake_in_an_entry_is_one_line(tmp_path, monkeypatch, text, entry, message):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(text)
    with pytest.raises(UserError, match=message) as refusal:
        Plan({"variants": {"triangles": {"mine": entry}}})
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"variants": {"spmm": {"cusparse": "my_spmm.py"}}}, "has a variant of that name"),
        ({"workloads": {"spmm": "my_workload.py"}}, "a shipped workload has that name"),
        ({"variants": {"spnm": {"x": "my_spmm.py"}}}, "unknown workload 'spnm'"),
    ],
)
def test_nothing_shipped_can_be_replaced(starter, keys, message):
    with pytest.raises(UserError, match=message):
        Plan(keys)


def test_a_layer_adds_to_the_variants_below_it(starter):
    added = config.load({"variants": {"spmm": {"again": "my_spmm.py"}}})
    assert set(added.variants["spmm"]) == {"my-kernel", "my-numpy", "again"}


def test_an_own_variant_is_checked_timed_and_drawn_and_reruns_alone(project):
    reporting = "Reporting(run, lambda: {'tile': __import__('numpy').int32(3)})"
    (project.folder / "zero.py").write_text(VARIANT.format(reporting, ""))
    (project.folder / "path.txt").write_text("1 2\n2 3\n")
    project.configure(
        datasets={"a": "path.txt", "b": {"source": "mesh:side=3", "known": {"faulty": 49}}},
        variants={"triangles": {"zero": "zero.py"}},
        experiments={
            "mine": experiment("triangles", ["cpu", "zero"], "ab"),
            "other": experiment("faulty", ["right"], "b"),
        },
    )
    assert "wrong: mine, b, zero: it gives 0, but the independent count is 16" in project.snakemake(
        status=1
    )
    rows = project.table("mine").query("variant == 'zero'")
    assert (list(rows.status), rows.tile.iloc[0]) == (["ok", "wrong"], 3)
    assert (project.folder / "results/local/figures/mine-speedup.pdf").exists()
    project.append("zero.py", "# An edit.\n")
    assert project.retimed(status=1) == {"mine/a", "mine/b"}


def test_rows_of_code_that_changed_meanwhile_are_not_kept(project):
    editing = "open(__file__, 'a').write('#') and run"
    (project.folder / "zero.py").write_text(VARIANT.format(editing, ""))
    experiments = {"mine": experiment("triangles", ["zero"], ["mesh:side=1"])}
    project.configure(variants={"triangles": {"zero": "zero.py"}}, experiments=experiments)
    assert "changed after the run began" in project.snakemake(status=1)
    assert not project.job_files()


ON_STREAM = """
from sparsemark.extend import *

def plan(graph, joined):
    import cupy
    stream, work = cupy.cuda.Stream(non_blocking=True), cupy.ones((3000, 3000), "f")

    def run(out):
        main = cupy.cuda.get_current_stream()
        stream.wait_event(main.record())
        with stream:
            out[0] = (work @ work).min() > 0
        if joined:
            main.wait_event(stream.record())
        return out
    return run

VARIANT = Variant(plan, "", gpu=True, options={"joined": one_of(1, 0, sweep=True)})
"""


@needs_gpu
def test_work_that_the_events_would_miss_gets_no_time(project):
    del project.environment["CUDA_VISIBLE_DEVICES"]
    (project.folder / "mine.py").write_text(ON_STREAM)
    (project.folder / "one.txt").write_text("1 2\n2 3\n3 1\n")
    project.append("config.yaml", yaml.dump({"variants": {"triangles": {"mine": "mine.py"}}}))
    arguments = ["bench", "triangles", "one.txt", "--variant", "mine", "--json"]
    joined, apart = map(json.loads, project.run("sparsemark", *arguments, status=1)[0].splitlines())
    assert (joined["status"], apart["run_ms"]) == ("ok", None)
