"""Choosing SuiteSparse matrices by property, and runs in which some data sets fail."""

import io
import os
import signal
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from sparsemark import UserError
from sparsemark.data import index
from sparsemark.data.sources import parse
from sparsemark.datasets import DataFolder
from sparsemark.pipeline import steps
from sparsemark.pipeline.plan import Plan
from tests.project import experiment

LINES = [
    "A,beam,9,9,20,1,0,0,1,1,1,structural problem,30",
    "A,twin,5,7,10,1,0,0,0,0,0,linear programming problem,10",
    "B,twin,4,4,5,1,1,0,0,0.5,0.5,directed graph,5",
    "B,web,8,8,100000,1,1,0,0,1,1,undirected graph,100000",
    "C,plate,6,6,40,0,0,1,0,1,0,subsequent structural problem,40",
]


def write_index(mirror, lines=LINES, count=None, end="\n"):
    (mirror / "suitesparse/files").mkdir(parents=True, exist_ok=True)
    text = end.join([str(count or len(lines)), "08-Oct-2020 17:09:58", *lines, ""])
    (mirror / index.INDEX.path).write_bytes(text.encode())


def write_matrix(mirror, name, lines="3 3 1\n1 2\n"):
    content = f"%%MatrixMarket matrix coordinate pattern general\n{lines}".encode()
    path, bare = mirror / f"suitesparse/MM/{name}.tar.gz", name.split("/")[1]
    path.parent.mkdir(parents=True, exist_ok=True)
    member = tarfile.TarInfo(f"{bare}/{bare}.mtx")
    member.size = len(content)
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))


def names(mirror, *datasets):
    wanted = [{"suitesparse": one} if isinstance(one, dict) else one for one in datasets]
    experiments = {"e": experiment("spmm", ["scipy"], wanted)}
    plan = Plan({"suite": "e", "mirror": str(mirror), "experiments": experiments})
    return [job.source.name for job in plan.jobs["e"].values()]


@pytest.mark.parametrize(
    ("datasets", "expected"),
    [
        ([{"kind": "Structural Problem"}], ["beam"]),
        ([{"kind": ["*structural*", "directed graph"]}], ["B/twin", "beam", "plate"]),
        ([{"entries": [30, "1e5"]}], ["beam", "plate", "web"]),
        ([{"entries": [None, 10], "square": False}], ["A/twin"]),
        ([{"symmetric": True, "real": True, "binary": False}], ["beam"]),
        ([{"most": 2}], ["A/twin", "plate"]),
        ([{"group": "A"}, {"rows": [8, None]}, "suitesparse:A/beam"], ["A/twin", "web", "beam"]),
    ],
)
def test_a_choice_has_the_matrices_with_all_its_properties(tmp_path, datasets, expected):
    write_index(tmp_path, ["", *LINES, ""], len(LINES), "\r\n")
    assert names(tmp_path, *datasets) == expected


@pytest.mark.parametrize(
    ("choice", "count", "message"),
    [
        ({"kind": "structural"}, None, "did you mean 'structural problem'"),
        ({"entries": [50, 60]}, None, "no matrix of SuiteSparse has all"),
        ({"entries": 50}, None, r"datasets.0.suitesparse.entries: a range is \[least, most\]"),
        ({"nnz": [1, 2]}, None, "unknown key 'nnz'"),
        ({}, 6, "announces 6 matrices, but lists 5"),
    ],
)
def test_a_mistake_in_a_choice_or_the_index_is_named(tmp_path, choice, count, message):
    write_index(tmp_path, count=count)
    with pytest.raises(UserError, match=message):
        names(tmp_path, choice)


def test_the_real_index_gives_what_a_plain_filter_does(mirror):
    fields = [line.split(",") for line in (mirror / index.INDEX.path).read_text().splitlines()[2:]]
    plain = [f for f in fields if f[11] == "structural problem" and 1e5 <= int(f[12]) <= 1e7]
    found = names(mirror, {"kind": "structural problem", "entries": ["1e5", "1e7"]})
    assert sorted(name.split("/")[-1] for name in found) == sorted(f[1] for f in plain)
    assert len(set(names(mirror, {}))) == len(fields)


@pytest.fixture
def site(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield tmp_path / "site", f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_data_set_that_fails_costs_only_its_rows_and_is_tried_again(project, site):
    folder, url = site
    write_index(folder)
    write_matrix(folder, "A/beam")
    write_matrix(folder, "C/plate", "3 3 2\n1 2\n")
    choice = {"suitesparse": {"symmetric": True}}
    project.configure(mirror=url, experiments={"e": experiment("faulty", ["right"], [choice])})
    assert "1 of 3 downloads failed" in project.snakemake("fetch", status=1)
    assert not (project.folder / "data/csr").exists()
    (folder / "suitesparse/MM/A/beam.tar.gz").unlink()

    assert "404" in project.snakemake(status=1)
    rows = project.table("e").set_index("dataset")
    assert rows.status.to_dict() == {"beam": "ok", "plate": "error", "web": "error"}
    assert "plate.tar.gz" in rows.detail["plate"]
    assert (project.folder / "results/local/figures/e-speedup.pdf").exists()

    write_matrix(folder, "B/web")
    write_matrix(folder, "C/plate")
    assert project.retimed() == {"e/web", "e/plate"}
    assert set(project.table("e").status) == {"ok"}


class Greedy(DataFolder):
    def load(self, source):
        os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_conversion_that_the_system_kills_is_a_failure_of_its_data_set(tmp_path):
    children = psutil.Process().children()
    with pytest.raises(UserError, match="converting it was killed"):
        steps._converted(Greedy(tmp_path), parse("mesh:side=2"))
    assert psutil.Process().children() == children
