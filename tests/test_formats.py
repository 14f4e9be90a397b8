"""Stored matrices and tables open in every later release: `formats/` holds one of each version."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from sparsemark import UserError
from sparsemark.data import csr, store
from sparsemark.data.sources import parse
from sparsemark.report import build, tables
from tests.conftest import ROOT

FORMATS = Path(__file__).with_name("formats")


@pytest.mark.parametrize("version", range(1, store.FORMAT + 1))
def test_stored_matrices_of_every_version_open(version):
    valued, named = (
        store.open_stored(FORMATS / f"csr-{version}" / name) for name in ("valued", "named")
    )
    assert valued.matrix.to_scipy().toarray().tolist() == [[1.5, 0, 0], [0, 0, -2]]
    assert list(named.ids()) == ["ann", "bob", "zoë"]
    assert named.matrix.indices.tolist() == [1, 2, 0]


@pytest.mark.parametrize("version", range(1, tables.FORMAT + 1))
def test_tables_of_every_version_open_and_draw(version, tmp_path):
    (tmp_path / "tables").mkdir()
    shutil.copy(FORMATS / f"table-{version}.parquet", tmp_path / "tables")
    (comparison,) = build.build(tmp_path, build.read_tables(tmp_path, {}))
    assert comparison.rows.status.value_counts().to_dict() == {"ok": 6, "skipped": 6}
    assert set(comparison.rows.dropna(subset="answer").dataset) == {"rmat13", "teams20k", "mesh128"}
    assert len(list((tmp_path / "figures").iterdir())) == 4


def test_opening_maps_the_arrays(data):
    dataset = data.load(parse("rmat:scale=5"))
    assert all(isinstance(a, np.memmap) and not a.flags.writeable for a in dataset.arrays.values())


def test_an_edited_file_is_converted_again(convert):
    assert convert("1 2\n").record["rows"] == 2
    assert convert("1 1\n").record["rows"] == 1


def test_offsets_widen_when_entries_need_it(convert, monkeypatch):
    monkeypatch.setattr(csr, "MAX_INDEX", 3)
    assert convert("0 1\n1 0\n").matrix.indptr.dtype == np.int32
    assert convert("0 1\n1 0\n0 0\n1 1\n").matrix.indptr.dtype == np.int64


def test_a_newer_or_damaged_store_is_refused(data):
    dataset = data.load(parse("rmat:scale=5"))
    indices = dataset.folder / "indices.npy"
    indices.write_bytes(indices.read_bytes()[:-4])
    with pytest.raises(UserError, match="damaged"):
        store.open_stored(dataset.folder)
    (dataset.folder / "record.json").write_text(json.dumps({"format": store.FORMAT + 1}))
    with pytest.raises(UserError, match="needs a newer sparsemark"):
        store.open_stored(dataset.folder)


def test_every_row_of_the_reference_run_opens_and_was_checked():
    paths = list((ROOT / "results/h100/tables").glob("*.parquet"))
    assert paths
    for rows in (tables.read(path).frame() for path in paths):
        assert set(rows.status) <= {"ok", "oom", "skipped"}
        assert "none" not in set(rows.check[rows.status == "ok"])
