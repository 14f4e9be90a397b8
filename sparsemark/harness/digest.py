"""A digest of the code that a job's measurements depend on, found without running it."""

import ast
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from sparsemark.cuda.sources import source_of
from sparsemark.files import PACKAGE, fingerprint, sha256_of
from sparsemark.harness import spec
from sparsemark.harness.catalog import Catalog, Own

MEASURING = ("sparsemark.harness.worker", "sparsemark.harness.isolation")
CODE = (
    *(".cu", ".cuh", ".c", ".cc", ".cpp", ".h", ".hpp", ".ptx", ".cubin", ".fatbin", ".so"),
    *(".py", ".sh", ".jl", ".R", ".m", ".js", ".jar"),
)
"""Any other file that code names may be one that it writes, unless it is executable."""


def code_digest(workload: str, catalog: Catalog) -> str:
    """Covers the workload's module, the measuring code and the catalog's entries, with what they
    import and the kernels and files that they name. It does not depend on where they lie."""
    modules, own = {f"{spec.PACKAGE}.{workload}", *MEASURING}, {}
    for name, entry in catalog.entries().items():
        if isinstance(entry, Own):
            contents, imported = _own_code(entry.file)
            own[name], modules = [entry.name, *contents], modules | imported
        else:
            contents = [
                _content(Path(file)) for file in (*filter(_is_code, entry.command), *entry.files)
            ]
            own[name] = [*entry.command, repr(entry.gpu), *contents]
    return fingerprint([_shipped(frozenset(modules)), own])


def forget() -> None:
    """The next digest reads the files again."""
    for cached in (_shipped, _own_code, _content):
        cached.cache_clear()


@cache
def _shipped(modules: frozenset[str]) -> str:
    texts: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        if name in texts:
            continue
        if name.endswith(".cu") and "/" in name:
            texts[name] = source_of(name)
        elif path := _file_of(name):
            texts[name] = path.read_text()
            imports, strings = _references(texts[name])
            waiting += [*imports, *(s for s in strings if s.endswith(".cu") and " " not in s)]
    return fingerprint(texts)


def _file_of(module: str) -> Path | None:
    """A module of this package. `__init__` files hold nothing that is measured."""
    top, *parts = module.split(".")
    if top != PACKAGE.name or not parts:
        return None
    path = PACKAGE.joinpath(*parts).with_suffix(".py")
    return path if path.is_file() else None


@cache
def _own_code(file: Path) -> tuple[list[str], set[str]]:
    """The contents of a user's file and of all that it uses in its folder, and what they import."""
    contents: dict[Path, str] = {}
    waiting, imported = [file], set()
    while waiting:
        if (path := waiting.pop().resolve()) in contents:
            continue
        contents[path] = _content(path)
        if path.suffix == ".py":
            imports, strings = _references(path.read_bytes())
            imported |= set(imports)
            for folder in {file.parent, path.parent}:
                named = (*strings, *(place for name in imports for place in _places(name)))
                waiting += [folder / name for name in named if _is_code(str(folder / name))]
    return sorted(contents.values()), imported


def _is_code(text: str) -> bool:
    is_file = os.path.isfile(text)  # noqa: PTH113 (Path's own raises for a long name)
    return is_file and (text.endswith(CODE) or os.access(text, os.X_OK))


def _places(module: str) -> Iterator[str]:
    parts = module.split(".")
    for end in range(1, len(parts) + 1):
        yield from ("/".join(parts[:end]) + ending for ending in (".py", "/__init__.py"))


@cache
def _content(path: Path) -> str:
    is_cuda = path.suffix in (".cu", ".cuh")
    return fingerprint(source_of(str(path.resolve()))) if is_cuda else sha256_of(path)


@cache
def _references(code: str | bytes) -> tuple[list[str], list[str]]:
    """The names that code imports, at any depth, and its strings."""
    imports, strings = [], []
    try:
        tree = ast.parse(code)
    except SyntaxError:  # Importing it will say so.
        return [], []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            inside = f"{node.module}." if node.module else ""
            imports += [*filter(None, [node.module]), *(inside + one.name for one in node.names)]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            strings.append(node.value)
    return imports, strings
