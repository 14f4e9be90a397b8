"""What docs/architecture.md says of the tree."""

import re

import pytest

from sparsemark.cuda import sources
from sparsemark.files import PACKAGE
from sparsemark.harness import digest
from sparsemark.harness.catalog import Catalog
from sparsemark.harness.references import references
from sparsemark.harness.spec import workload_names
from sparsemark.ops import wedges
from sparsemark.ops.cliques import matrices, search
from sparsemark.ops.truss import peeler

BASE = {"columns", "errors", "files", "progress", "__version__"}
BELOW_WORKLOADS = {"data", "cuda", "ops", "gnn", "harness"}
MAY_IMPORT = {
    **dict.fromkeys(["columns", "errors", "files", "progress", "data", "cuda", "report"], ()),
    **dict.fromkeys(["ops", "harness"], ("data", "cuda")),
    "gnn": {"data", "cuda", "ops"},
    **dict.fromkeys(["datasets", "extend"], ("data", "cuda", "harness")),
    "workloads": BELOW_WORKLOADS,
    "pipeline": {*BELOW_WORKLOADS, "datasets", "report"},
    "cli": {*BELOW_WORKLOADS, "datasets", "report", "pipeline"},
}


def test_imports_go_one_way():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if not layer.startswith("__"):
            names = references(path.read_text()).imports
            used = {n.split(".")[1] for n in names if n.startswith(("sparsemark.", "."))}
            assert used <= {*MAY_IMPORT[layer], layer, *BASE}, path


def test_every_kernel_file_is_in_a_workloads_digest(monkeypatch):
    digested = []
    monkeypatch.setattr(digest, "source_of", lambda name: digested.append(sources.source_of(name)))
    digest.forget()
    for name in workload_names():
        digest.code_digest(name, Catalog())
    digest.forget()
    for path in sources.path_of("").rglob("*.cu*"):
        ending = sources.INCLUDE.split(path.read_text())[-1]
        assert any(ending in text for text in digested), path


@pytest.mark.parametrize(
    ("file", "name", "value"),
    [
        ("clique/matrix.cuh", "SLAB_WORDS", matrices.SLAB_WORDS),
        ("clique/frames.cuh", "HEAD_WORDS", search.HEAD_WORDS),
        ("common/grid.cuh", "GRID_NOTE_WORDS", peeler.GRID_NOTE_WORDS),
        ("triangles/slabs.cuh", "SLAB", wedges.CORE_SLAB),
    ],
)
def test_host_and_kernels_agree_on_a_buffers_layout(file, name, value):
    assert re.findall(rf"constexpr int {name} = (\d+);", sources.source_of(file)) == [str(value)]
