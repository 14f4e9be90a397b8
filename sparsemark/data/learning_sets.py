"""Zip files of a graph with features, labels and a split: OGB's two layouts, and Reddit's."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from sparsemark.data import npz, streams, text
from sparsemark.data.csr import Array, Csr, check_shape, from_edges
from sparsemark.data.store import Converted
from sparsemark.errors import UserError

SPLITS = ("train", "valid", "test")
OGB_GRAPH = re.compile(r"((?:[^/]+/)?)raw/(edge\.csv(\.gz)?|data\.npz)")
REDDIT = {"reddit_data.npz", "reddit_graph.npz"}


class Members:
    """The files below one folder of a zip, by name. A CSV file may be gzipped or not."""

    def __init__(self, archive: zipfile.ZipFile, root: str, scratch: Path) -> None:
        self._archive, self._scratch = archive, scratch
        inside = (name for name in archive.namelist() if name.startswith(root))
        self.names = {name.removeprefix(root).removesuffix(".gz"): name for name in inside}

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        if name not in self.names:
            raise UserError(f"it has no {name}")
        member = self.names[name]
        with streams.blaming(member), self._archive.open(member) as file:
            yield streams.decompressed(file, member)

    @contextmanager
    def seekable(self, name: str) -> Iterator[IO[bytes]]:
        """A copy on disk: reading an .npz takes seeks, and each would inflate the member anew."""
        with self.open(name) as file, tempfile.TemporaryFile(dir=self._scratch) as copy:
            shutil.copyfileobj(file, copy, streams.BUFFER)
            copy.seek(0)
            yield copy

    @contextmanager
    def arrays(self, name: str) -> Iterator[zipfile.ZipFile]:
        with self.seekable(name) as file, zipfile.ZipFile(file) as archive:
            yield archive

    def table(self, name: str, kind: pa.DataType) -> Array:
        with self.open(name) as stream:
            return np.concatenate(list(_csv_rows(stream, kind)))


def _csv_rows(stream: IO[bytes], kind: pa.DataType) -> Iterator[Array]:
    first = next((line for _, line in text.lines(stream) if line.strip()), "")
    width = first.count(",") + 1
    yield np.empty((0, width), kind.to_pandas_dtype())
    for batch in text.columns(stream, text.Layout(",", width, dict.fromkeys(range(width), kind))):
        yield np.stack([column.to_numpy() for column in batch], axis=1)


def read(archive: zipfile.ZipFile, folder: Path) -> Converted | None:
    """Convert the zip if it has one of these layouts. Its node arrays are written to `folder`."""
    names = archive.namelist()
    if set(names) >= REDDIT:
        return _reddit(Members(archive, "", folder), folder)
    if match := next(filter(None, map(OGB_GRAPH.fullmatch, names)), None):
        return _ogb(Members(archive, match[1], folder), folder)
    return None


def _reddit(members: Members, folder: Path) -> Converted:
    with members.seekable("reddit_graph.npz") as file:
        graph = npz.read_scipy(file)
    nodes = graph.shape[0]
    with members.arrays("reddit_data.npz") as arrays:
        npz.save_rows(folder / "features.npy", nodes, npz.rows_of(arrays, "feature"))
        _save_labels(folder, nodes, npz.load(arrays, "label"))
        roles = npz.load(arrays, "node_types")
        for role, split in enumerate(SPLITS, 1):
            np.save(folder / f"{split}.npy", _node_ids(np.flatnonzero(roles == role), nodes))
    return Converted(Csr(graph.shape, graph.indptr, graph.indices), "Reddit")


def _ogb(members: Members, folder: Path) -> Converted:
    binary = "raw/data.npz" in members.names
    nodes, u, v = (_ogb_binary if binary else _ogb_csv)(members, folder)
    notes = []
    if "raw/edge-feat.csv" in members.names and "raw/node-feat.csv" not in members.names:
        with members.open("raw/edge-feat.csv") as stream:
            np.save(folder / "features.npy", _mean_edge_features(stream, nodes, u, v))
        notes.append("gave each node the mean of its edges' features")

    pattern = re.compile(r"split/([^/]+)/train\.csv")
    if schemes := sorted(match[1] for match in map(pattern.fullmatch, members.names) if match):
        for split in SPLITS:
            name = f"split/{schemes[0]}/{split}.csv"
            ids = members.table(name, pa.int64())
            with streams.blaming(name):
                np.save(folder / f"{split}.npy", _node_ids(ids.ravel(), nodes))
        notes.append(f"took the split {schemes[0]!r}")

    matrix = from_edges(nodes, u, v)
    notes.append(f"added the reverse of each of {len(u)} edges")
    if repeats := 2 * len(u) - matrix.entries:
        notes.append(f"merged {repeats} repeated entries")
    return Converted(matrix, f"OGB {'binary' if binary else 'CSV'}", notes)


def _ogb_csv(members: Members, folder: Path) -> tuple[int, Array, Array]:
    names = ("num-node-list", "num-edge-list", "edge")
    nodes, u, v = _graph(*(members.table(f"raw/{name}.csv", pa.int64()).T for name in names))
    if "raw/node-feat.csv" in members.names:
        with members.open("raw/node-feat.csv") as stream:
            npz.save_rows(folder / "features.npy", nodes, _csv_rows(stream, pa.float32()))
    if "raw/node-label.csv" in members.names:
        _save_labels(folder, nodes, members.table("raw/node-label.csv", pa.float64()))
    return nodes, u, v


def _ogb_binary(members: Members, folder: Path) -> tuple[int, Array, Array]:
    with members.arrays("raw/data.npz") as arrays:
        names = ("num_nodes_list", "num_edges_list", "edge_index")
        nodes, u, v = _graph(*(npz.load(arrays, name) for name in names))
        if "node_feat.npy" in arrays.namelist():
            npz.save_rows(folder / "features.npy", nodes, npz.rows_of(arrays, "node_feat"))
    if "raw/node-label.npz" in members.names:
        with members.arrays("raw/node-label.npz") as arrays:
            _save_labels(folder, nodes, npz.load(arrays, "node_label"))
    return nodes, u, v


def _graph(node_counts: Array, edge_counts: Array, ends: Array) -> tuple[int, Array, Array]:
    if node_counts.size != 1 or edge_counts.size != 1:
        raise UserError(f"it lists {node_counts.size} graphs, where one is expected")
    nodes, edges = int(node_counts.item()), int(edge_counts.item())
    check_shape(nodes, nodes)
    if ends.shape != (2, edges):
        raise UserError(f"it announces {edges} edges, but its edge table is {ends.shape[::-1]}")
    return nodes, _node_ids(ends[0], nodes), _node_ids(ends[1], nodes)


def _node_ids(ids: Array, nodes: int) -> Array:
    if len(outside := ids[(ids < 0) | (ids >= nodes)]):
        raise UserError(f"it names the node {outside[0]}, outside 0 to {nodes - 1}")
    return ids.astype(np.int32)


def _save_labels(folder: Path, nodes: int, labels: Array) -> None:
    """Classes become int32, with -1 for an unlabelled node; other targets stay floats."""
    if len(labels) != nodes:
        raise UserError(f"it has {len(labels)} labels for {nodes} nodes")
    labels = labels.ravel() if labels.size == nodes else labels
    classes = np.nan_to_num(labels, nan=-1)
    whole = np.array_equal(classes, np.round(classes))
    np.save(folder / "labels.npy", classes.astype(np.int32) if whole else labels.astype(np.float32))


def _mean_edge_features(stream: IO[bytes], nodes: int, u: Array, v: Array) -> Array:
    """What OGB's baselines give ogbn-proteins, which has no node features."""
    pieces = _csv_rows(stream, pa.float64())
    sums, done = np.zeros((next(pieces).shape[1], nodes)), 0
    for piece in pieces:
        edges = slice(done, done := done + len(piece))
        if done > len(u):
            break
        for total, feature in zip(sums, piece.T, strict=True):
            np.add.at(total, u[edges], feature)
            np.add.at(total, v[edges], feature)
    if done != len(u):
        raise UserError(f"it has not one row for each of {len(u)} edges")
    degrees = np.bincount(u, minlength=nodes) + np.bincount(v, minlength=nodes)
    return (sums / np.maximum(degrees, 1)).T.astype(np.float32, order="C")
