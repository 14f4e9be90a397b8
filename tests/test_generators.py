import runpy

import numpy as np
import pytest

from sparsemark import UserError
from sparsemark.cuda import runtime
from sparsemark.data.draws import Draws
from sparsemark.data.generators import generate
from sparsemark.data.sources import parse
from sparsemark.pipeline import config
from tests.conftest import HAS_GPU, needs_gpu

# Rows, entries and the sum of the column indices, as the peers' measurements record them.
YARDSTICK = {
    "rmat16": (65536, 1819422, 59208193062),
    "arxiv-like": (169343, 2280516, 193720934547),
    "dblp-like": (317080, 2134070, 338575842994),
    "mesh2d": (1048576, 9424900, 4941357258750),
    "fem3d": (139968, 10719144, 750163214124),
    "web1m": (1000000, 3999832, 1333300194144),
}
LARGE = {
    "rmat18": (262144, 7610114, 1000126181329),
    "rmat20": (1048576, 31403108, 16412583625843),
    "rmat22": (4194304, 128304766, 269041926366584),
    "reddit-like": (232965, 115054232, 13406464294180),
    "products-like": (2449029, 125093316, 153238542693154),
    "livejournal-like": (3997962, 70814956, 141631944398503),
    "mesh3d": (1000000, 26463592, 13231782768204),
}
SMALL = [
    "rmat:scale=8",
    "communities:nodes=500,edges=4000,skew=2.5",
    "teams:nodes=900,count=300",
    "web:nodes=300,edges=2000",
]


def generated(text, xp=np):
    origin = parse(text).origin
    return generate(origin.generator, origin.arguments, xp)


@pytest.mark.parametrize("name", [*YARDSTICK, *(pytest.param(n, marks=needs_gpu) for n in LARGE)])
def test_named_matrices_have_their_checksums(name):
    matrix = generated(config.load().datasets[name].source, runtime.arrays() if HAS_GPU else np)
    checksum = int(matrix.indices.sum(dtype=np.int64))
    assert (matrix.shape[0], matrix.entries, checksum) == (YARDSTICK | LARGE)[name]


@pytest.mark.parametrize("name", ["arxiv-like", "dblp-like", "web1m"])
def test_named_matrices_equal_their_definitions(name, mirror):
    script = mirror.parent / "yardstick/graphs.py"
    if not script.exists():
        pytest.skip("needs the definitions beside the real files")
    wanted = runpy.run_path(str(script))["MATRICES"][name]()
    matrix = generated(config.load().datasets[name].source)
    assert np.array_equal(matrix.indptr, wanted.indptr)
    assert np.array_equal(matrix.indices, wanted.indices)


@pytest.mark.parametrize("text", SMALL)
def test_a_seed_fixes_the_matrix(text):
    first, again, other = (generated(f"{text},seed={seed}") for seed in (1, 1, 2))
    assert np.array_equal(first.indices, again.indices)
    assert not np.array_equal(first.indices, other.indices)


@needs_gpu
@pytest.mark.parametrize("text", SMALL)
def test_the_gpu_draws_what_the_cpu_does(text, xp):
    assert np.array_equal(
        generated(f"{text},seed=9", xp).indices.get(), generated(f"{text},seed=9").indices
    )
    assert np.array_equal(Draws(9, xp).signed(1000, 2).get(), Draws(9).signed(1000, 2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rmat:", "needs scale"),
        ("rmat:scael=3", "did you mean 'scale'"),
        ("rmat:scale=99", "from 1 to 30"),
        ("rmat:scale=1.5", "not an integer"),
        ("rmat:scale=3,scale=4", "twice"),
        ("mesh:side=99999,dims=3", "more than 2147483647 rows"),
        ("communities:nodes=9,edges=9,skew=1.2", "multiple of 0.5"),
        ("rmta:scale=3", "did you mean 'rmat'"),
    ],
)
def test_bad_parameters_are_named(text, message):
    with pytest.raises(UserError, match=message):
        parse(text)
