import csv
import math
import tarfile

import numpy as np
import pytest
import scipy.io

from sparsemark.data.sources import parse
from sparsemark.datasets import DataFolder
from sparsemark.ops import count_cliques, count_triangles, ktruss, spgemm, trussness
from tests.conftest import HAS_GPU


def test_every_file_gives_its_expected_figures(mirror, data):
    with (mirror / "expected.csv").open() as file:
        expected = list(csv.DictReader(file))
    assert expected
    for row in expected:
        dataset = data.load(parse(str(mirror / row["path"])))
        found = dict(dataset.record)
        if row["triangles"]:
            device = "gpu" if HAS_GPU else "cpu"
            found["triangles"] = count_triangles(dataset.matrix, device)
            found |= {
                f"cliques{k}": count_cliques(dataset.matrix, k, device)
                for k in (4, 5)
                if row[f"cliques{k}"] and (HAS_GPU or int(row["triangles"]) < 10**7)
            }
            found["truss5_edges"] = len(ktruss(dataset.matrix, 5, device))
            decomposition = trussness(dataset.matrix, device)
            found["max_truss_k"] = largest = decomposition.largest_k
            found["max_truss_edges"] = len(ktruss(dataset.matrix, largest, device))
            assert np.sum(decomposition.trussness == largest) == found["max_truss_edges"]
        for column in (
            "rows",
            "cols",
            "entries",
            "self_loops",
            "explicit_zeros",
            "triangles",
            *(column for column in ("cliques4", "cliques5") if column in found),
            "truss5_edges",
            "max_truss_k",
            "max_truss_edges",
            "sha256",
        ):
            if row[column]:
                assert str(found[column]) == row[column], (row["path"], column)
        if row["value_sum"]:
            total = dataset.matrix.values.real.sum()
            assert total == pytest.approx(float(row["value_sum"]), rel=1e-9, abs=1e-9)
        if row["min_id"]:
            assert list(dataset.ids()[[0, -1]]) == [int(row["min_id"]), int(row["max_id"])]


def test_every_product_has_its_expected_size_and_values(mirror, data):
    with (mirror / "expected.csv").open() as file:
        expected = [row for row in csv.DictReader(file) if row["nnz_aa"]]
    assert expected
    for row in expected:
        if not HAS_GPU and int(row["products_aa"]) > 10**8:
            continue
        matrix = data.load(parse(str(mirror / row["path"]))).matrix.to_scipy()
        a = matrix.real.astype(np.float64)
        b = a if a.shape[0] == a.shape[1] else a.T
        for device in ["cpu", "gpu"][: 1 + HAS_GPU]:
            c = spgemm(a, b, device)
            assert c.nnz == int(row["nnz_aa"]), row["path"]
            if int(row["products_aa"]) < 10**7:
                assert (abs(c - a @ b) > 1e-13 * (abs(a) @ abs(b))).nnz == 0, row["path"]


def test_a_real_count_passes_64_bits(mirror, data):
    matrix = data.load(parse(str(mirror / "snap/data/ca-HepPh.txt.gz"))).matrix
    on_cpu = count_cliques(matrix, 20, "cpu")
    assert on_cpu > math.comb(239, 20) > 2**64
    assert not HAS_GPU or count_cliques(matrix, 20) == on_cpu


@pytest.mark.parametrize("name", ["Bai/mhd1280b", "HB/plsk1919", "HB/zenios", "HB/well1033"])
def test_values_match_scipy(mirror, tmp_path, name):
    matrix = DataFolder(tmp_path, str(mirror)).load(parse(f"suitesparse:{name}")).matrix.to_scipy()
    stem = name.split("/")[1]
    with tarfile.open(mirror / f"suitesparse/MM/{name}.tar.gz") as archive:
        wanted = scipy.io.mmread(archive.extractfile(f"{stem}/{stem}.mtx"), spmatrix=False)
    assert np.array_equal(matrix.toarray(), wanted.toarray())


def test_both_ogb_layouts_hold_the_same_cora(mirror, data):
    text, binary = (
        data.load(parse(str(mirror / f"ogb/data/nodeproppred/{name}.zip"))).arrays
        for name in ("cora", "cora-bin")
    )
    for name in ("indices", "features", "train", "valid", "test"):
        assert np.array_equal(text[name], binary[name])
    assert text["features"].shape == (2708, 1433)
    assert [len(text[split]) for split in ("train", "valid", "test")] == [140, 500, 1000]
    labelled = binary["labels"] >= 0
    assert labelled.sum() == 1640
    assert np.array_equal(binary["labels"][labelled], text["labels"][labelled])
