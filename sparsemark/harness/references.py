"""What Python code refers to, found without running it."""

import ast
import glob
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

CODE = (
    *(".cu", ".cuh", ".c", ".cc", ".cpp", ".h", ".hpp", ".ptx", ".cubin", ".fatbin", ".so"),
    *(".py", ".sh", ".jl", ".R", ".m", ".js", ".jar"),
)
"""Any other file that code names may be one that it writes, unless it is executable."""


class References(NamedTuple):
    imports: list[str]
    """At any depth. A relative one keeps its dots."""
    strings: list[str]


@cache
def references(code: str | bytes) -> References:
    found = References([], [])
    try:
        tree = ast.parse(code)
    except SyntaxError:  # Importing it will say so.
        return found
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found.imports.extend(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            inside = "." * node.level + (f"{node.module}." if node.module else "")
            found.imports.extend(inside + alias.name for alias in node.names)
            found.imports.extend([inside[:-1]] if node.module else [])
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            found.strings.append(node.value)
    return found


def is_code(text: str) -> bool:
    is_file = os.path.isfile(text)  # noqa: PTH113 (Path's own raises for a long name)
    return is_file and (text.endswith(CODE) or os.access(text, os.X_OK))


def used_by(file: Path) -> tuple[set[Path], set[str]]:
    """A user's file with the code that it uses in its folder, and the names that those import."""
    files: set[Path] = set()
    waiting, imported = [file], set()
    while waiting:
        if (path := waiting.pop().resolve()) in files:
            continue
        files.add(path)
        if path.suffix == ".py":
            imports, strings = references(path.read_bytes())
            imported.update(imports)
            for name in imports:
                dots = len(name) - len(name.lstrip("."))
                waiting += modules(path.parents[dots - 1] if dots else file.parent, name[dots:])
            waiting += (found for text in set(strings) for found in _named(path.parent, text))
    return files, imported


def modules(folder: Path, name: str) -> list[Path]:
    """The files there that importing the name would run."""
    parts = name.split(".")
    stems = ("/".join(parts[:end]) for end in range(1, len(parts) + 1))
    paths = (folder / f"{stem}{ending}" for stem in stems for ending in (".py", "/__init__.py"))
    return [path for path in paths if path.is_file()]


def _named(folder: Path, text: str) -> Iterator[Path]:
    """A path may be made of pieces, so its last piece is also sought as the end of a name."""
    if is_code(str(folder / text)):
        yield folder / text
    elif text.endswith(CODE) and (end := text.rpartition("/")[2]) != ".py" and len(end) < 200:
        for pattern in (glob.escape(end), f"*{glob.escape(end)}"):
            if found := [*folder.glob(pattern), *folder.glob(f"*/{pattern}")]:
                yield from filter(Path.is_file, found)
                return
