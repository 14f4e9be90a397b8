"""A digest of the code that a workload's measurements depend on, found without running it."""

import ast
import hashlib
from functools import cache
from pathlib import Path

from sparsemark.cuda.sources import source_of
from sparsemark.files import PACKAGE
from sparsemark.harness import spec

MEASURING = ("sparsemark.harness.worker", "sparsemark.harness.isolation")


@cache
def code_digest(workload: str) -> str:
    """Covers the workload's module, the measuring code, their imports and the kernels they name."""
    texts: dict[str, str] = {}
    waiting = [f"{spec.PACKAGE}.{workload}", *MEASURING]
    while waiting:
        name = waiting.pop()
        if name in texts:
            continue
        if name.endswith(".cu"):
            texts[name] = source_of(name)
        elif path := _file_of(name):
            texts[name] = path.read_text()
            waiting += _references(texts[name])
    return hashlib.sha256(repr(sorted(texts.items())).encode()).hexdigest()[:16]


def _file_of(module: str) -> Path | None:
    """A module of this package. `__init__` files hold nothing that is measured."""
    top, *parts = module.split(".")
    path = PACKAGE.joinpath(*parts).with_suffix(".py")
    return path if top == PACKAGE.name and parts and path.is_file() else None


@cache
def _references(code: str) -> list[str]:
    """The names that code imports, at any depth, and its strings that name a kernel's file."""
    names = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Constant) and str(node.value).endswith(".cu"):
            names += [str(node.value)] * ("/" in str(node.value) and " " not in str(node.value))
    return names
