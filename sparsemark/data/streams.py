"""Opening data files, and saying what is wrong with those that are damaged or are not data."""

import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from smart_open.compression import compression_wrapper

from sparsemark.errors import UserError

BUFFER = 1 << 20
GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = b"PK\x03\x04"
DAMAGE = (gzip.BadGzipFile, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


@contextmanager
def blaming(name: object) -> Iterator[None]:
    """Turn a fault in reading into an error that begins with the file's name."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    except EOFError:
        raise UserError(f"{name}: it is truncated: its compressed data ends early") from None
    except DAMAGE as error:
        raise UserError(f"{name}: it is damaged or truncated: {error}") from None
    except OSError as error:
        raise UserError(f"{name}: {error.strerror or error}") from None


def decompressed(file: IO[bytes], name: str) -> IO[bytes]:
    """The file's content, decompressed as its extension says. A URL's gzip may have none."""
    name = "content.gz" if peek(file).startswith(GZIP_MAGIC) else name.lower()
    return compression_wrapper(file, "rb", filename=name)


def peek(stream: IO[bytes], size: int = 512) -> bytes:
    head = stream.read(size)
    stream.seek(0)
    return head


def refuse_stand_ins(head: bytes) -> None:
    """Refuse what servers and repositories hand out in the place of data."""
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if not head:
        raise UserError("it is empty")
    if start.startswith((b"<!doctype", b"<html", b"<head", b"<body", b"<?xml", b"<!--")):
        raise UserError("it is an HTML or XML page, not data: perhaps an error or sign-in page")
    if start.startswith((b"{", b"[{")) and b'":' in start:
        raise UserError(
            "it is JSON, not a matrix or an edge list: perhaps a server's error message"
        )
    if start.startswith(b"version https://git-lfs"):
        raise UserError("it is a Git LFS pointer, not the data that it points to")


def drain(stream: IO[bytes]) -> None:
    """Read to the end, where a decompressor tests its checksum."""
    while stream.read(BUFFER):
        pass


def verify(path: Path, name: str) -> None:
    """Check that a file is data and, where its format can tell, that it is whole."""
    with path.open("rb") as file:
        head = peek(file)
        refuse_stand_ins(head)
        if head.startswith(ZIP_MAGIC) or name.lower().endswith((".zip", ".npz")):
            with zipfile.ZipFile(file) as archive:
                if member := archive.testzip():
                    raise UserError(f"it is damaged: its member {member} fails its checksum")
        else:
            drain(decompressed(file, name))
