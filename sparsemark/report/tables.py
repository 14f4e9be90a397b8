"""An experiment's Parquet table."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sparsemark import columns
from sparsemark.errors import UserError
from sparsemark.files import atomic
from sparsemark.report.spec import Description, FigureSpec

FORMAT = 1
METADATA_KEY = b"sparsemark"

TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    list: pa.list_(pa.float64()),
}


@dataclass(frozen=True)
class Table:
    description: Description
    arrow: pa.Table

    def frame(self) -> pd.DataFrame:
        return self.arrow.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)

    def write(self, path: Path) -> None:
        about = json.dumps({"format": FORMAT, **asdict(self.description)})
        write_parquet(self.arrow.replace_schema_metadata({METADATA_KEY: about}), path)


def from_rows(description: Description, rows: Sequence[Mapping[str, Any]]) -> Table:
    """Parameters, options and what variants report get columns of their own values' types."""
    fixed = {name: TYPES[kind] for name, kind in (columns.CASE | columns.OUTCOME).items()}
    # Only real numbers may go unset, and a column of those alone has no value to tell its type.
    unset = (n for n in description.parameters if all(row.get(n) is None for row in rows))
    fixed |= dict.fromkeys(unset, pa.float64())
    further = [name for row in rows for name, value in row.items() if value is not None]
    arrays = {
        name: _column([row.get(name) for row in rows], fixed.get(name))
        for name in columns.ordered([*description.parameters, *description.options, *further])
    }
    return Table(description, pa.table(arrays))


def _column(values: list[Any], kind: pa.DataType | None) -> pa.Array:
    """Variants may use one name for numbers and for texts: the column is then of texts."""
    try:
        return pa.array(values, kind)
    except (OverflowError, pa.ArrowInvalid, pa.ArrowTypeError):
        return _texts(values)


def _texts(values: list[Any]) -> pa.Array:
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def joined(parts: Sequence[pa.Table]) -> pa.Table:
    """The rows of all, with the columns of any."""
    names = dict.fromkeys(name for part in parts for name in part.column_names)
    for name in names:
        having = [pa.schema([part.field(name)]) for part in parts if name in part.column_names]
        try:
            pa.unify_schemas(having, promote_options="permissive")
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            parts = [_as_texts(part, name) if name in part.column_names else part for part in parts]
    return pa.concat_tables(parts, promote_options="permissive")


def _as_texts(arrow: pa.Table, name: str) -> pa.Table:
    return arrow.set_column(arrow.column_names.index(name), name, _texts(arrow[name].to_pylist()))


def write_parquet(arrow: pa.Table, path: Path) -> None:
    with atomic(path) as draft:
        pq.write_table(arrow, draft, compression="zstd")


def read(path: Path) -> Table:
    try:
        arrow = pq.ParquetFile(path).read()
        about = json.loads((arrow.schema.metadata or {})[METADATA_KEY])
    except (KeyError, OSError, pa.ArrowInvalid):
        raise UserError(
            f"{path}: it is not an experiment's table from sparsemark, or it is damaged"
        ) from None
    if (version := about.pop("format")) > FORMAT:
        raise UserError(f"{path}: its format {version} needs a newer sparsemark")
    about["figures"] = [FigureSpec(**figure) for figure in about["figures"]]
    return Table(Description(**about), arrow.replace_schema_metadata())
