"""Runs that are interrupted, meet each other, or fill the disk."""

import json
import logging
import os
import signal
import time

import psutil
import pytest

from sparsemark import UserError, progress
from sparsemark.data.sources import parse
from sparsemark.pipeline.attempts import Attempts
from tests.project import experiment, wait_for, wait_until_ended


def interrupt(project, when, how):
    """Starts the run, and returns its output once no process of it is left."""
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    run = project.start(*project.pipeline("all", "-c1"), start_new_session=True, preexec_fn=restore)
    try:
        wait_for(when, run)
        processes = psutil.Process(run.pid).children(recursive=True)
        assert processes
        how(run)
        output = "".join(run.communicate(timeout=120))
    finally:
        run.kill()
    wait_until_ended(processes)
    assert run.returncode
    return output


def test_the_same_command_goes_on_after_a_kill_at_any_stage(project):
    folder, results = project.folder, project.folder / "results/local"
    (folder / "blocked").touch()
    datasets = {"a": "mesh:side=3", "b": "rmat:scale=16"}
    experiments = {
        "e": experiment("faulty", ["right", "blocked"], "b"),
        "f": experiment("faulty", ["right"]),
    }
    project.configure(datasets=datasets, experiments=experiments)

    interrupt(project, lambda: list(folder.glob("data/csr/rmat*.part")), lambda run: run.kill())

    def second_run_then_ctrl_c(run):
        assert "another run is writing to results/local" in project.snakemake(status=2)
        os.killpg(run.pid, signal.SIGINT)

    assert "Traceback" not in interrupt(
        project, (folder / "waiting").exists, second_run_then_ctrl_c
    )
    (folder / "waiting").unlink()
    interrupt(project, (folder / "waiting").exists, lambda run: run.kill())

    (folder / "blocked").unlink()
    drawing = (results / "logs/plot.log").exists
    interrupt(project, drawing, lambda run: os.killpg(run.pid, signal.SIGKILL))
    (results / "tables/.left.parquet.part").touch()
    assert project.retimed() == set()
    assert list(project.table("e").status) == ["ok"] * 2
    assert (results / "index.html").exists()
    assert not list(folder.rglob("*.part"))


def test_a_conversion_that_is_redone_stops_nothing_and_times_nothing_again(project):
    experiments = {"e": experiment("faulty", ["right"], ["mesh:side=3"])}
    project.configure(experiments=experiments)
    project.snakemake()
    project.configure(experiments=experiments | {"f": experiments["e"]})
    assert project.retimed("all", "--forcerun", "convert") == {"f/mesh"}


def test_two_runs_share_a_data_folder(project):
    project.configure(experiments={"e": experiment("faulty", ["right"], ["rmat:scale=15"])})
    runs = [project.start(*project.pipeline(), "--config", f"results={name}") for name in "ab"]
    outputs = ["".join(run.communicate()) for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert "".join(outputs).count("generating rmat") == 1
    assert "are the same" in project.run("sparsemark", "compare", "a", "b", "--margin=1000")[0]


def test_a_file_that_a_crash_left_empty_is_made_again(tmp_path):
    (tmp_path / "job.1.json").write_text(json.dumps({}))
    (tmp_path / "cut.1.json").touch()
    stems = [Attempts(tmp_path).stem(name, lambda *_: False) for name in ("job", "cut", "new")]
    assert stems == ["job.1", "cut.2", "new.1"]


def test_a_full_disk_is_named_and_leaves_nothing_behind(data, monkeypatch):
    def fill(*_):
        with open("/dev/full", "wb", 0) as file:  # noqa: PTH123
            file.write(b"x")

    with monkeypatch.context() as patch, pytest.raises(UserError, match=r"disk of .*data is full"):
        patch.setattr("numpy.save", fill)
        data.load(parse("mesh:side=3"))
    assert not list(data.path.rglob("*.part"))
    assert data.load(parse("mesh:side=3")).matrix.entries == 49


def test_long_work_says_what_it_is_doing(monkeypatch, caplog):
    monkeypatch.setattr(progress, "EVERY_S", 0.01)
    logging.getLogger("sparsemark").propagate = True
    with caplog.at_level(logging.INFO), progress.heartbeat(lambda: "checking"):
        while not caplog.messages:
            time.sleep(0.01)
    assert caplog.messages[0].startswith("checking (")
