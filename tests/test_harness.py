import itertools
import json
import statistics
import threading
import time

import psutil
import pytest

from sparsemark.cuda import driver
from sparsemark.harness import gpu_lock, sampling
from sparsemark.harness.sampling import Timing, sample
from tests.conftest import needs_gpu
from tests.project import Project


def bench(project, variants, timeout_s=6, status=1):
    project.append(
        "config.yaml", f"timing: {{warmup_s: 0.01, max_s: 0.1, timeout_s: {timeout_s}}}\n"
    )
    arguments = ["bench", "faulty", "mesh:side=3", "--json", "--variant", ",".join(variants)]
    out, _ = project.run("sparsemark", *arguments, status=status)
    return {row["variant"]: row for row in map(json.loads, out.splitlines())}


def test_each_failure_costs_one_row(tmp_path):
    expected = {
        "right": ("ok", None),
        "lazy": ("wrong", "not the entries"),
        "wrong": ("wrong", "not the entries"),
        "caching": ("wrong", "in its last timed run"),
        "hang": ("timeout", "still making its first run after 6 s"),
        "crash": ("error", "Segmentation fault"),
        "raises": ("error", "ZeroDivisionError"),
        "oom": ("oom", "Unable to allocate"),
        "killed": ("oom", "killed while"),
        "optional": ("skipped", "an_optional_package is not installed"),
        "chatty": ("ok", None),
        "hungry": ("ok", None),
        "slow": ("ok", None),
    }
    rows = bench(Project(tmp_path), expected)
    for variant, (status, detail) in expected.items():
        row = rows[variant]
        assert row["status"] == status, row
        assert detail in row["detail"] if detail else row["detail"] is None
        assert (row["run_ms"] is not None) == (status == "ok")
    assert not psutil.pid_exists(int((tmp_path / "hanging.pid").read_text()))
    assert (rows["right"]["answer"], rows["wrong"]["answer"]) == ("49", "50")
    assert rows["slow"]["run_ms"] == statistics.median(rows["slow"]["samples_ms"]) >= 20
    assert rows["right"]["peak_bytes"] < 8 << 20 <= rows["hungry"]["peak_bytes"]


@needs_gpu
def test_a_cuda_fault_costs_one_row_and_launch_latency_stays_out(tmp_path):
    rows = bench(Project(tmp_path), ["gpu-fault", "gpu-oom", "gpu-slow-host"], timeout_s=60)
    assert [row["status"] for row in rows.values()] == ["error", "oom", "ok"]
    assert "illegal" in rows["gpu-fault"]["detail"].lower()
    row = rows["gpu-slow-host"]
    assert (row["timing"], row["run_ms"] < 2) == ("CUDA events", True)
    assert row["driver"] and row["sm_clock_mhz"] and "cupy" in row["libraries"]


def test_a_worker_dies_with_its_job(tmp_path):
    job = Project(tmp_path).start(
        "sparsemark", "bench", "faulty", "mesh:side=3", "--variant", "hang"
    )
    pid_file = tmp_path / "hanging.pid"
    while job.poll() is None and not (pid_file.exists() and pid_file.read_text()):
        time.sleep(0.05)
    job.kill()
    job.communicate(timeout=30)  # The worker holds the pipe for as long as it lives.
    assert pid_file.exists()


@pytest.fixture
def timed(monkeypatch):
    """Samples a call whose durations in seconds are given, by a clock that only it advances."""
    now, calls = [0.0], []
    monkeypatch.setattr(sampling.time, "perf_counter", lambda: now[0])

    def run(durations):
        durations = iter(durations)

        def once():
            calls.append(next(durations))
            now[0] += calls[-1]
            return calls[-1]

        return sample(once, Timing(warmup_s=0.1, max_s=2)), calls

    return run


def test_warm_up_is_discarded_and_a_steady_call_ends_early(timed):
    samples, _ = timed(itertools.chain([0.06, 0.06], itertools.repeat(0.001)))
    assert samples == [0.001] * 10


def test_a_noisy_call_is_sampled_up_to_the_cap(timed):
    samples, _ = timed(itertools.cycle([0.01, 0.02, 0.03, 0.04]))
    assert 2 <= sum(samples) < 2.05
    assert not sampling.is_stable(samples, 0.01)


def test_a_run_of_seconds_is_not_repeated(timed):
    assert timed(itertools.repeat(5)) == ([5], [5])


def test_jobs_share_out_the_gpus_and_then_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(driver, "visible_gpus", lambda: ("a", "b"))
    monkeypatch.setattr(gpu_lock, "LOCKS", tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,2")
    got = []

    def third_job():
        with gpu_lock.locked_gpus(1) as (index,):
            got.append(index)

    third = threading.Thread(target=third_job)
    with gpu_lock.locked_gpus(1) as (first,):
        with gpu_lock.locked_gpus(1) as (second,):
            third.start()
            third.join(0.3)
            assert not got
        third.join()
    assert [gpu_lock.visible_name(index) for index in (first, second, *got)] == ["5", "2", "2"]
