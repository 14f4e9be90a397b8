"""A digest of the code that a job's measurements depend on."""

from functools import cache
from pathlib import Path

from sparsemark.cuda.sources import source_of
from sparsemark.files import PACKAGE, fingerprint, sha256_of
from sparsemark.harness import spec
from sparsemark.harness.catalog import Catalog, Own
from sparsemark.harness.references import is_code, references, used_by

MEASURING = ("sparsemark.harness.worker", "sparsemark.harness.isolation")


def code_digest(workload: str, catalog: Catalog) -> str:
    """Covers the workload's module, the measuring code and the catalog's entries, with what they
    import and the kernels and files that they name. It does not depend on where they lie."""
    modules, own = {f"{spec.PACKAGE}.{workload}", *MEASURING}, {}
    for name, entry in catalog.entries().items():
        if isinstance(entry, Own):
            files, own[name] = [entry.file], [entry.name]
        else:
            texts = (text for one in entry.command for text in {one, one.rpartition("=")[2]})
            files = [
                *map(Path, filter(is_code, texts)),
                *filter(Path.is_file, map(Path, entry.files)),
            ]
            own[name] = [*entry.command, repr(entry.gpu)]
        found = [_own_code(file.resolve()) for file in files]
        own[name] += sorted(content for contents, _ in found for content in contents)
        modules.update(*(imported for _, imported in found))
    return fingerprint([_shipped(frozenset(modules)), own])


def forget() -> None:
    """The next digest reads the files again."""
    _shipped.cache_clear()
    _own_code.cache_clear()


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
            imports, strings = references(texts[name])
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
    files, imported = used_by(file)
    return [
        fingerprint(source_of(str(path))) if path.suffix in (".cu", ".cuh") else sha256_of(path)
        for path in files
    ], imported
