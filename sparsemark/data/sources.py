"""What a source's text means: a download, a generator or a local file.

Irregular file names and published counts are in the tables `snap.csv` and `ogb.csv`.
"""

import csv
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from sparsemark.data.generators import GENERATORS, parse_arguments
from sparsemark.errors import UserError, unknown
from sparsemark.files import fingerprint, slug

SITES = {
    "suitesparse": "https://sparse.tamu.edu/",
    "snap": "https://snap.stanford.edu/",
    "ogb": "http://snap.stanford.edu/ogb/",
    "dgl": "https://data.dgl.ai/",
}
"""By the name of each one's folder in a mirror."""

REVISION = 1
"""Raise it when a reader or generator comes to give another matrix: sources are converted anew."""

SEGMENT = r"\w[\w.+-]*"
EXTENSIONS = re.compile(r"(?<=.)(\.(gz|bz2|xz|tar|tgz|zip|npz|mtx|txt|csv|tsv|edges))+$", re.I)


@dataclass(frozen=True)
class Generated:
    generator: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Remote:
    url: str
    path: str
    """Its place among the downloads."""
    mirrored: bool
    """Whether a mirror holds it, at the same place."""


@dataclass(frozen=True)
class Reading:
    """What an edge list may leave in doubt."""

    header: bool | None = None
    """Whether its first line names its columns. None: tell from the file."""
    columns: tuple[int | str, ...] | None = None
    """The two columns of an edge, by name or counted from 1."""
    text_ids: bool = False

    def __post_init__(self) -> None:
        if self.columns is not None and len(self.columns) != 2:
            raise UserError("`columns` takes two: the source's and the target's")


@dataclass(frozen=True)
class Source:
    name: str
    label: str
    """The source as records show it: without folders of this machine, passwords or tokens."""
    origin: Generated | Remote | Path
    known: Mapping[str, int] = field(default_factory=dict)
    """Published answers, by keys like `triangles` or `ktruss k=4`."""
    sha256: str | None = None
    reading: Reading = Reading()
    generate: Mapping[str, int] | None = None
    """The sizes of the features, labels and split that training is to make up for it."""

    @property
    def key(self) -> str:
        """A file name for what this source converts to."""
        place = str(self.origin) if isinstance(self.origin, Path) else vars(self.origin)
        return f"{slug(self.label)}-{fingerprint([place, vars(self.reading), REVISION])}"

    def stamp(self) -> list[int] | None:
        """What changes whenever a local file does."""
        if not isinstance(self.origin, Path):
            return None
        status = self.origin.stat()
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def parse(text: str, names: Iterable[str] = ()) -> Source:
    """The source that `text` stands for. An error offers `names` as further choices."""
    scheme, colon, rest = text.partition(":")
    scheme = scheme.lower() if colon else ""
    if scheme in ("http", "https"):
        return _url(text)
    if scheme in COLLECTIONS:
        return COLLECTIONS[scheme](rest)
    if scheme in GENERATORS:
        return _generator(scheme, rest)
    if text == "reddit":
        return _hosted("reddit", "reddit", "dgl", "dataset/reddit.zip")
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises for an unknown user)
    if path.is_file():
        return Source(EXTENSIONS.sub("", path.name), path.name, path.resolve())
    if path.exists():
        raise UserError(f"{text}: not a regular file; give a file, or a zip of an OGB folder")
    if scheme:
        raise unknown("kind of source", scheme, [*COLLECTIONS, *GENERATORS, "http", "https"])
    if "/" in text or path.suffix:
        raise UserError(f"{text}: no such file")
    raise unknown("data set", text, dict.fromkeys([*names, "reddit"]))


def public_url(url: str) -> str:
    """A URL without the parts that may hold a secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


@cache
def catalog(collection: str) -> dict[str, dict[str, str]]:
    with Path(__file__).with_name(f"{collection}.csv").open() as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def _hosted(name: str, label: str, site: str, path: str, **known: int) -> Source:
    return Source(name, label, Remote(SITES[site] + path, f"{site}/{path}", True), known)


def _url(text: str) -> Source:
    try:
        file = PurePosixPath(unquote(urlsplit(text).path)).name
    except ValueError as error:
        raise UserError(f"a source is not a valid URL: {error}") from None
    name = EXTENSIONS.sub("", file)
    path = f"url/{fingerprint(text)}/{slug(name) or 'file'}{file[len(name) :]}"
    return Source(name or "download", public_url(text), Remote(text, path, False))


def _suitesparse(text: str) -> Source:
    if not re.fullmatch(f"{SEGMENT}/{SEGMENT}", text):
        raise UserError(f"suitesparse:{text} is not Group/Name, as in suitesparse:HB/bcsstk15")
    return _hosted(text.split("/")[1], f"suitesparse:{text}", "suitesparse", f"MM/{text}.tar.gz")


def _snap(text: str) -> Source:
    """A graph by its name or its file's, or any other file by its path on the site."""
    for name, row in catalog("snap").items():
        if text.lower() in (name.lower(), row["file"].lower(), EXTENSIONS.sub("", row["file"])):
            known = {"triangles": int(row["triangles"])} if row["triangles"] else {}
            return _hosted(name, f"snap:{name}", "snap", f"data/{row['file']}", **known)
    if not (re.fullmatch(f"({SEGMENT}/)*{SEGMENT}", text) and EXTENSIONS.search(text)):
        raise unknown("SNAP graph", text, [*catalog("snap"), "or a file such as wiki-RfA.txt.gz"])
    name = EXTENSIONS.sub("", PurePosixPath(text).name)
    return _hosted(name, f"snap:{text}", "snap", f"data/{text}")


def _ogb(text: str) -> Source:
    for name, row in catalog("ogb").items():
        if text.lower() in (name.lower(), name.lower().partition("-")[2]):
            return _hosted(name, f"ogb:{name}", "ogb", f"data/{row['file']}")
    raise unknown("OGB data set", text, catalog("ogb"))


def _generator(generator: str, text: str) -> Source:
    pairs = [part.partition("=") for part in text.replace(" ", "").split(",") if part]
    given = {name: value for name, _, value in pairs}
    if len(given) < len(pairs):
        raise UserError(f"{generator}:{text} gives a parameter twice")
    arguments = parse_arguments(generator, given)
    name = "-".join([generator, *(f"{name}{arguments[name]}" for name in given)])
    label = f"{generator}:" + ",".join(f"{name}={value}" for name, value in arguments.items())
    return Source(name, label, Generated(generator, arguments))


COLLECTIONS = {"suitesparse": _suitesparse, "snap": _snap, "ogb": _ogb}
