"""SuiteSparse's index of its matrices, and choosing from it by property."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from sparsemark.data import sources
from sparsemark.data.sources import Remote, Source
from sparsemark.errors import UserError, unknown

INDEX = Remote(
    sources.SITES["suitesparse"] + "files/ssstats.csv", "suitesparse/files/ssstats.csv", True
)
FIELDS = 13

Range = tuple[float | None, float | None]


@dataclass(frozen=True)
class Entry:
    group: str
    name: str
    kind: str
    rows: int
    cols: int
    entries: int
    square: bool
    symmetric: bool
    """Its pattern is."""
    real: bool
    binary: bool
    positive_definite: bool


def read(path: Path) -> list[Entry]:
    """Its first line counts the matrices, and its second is a date."""
    lines = [line for line in path.read_text("utf-8-sig", "replace").splitlines() if line.strip()]
    try:
        index = [_entry(fields) for fields in csv.reader(lines[2:])]
        announced = int(lines[0].strip(" ,"))
    except (IndexError, ValueError):
        raise UserError(
            f"{path}: it is not SuiteSparse's index, of {FIELDS} fields a line"
        ) from None
    if announced != len(index):
        raise UserError(f"{path}: it announces {announced} matrices, but lists {len(index)}")
    return index


def _entry(fields: list[str]) -> Entry:
    group, name, rows, cols, _, real, binary, _, definite, symmetry, _, kind, entries = fields
    flags = (float(flag) == 1 for flag in (symmetry, real, binary, definite))
    return Entry(group, name, kind, int(rows), int(cols), int(entries), rows == cols, *flags)


def chosen(
    index: Sequence[Entry], most: int | None = None, **wanted: list[str] | Range | bool
) -> list[Source]:
    """The matrices that have all these properties, the smallest first.

    A property is given as patterns of which one must fit, as a range with both ends, or as a flag.
    `most` thins them out evenly.
    """
    found = sorted(index, key=lambda entry: (entry.entries, entry.group, entry.name))
    for key, want in wanted.items():
        if isinstance(want, list):
            values = set().union(*(_fitting(key, pattern, index) for pattern in want))
            found = [entry for entry in found if getattr(entry, key) in values]
        elif isinstance(want, tuple):
            low, high = want[0] or 0, float("inf") if want[1] is None else want[1]
            if low > high:
                raise UserError(f"the range of {key} must be [least, most]")
            found = [entry for entry in found if low <= getattr(entry, key) <= high]
        else:
            found = [entry for entry in found if getattr(entry, key) == want]
    if not found:
        raise UserError("no matrix of SuiteSparse has all these properties")
    if most and most < len(found):
        found = [found[(2 * n + 1) * len(found) // (2 * most)] for n in range(most)]
    uses = Counter(entry.name for entry in index)
    return [_source(entry, uses[entry.name] > 1) for entry in found]


def _fitting(key: str, pattern: str, index: Sequence[Entry]) -> set[str]:
    values = {getattr(entry, key) for entry in index}
    if fitting := {value for value in values if fnmatchcase(value.lower(), pattern.lower())}:
        return fitting
    raise unknown(key, pattern, sorted(values))


def _source(entry: Entry, with_group: bool) -> Source:
    source = sources.parse(f"suitesparse:{entry.group}/{entry.name}")
    return replace(source, name=f"{entry.group}/{entry.name}") if with_group else source
