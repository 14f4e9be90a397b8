"""The pipeline through a real SLURM, whose network has nothing but loopback."""

import os
import subprocess

import pytest

from tests.conftest import ROOT
from tests.project import experiment
from tests.test_choosing import write_matrix

pytestmark = pytest.mark.skipif("TEST_CLUSTER" not in os.environ, reason="needs with-slurm.sh")

QUICKLY = ["--seconds-between-status-checks", "1", "--latency-wait", "5"]
SLURM = ["--profile", ROOT / "profiles/slurm", *QUICKLY, "--slurm-status-command", "squeue"]
SLURM += ["--slurm-init-seconds-before-status-checks", "1"]
GENERIC = ["--profile", ROOT / "profiles/cluster-generic", *QUICKLY]


def submitted(project):
    """The GPUs and megabytes of its jobs."""
    command = ["squeue", "-h", "--states=all", "-O", "tres-per-job:40,minmemory,workdir:300"]
    lines = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    return [(gpus, int(size[:-1])) for gpus, size, at in lines if at == str(project.folder)]


@pytest.mark.parametrize("profile", [SLURM, GENERIC], ids=["slurm", "cluster-generic"])
def test_jobs_ask_by_size_and_find_their_gpus_where_they_run(project, profile):
    del project.environment["CUDA_VISIBLE_DEVICES"]
    write_matrix(project.folder / "site", "A/tiny")
    datasets = {"a": "suitesparse:A/tiny", "b": "rmat:scale=14", "c": "suitesparse:A/late"}
    experiments = {
        "gpu": experiment("faulty", ["right", "meeting"], "ab", timing={"timeout_s": 200}),
        "cpu": experiment("faulty", ["right"], "ac"),
    }
    project.configure(mirror="site", datasets=datasets, experiments=experiments)
    project.snakemake("all", "--config", "suite=gpu")
    assert list(project.table("gpu").status) == ["ok", "skipped"] * 2

    # Only a job that SLURM gave a GPU sees one.
    (project.folder / "nodes").mkdir()
    (project.folder / "nodes/sitecustomize.py").write_text(
        "import os\nif gpu := os.environ.get('CUDA_VISIBLE_DEVICES'):\n"
        "    import tests.two_gpus.sitecustomize as fake\n"
        "    fake.driver.visible_gpus = lambda: (gpu,)\n"
    )
    project.environment["PYTHONPATH"] += f":{project.folder / 'nodes'}"
    assert project.retimed("all", *profile, status=1) == {"gpu/a", "gpu/b", "cpu/a", "cpu/c"}
    assert set(project.table("gpu").status) == {"ok"}
    assert list(project.table("cpu").status) == ["ok", "error"]
    sizes = [size for gpus, size in submitted(project) if gpus.endswith("gpu:1")]
    assert len(sizes) == len(set(sizes)) == 2

    write_matrix(project.folder / "site", "A/late")
    assert project.retimed("all", *profile) == {"cpu/c"}


@pytest.mark.parametrize("profile", [SLURM, GENERIC], ids=["slurm", "cluster-generic"])
def test_a_job_that_the_scheduler_ends_is_retried_with_more(project, profile):
    experiments = {"e": experiment("faulty", ["cancelled-once"], ["mesh:side=3"])}
    project.configure(experiments=experiments)
    project.snakemake("all", *profile)
    assert list(project.table("e").status) == ["ok"]
    *_, first, second = sorted(size for _, size in submitted(project))
    assert second == 2 * first
