import bz2
import gzip
import io
import lzma
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
import scipy.sparse

from sparsemark import UserError
from sparsemark.data import npz

MTX = b"%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n3 1\n"
OTHER = b"%%MatrixMarket matrix array real general\n1 1\n5\n"
FEATURES = np.arange(8, dtype=np.float32).reshape(4, 2) / 4


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members, compression="gz"):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def saved(save, *arguments, **arrays):
    file = io.BytesIO()
    save(file, *arguments, **arrays)
    return file.getvalue()


def ogb(changes=()):
    tables = {
        "raw/edge": "0,1\n1,2\n2,1\n",
        "raw/num-node-list": "4\n",
        "raw/num-edge-list": "3\n",
        "raw/node-feat": "0,0.25\n0.5,0.75\n1,1.25\n1.5,1.75\n",
        "raw/node-label": "2\nnan\n0\n1\n",
        "split/time/train": "0\n3\n",
        "split/time/valid": "2\n",
        "split/time/test": "",
    } | dict(changes)
    return {
        f"top/{name}.csv.gz": gzip.compress(t.encode())
        for name, t in tables.items()
        if t is not None
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.mtx.gz", gzip.compress(MTX)),
        ("A.MTX.GZ", gzip.compress(MTX)),
        ("download", gzip.compress(MTX)),
        ("a.bz2", bz2.compress(MTX)),
        ("a.xz", lzma.compress(MTX)),
        ("a.tar.gz", tarred({"N/N_b.mtx": OTHER, "N/N.mtx": MTX, "N/N_x.mtx": OTHER})),
        ("a.tgz", tarred({"N/N.mtx": MTX})),
        (
            "a.tar.bz2",
            tarred({"k/README.k": b"hi", "k/meta.k": b"x", "k/out.k": b"1 2\n3 1\n"}, "bz2"),
        ),
        ("a.zip", zipped({"readme.html": b"<html>", "n.mtx": MTX, "__MACOSX/._n.mtx": b"\0"})),
        ("a.zip", zipped({"README": b"hi", "edges.csv": b"1,2\n3,1\n"})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_containers_give_the_same_matrix(convert, name, content):
    assert convert(content, name).matrix.to_scipy().toarray().tolist() == [
        [0, 1, 0],
        [0, 0, 0],
        [1, 0, 0],
    ]


def test_a_member_never_chooses_where_it_is_written(convert, tmp_path):
    target = tmp_path / "escaped.mtx"
    assert convert(tarred({str(target): MTX}), "a.tar.gz").record["entries"] == 2
    assert convert(zipped({"../../../escaped.mtx": MTX}), "a.zip").record["entries"] == 2
    assert not list(tmp_path.rglob("escaped*"))


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dia"])
def test_scipy_files_keep_their_values(convert, form):
    matrix = scipy.sparse.random_array((7, 9), density=0.3, rng=0, format=form)
    read = convert(saved(scipy.sparse.save_npz, matrix), "a.npz").matrix
    assert np.array_equal(read.to_scipy().toarray(), matrix.toarray())


def test_ogb_layouts_give_graph_features_labels_and_split(convert):
    binary = {name: content for name, content in ogb().items() if "split" in name}
    binary["top/raw/node-label.npz"] = saved(
        np.savez_compressed, node_label=[[2], [np.nan], [0], [1]]
    )
    binary["top/raw/data.npz"] = saved(
        np.savez_compressed,
        edge_index=np.array([[0, 1], [1, 2], [2, 1]]).T,
        num_nodes_list=[4],
        num_edges_list=[3],
        node_feat=FEATURES.astype(np.float16),
    )
    for members in (ogb(), binary):
        arrays = convert(zipped(members), "a.zip").arrays
        assert {name: array.tolist() for name, array in arrays.items()} == {
            "indptr": [0, 1, 3, 4, 4],
            "indices": [1, 0, 2, 1],
            "features": FEATURES.tolist(),
            "labels": [2, -1, 0, 1],
            "train": [0, 3],
            "valid": [2],
            "test": [],
        }


def test_edge_features_stand_in_for_node_features(convert):
    members = ogb(
        {"raw/node-feat": None, "raw/edge-feat": "3\n6\n9\n", "raw/node-label": "0,1\n" * 4}
    )
    arrays = convert(zipped(members), "a.zip").arrays
    assert arrays["features"].tolist() == [[3], [6], [7.5], [0]]
    assert arrays["labels"].shape == (4, 2)


def test_reddit_layout(convert):
    graph = scipy.sparse.coo_matrix(([1, 1], ([0, 3], [3, 0])))
    nodes = saved(
        np.savez, feature=FEATURES.astype(float), label=[5, 6, 7, 8], node_types=[1, 3, 2, 1]
    )
    members = {"reddit_data.npz": nodes, "reddit_graph.npz": saved(scipy.sparse.save_npz, graph)}
    arrays = convert(zipped(members), "reddit.zip").arrays
    assert np.array_equal(arrays["features"], FEATURES)
    listed = [arrays[name].tolist() for name in ("indices", "labels", "train", "valid", "test")]
    assert listed == [[3, 0], [5, 6, 7, 8], [0, 3], [2], [1]]


def test_features_are_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(npz, "PIECE_BYTES", 1 << 18)
    features = np.arange(4_000_000, dtype=np.float32).reshape(-1, 100)
    np.savez(tmp_path / "in.npz", x=features)
    with zipfile.ZipFile(tmp_path / "in.npz") as archive:
        tracemalloc.start()
        npz.save_rows(tmp_path / "out.npy", len(features), npz.rows_of(archive, "x"))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < features.nbytes / 8
    assert np.array_equal(np.load(tmp_path / "out.npy"), features)


def flipped(content, position):
    damaged = bytearray(content)
    damaged[position] ^= 0xFF
    return bytes(damaged)


BAD_CSR = {"format": "csr", "shape": (2, 2), "data": [1], "indices": [9], "indptr": [0, 1, 1]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.gz", gzip.compress(MTX)[:-9], "truncated"),
        ("a.gz", MTX, "Not a gzipped file"),
        ("a.txt", lzma.compress(MTX), "if it is compressed"),
        ("a.bz2", bz2.compress(MTX)[:-9], "truncated"),
        ("a.tar.gz", flipped(tarred({"N/N.mtx": MTX, "N/more": bytes(99999)}), -6), "CRC"),
        ("a.tar.gz", tarred({"a.mtx": MTX, "b.mtx": MTX}), "several files.*a.mtx, b.mtx"),
        ("a.zip", zipped({"n.mtx": MTX})[:-30], "damaged or truncated"),
        ("a.zip", zipped({"README": b"hi"}), "no matrix or edge list"),
        ("a.xlsx", zipped({"[Content_Types].xml": b""}), "save it as CSV"),
        ("a.npz", saved(np.savez, x=[1]), "not a valid SciPy sparse matrix"),
        ("a.npz", saved(np.savez, **BAD_CSR), "not a valid SciPy sparse matrix"),
        ("a.zip", zipped(ogb({"raw/edge": "0,1\n"})), "announces 3 edges"),
        ("a.zip", zipped(ogb({"raw/edge": "0,1\n1,2\n2,4\n"})), "node 4, outside 0 to 3"),
        ("a.zip", zipped(ogb({"raw/node-feat": "1,2\n"})), "node-feat.csv.gz: it has 1 rows for 4"),
        ("a.zip", zipped(ogb({"raw/num-node-list": "2\n2\n"})), "2 graphs"),
        ("a.zip", zipped(ogb({"raw/num-node-list": None})), "no raw/num-node-list.csv"),
        ("a.zip", zipped(ogb({"split/time/valid": "9\n"})), "valid.csv: it names the node 9"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_named_and_leave_nothing_stored(convert, data, name, content, message):
    with pytest.raises(UserError, match=f"{name}: .*{message}"):
        convert(content, name)
    assert not [path for path in (data.path / "csr").iterdir() if path.is_dir()]
