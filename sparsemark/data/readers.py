"""From a file of any supported kind to its reader.

Archive members are read by name and never extracted.
"""

import re
import tarfile
import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import IO

from sparsemark.data import edge_list, learning_sets, matrix_market, npz, streams
from sparsemark.data.sources import Source
from sparsemark.data.store import Converted
from sparsemark.errors import UserError

MEMBER_RULES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(.*/)?([^/]+)/\2\.mtx",  # SuiteSparse, where other matrices may lie beside it
        r"(.*/)?(out\.[^/]+|[^/]+\.(mtx|edges)(\.gz)?)",  # KONECT, Network Repository
        r"(.*/)?(?!readme|license)[^/]+",
    )
]


def read(path: Path, source: Source, folder: Path) -> Converted:
    """Convert a file. Arrays that are streamed to disk go to `folder`."""
    with streams.blaming(path), path.open("rb") as file:
        streams.refuse_stand_ins(streams.peek(file))
        stream = streams.decompressed(file, path.name)
        head = streams.peek(stream)
        if head.startswith(streams.ZIP_MAGIC):
            return _zip(stream, source, folder)
        if head[257:262] == b"ustar":
            return _tar(stream, source)
        return _text(stream, path.name, source)


def _zip(stream: IO[bytes], source: Source, folder: Path) -> Converted:
    with zipfile.ZipFile(stream) as archive:
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise UserError("it is encrypted")
        if "[Content_Types].xml" in archive.namelist():
            raise UserError("it is a spreadsheet or another office document: save it as CSV")
        if converted := learning_sets.read(archive, folder):
            return converted
        if any(name.endswith(".npy") for name in archive.namelist()):
            stream.seek(0)
            return Converted(npz.read_scipy(stream), "SciPy npz")
        name = _choose(member.filename for member in archive.infolist() if not member.is_dir())
        return _member(archive.open(name), name, source)


def _tar(stream: IO[bytes], source: Source) -> Converted:
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        members = {}
        for member in filter(tarfile.TarInfo.isfile, archive):
            members[member.name] = member
            if MEMBER_RULES[0].fullmatch(member.name):  # Saves inflating the archive twice.
                break
        name = _choose(members)
        file = archive.extractfile(members[name])
        assert file is not None
        converted = _member(file, name, source)
        streams.drain(stream)
        return converted


def _choose(members: Iterable[str]) -> str:
    names = [name for name in members if not PurePosixPath(name).name.startswith(".")]
    for rule in MEMBER_RULES:
        if len(fitting := list(filter(rule.fullmatch, names))) == 1:
            return fitting[0]
        if fitting:
            raise UserError(f"it holds several files, so unpack one: {', '.join(fitting[:8])}")
    raise UserError("it holds no matrix or edge list")


def _member(file: IO[bytes], name: str, source: Source) -> Converted:
    with streams.blaming(name), file:
        return _text(streams.decompressed(file, name), name, source)


def _text(stream: IO[bytes], name: str, source: Source) -> Converted:
    streams.refuse_stand_ins(streams.peek(stream))
    if matrix_market.has_banner(stream):
        return matrix_market.read(stream)
    if ".mtx" in PurePosixPath(name.lower()).suffixes:
        # As an edge list, its size line would pass for an edge.
        raise UserError("it has no %%MatrixMarket banner; if it is an edge list, name it .txt")
    return edge_list.read(stream, source.reading)
