import os
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from sparsemark.cuda import driver, runtime
from sparsemark.data.sources import Reading, parse
from sparsemark.datasets import DataFolder
from tests.shim import Shim

ROOT = Path(__file__).parent.parent
HAS_GPU = driver.why_no_gpu() is None

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")


@pytest.fixture(autouse=True)
def empty_tuning_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARSEMARK_CACHE", str(tmp_path / "cache"))


@pytest.fixture(autouse=True)
def own_gpu_locks(tmp_path_factory, monkeypatch):
    """No test depends on a time, so none need wait for another."""
    monkeypatch.setattr("sparsemark.harness.gpu_lock.LOCKS", tmp_path_factory.getbasetemp())


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "shim"
    folder.mkdir(exist_ok=True)
    shim = Shim(folder)
    yield shim
    shim.close()


@pytest.fixture
def xp(request, monkeypatch):
    """Device arrays: on the GPU where there is one, and else through the shim."""
    if not HAS_GPU:
        request.getfixturevalue("shim").install(monkeypatch)
    return runtime.arrays()


@pytest.fixture
def gpu(xp, request, monkeypatch):
    """PyTorch's device for the kernels of `sparsemark.gnn`."""
    if not HAS_GPU:
        request.getfixturevalue("shim").install_for_training(monkeypatch)
    return "cuda" if HAS_GPU else "cpu"


@pytest.fixture(scope="session")
def mirror():
    """A folder of real files with their `expected.csv`. It is not part of the repository."""
    folder = Path(os.environ.get("SPARSEMARK_TEST_MIRROR", ROOT.parent / "shared/data"))
    if not (folder / "expected.csv").exists():
        pytest.skip("needs the real files: set SPARSEMARK_TEST_MIRROR")
    return folder.resolve()


@pytest.fixture
def project(tmp_path):
    """A user's folder, on a machine without a GPU."""
    from tests.project import Project

    project = Project(tmp_path / "project")
    project.environment["CUDA_VISIBLE_DEVICES"] = ""
    return project


@pytest.fixture
def data(tmp_path):
    return DataFolder(tmp_path / "data")


@pytest.fixture
def convert(tmp_path, data):
    """Stores the content as a file, and converts that."""

    def convert(content, name="input.txt", **reading):
        path = tmp_path / name
        path.unlink(missing_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return data.load(replace(parse(str(path)), reading=Reading(**reading)))

    return convert
