"""The workloads and variants there are: the shipped ones, and those in a user's own files."""

import sys
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from sparsemark.errors import UserError, unknown
from sparsemark.files import fingerprint
from sparsemark.harness.programs import Program
from sparsemark.harness.references import modules, used_by
from sparsemark.harness.spec import Variant, Workload, workload_named, workload_names


@dataclass(frozen=True)
class Own:
    """A name that a user's Python file defines."""

    file: Path
    name: str

    def load[Declared](self, kind: type[Declared]) -> Declared:
        names = vars(_module(self.file))
        if not isinstance(found := names.get(self.name), kind):
            others = ", ".join(name for name, value in names.items() if isinstance(value, kind))
            raise UserError(
                f"{self.file.name} defines no {kind.__name__} called {self.name}"
                + f"; it has {others}" * bool(others)
            )
        return found

    def check_imports(self) -> None:
        """Refuses a module beside it in whose stead Python would import another of that name."""
        for name in {name.partition(".")[0] for name in used_by(self.file)[1]} - {""}:
            if not (beside := [path.resolve() for path in modules(self.file.parent, name)]):
                continue
            other = getattr(find_spec(name), "origin", None)
            if other and Path(other).resolve() not in beside:
                raise UserError(
                    f"`import {name}` would get {other}, not the one beside {self.file.name}: "
                    f"write `from . import {name}`"
                )


@cache
def _module(file: Path) -> ModuleType:
    """It is run from its text, which the digest covers. Its folder is its package."""
    package = f"own_{fingerprint(str(file.parent))}"
    sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(file.parent)]
    module = ModuleType(f"{package}.{file.stem}")
    module.__file__, module.__package__, sys.modules[module.__name__] = str(file), package, module
    sys.path += [str(file.parent)] * (str(file.parent) not in sys.path)
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = "".join([f", line {f.lineno}" for f in frames if f.filename == str(file)][-1:])
        raise UserError(f"{file.name}{place}: {type(error).__name__}: {error}") from None
    return module


@dataclass(frozen=True)
class Catalog:
    workloads: Mapping[str, Own] = field(default_factory=dict)
    variants: Mapping[str, Mapping[str, Own | Program]] = field(default_factory=dict)
    """By workload, and by name."""

    def names(self) -> list[str]:
        return [*workload_names(), *self.workloads]

    def workload(self, name: str) -> Workload:
        if name not in self.names():
            raise unknown("workload", name, self.names())
        own = self.workloads.get(name)
        workload = own.load(Workload) if own else workload_named(name)
        if not (entries := self.variants.get(name)):
            return workload
        added = {
            variant: entry.load(Variant) if isinstance(entry, Own) else entry.variant()
            for variant, entry in entries.items()
        }
        return replace(workload, variants={**workload.variants, **added})

    def narrowed(self, workload: str, variants: Iterable[str]) -> "Catalog":
        """With only what these variants need, so that no other file is run or digested for them."""
        entries = self.variants.get(workload, {})
        return Catalog(
            {name: own for name, own in self.workloads.items() if name == workload},
            {workload: {name: entries[name] for name in sorted(set(variants) & set(entries))}},
        )

    def is_own(self, workload: str, variant: str) -> bool:
        return workload in self.workloads or variant in self.variants.get(workload, {})

    def covers(self, file: str) -> bool:
        """Whether the digest of its entries does."""
        own = (entry for entry in self.entries().values() if isinstance(entry, Own))
        return any(Path(file).resolve() in used_by(entry.file)[0] for entry in own)

    def entries(self) -> dict[str, Own | Program]:
        added = {
            f"{workload} {name}": entry
            for workload, entries in self.variants.items()
            for name, entry in entries.items()
        }
        return {**self.workloads, **added}
