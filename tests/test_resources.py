"""What jobs ask for. tests/system has the real cluster."""

import os
import re

import pytest
import yaml

from sparsemark.cuda import driver
from sparsemark.data.generators import entries_of, generate
from sparsemark.data.sources import parse
from sparsemark.pipeline import resources
from sparsemark.pipeline.plan import Plan
from tests.conftest import ROOT
from tests.project import experiment


def job(workload, variants, **parameters):
    experiments = {"e": experiment(workload, variants, ["mesh:side=3"], parameters=parameters)}
    return next(iter(Plan({"suite": "e", "experiments": experiments}).jobs["e"].values()))


def test_requests_grow_with_the_data_the_parameters_and_the_attempt():
    small, large = ({"rows": n, "cols": n, "entries": 20 * n} for n in (1000, 10**7))
    narrow, wide = job("spmm", ["auto"], width=1), job("spmm", ["auto"], width=[1, 512])
    needs = [
        resources.to_measure(*given) for given in ((narrow, small), (narrow, large), (wide, large))
    ]
    assert needs[0].mem_mb(1) < needs[1].mem_mb(1) < needs[2].mem_mb(1) == needs[2].mem_mb(2) / 2
    assert needs[0].minutes(1) < needs[1].minutes(1) < needs[2].minutes(1)
    assert needs[2].size > 3 * 4 * 512 * 10**7


@pytest.mark.parametrize(
    "text",
    [
        "rmat:scale=10",
        "mesh:side=9,dims=3,dof=2",
        "teams:nodes=9000,count=3000",
        "web:nodes=900,edges=4000",
    ],
)
def test_a_generator_knows_about_how_much_it_makes(text):
    origin = parse(text).origin
    made = generate(origin.generator, origin.arguments).entries
    assert made <= entries_of(origin.generator, origin.arguments) <= 3 * made


def test_gpus_are_asked_for_whatever_this_machine_has_and_shared_out_here(monkeypatch):
    jobs = [job("spmm", variants) for variants in (["cpu"], ["cpu", "auto"], ["auto"])]
    jobs.append(job("gnn_sampled", ["auto"], gpus=[1, 2]))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16))
    for count, expected in {0: [1, 1, 1, 1], 4: [1, 1, 4, 2]}.items():
        monkeypatch.setattr(driver, "visible_gpus", lambda count=count: tuple(range(count)))
        assert list(map(resources.gpus, jobs)) == [0, 1, 1, 2]
        assert list(map(resources.side_by_side, jobs)) == expected


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_host_with_two_gpus_times_a_job_on_each(project):
    del project.environment["CUDA_VISIBLE_DEVICES"]
    project.environment["PYTHONPATH"] += f":{ROOT / 'tests/two_gpus'}"
    for name in "ab":
        (project.folder / f"{name}.txt").write_text("1 2\n")
    meeting = experiment("faulty", ["meeting"], ["a.txt", "b.txt"], timing={"timeout_s": 60})
    project.configure(experiments={"e": meeting})
    project.snakemake("all", "--cores", "2")
    rows = project.table("e")
    assert (list(rows.status), list(rows.cpu_threads)) == (["ok", "ok"], [1, 1])


def test_the_conda_environments_hold_the_pins():
    def pins(*names):
        text = "\n".join((ROOT / f"envs/{name}.txt").read_text() for name in names)
        return re.findall(r"^\w.*", text, re.MULTILINE)

    for file, names in {"sparsemark": [], "full": ["gpu", "torch", "graphblas"]}.items():
        found = yaml.safe_load((ROOT / f"envs/{file}.yaml").read_text())["dependencies"][-1]["pip"]
        assert found == pins("requirements", *names), "run `make envs`"
