"""Where the workflow's own files are, and how files are named and written."""

import errno
import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from sparsemark.errors import UserError

PACKAGE = Path(__file__).resolve().parent
FULL = (errno.ENOSPC, errno.EDQUOT)
LEAST_FREE = 1 << 16


def workflow_root() -> Path:
    """The folder of the Snakefile and `kernels/`: inside an installed wheel, or the checkout."""
    packaged = PACKAGE / "workflow"
    return packaged if packaged.is_dir() else PACKAGE.parent


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Says so if the block fails for a full disk. NumPy reports only how little it could write."""
    try:
        yield
    except (OSError, UserError) as error:
        code = getattr(error.__context__ or error, "errno", None)
        if code in FULL or (folder.is_dir() and shutil.disk_usage(folder).free < LEAST_FREE):
            raise UserError(f"the disk of {folder} is full: make room, and run again") from None
        raise


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It takes the name `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}{path.suffix}.part")
    try:
        with writing_to(path.parent):
            yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, "utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1) + "\n")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(value: object) -> str:
    """A short digest of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def slug(text: str) -> str:
    """A harmless file name that recalls `text`. Add a fingerprint to make it unique."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:80]
