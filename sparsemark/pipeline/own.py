"""The config's own workloads, variants and programs, as a catalog that has been checked."""

from pathlib import Path

from sparsemark import columns
from sparsemark.errors import UserError, at, unknown
from sparsemark.harness import exchange
from sparsemark.harness.catalog import Catalog, Own
from sparsemark.harness.programs import Program
from sparsemark.harness.spec import Axis, Variant, Workload, workload_names
from sparsemark.pipeline.config import Config, ProgramSection


def catalog_of(config: Config) -> Catalog:
    workloads = {}
    for name, text in config.workloads.items():
        with at(f"workloads.{name}"):
            if name in workload_names():
                raise UserError("a shipped workload has that name: choose another")
            workloads[name] = _own(text, "WORKLOAD")
            _check_axes(workloads[name].load(Workload))
            workloads[name].check_imports()
    catalog = Catalog(workloads)
    variants: dict[str, dict[str, Own | Program]] = {}
    for workload, entries in config.variants.items():
        if workload not in catalog.names():
            raise UserError(f"config.variants: {unknown('workload', workload, catalog.names())}")
        declared, variants[workload] = catalog.workload(workload), {}
        for name, given in entries.items():
            with at(f"variants.{workload}.{name}"):
                if name in declared.variants:
                    raise UserError(f"{workload} has a variant of that name: choose another")
                entry = _own(given, "VARIANT") if isinstance(given, str) else _program(given)
                if isinstance(entry, Program):
                    entry.check(declared.parameters)
                _check_axes(Catalog(workloads, {workload: {name: entry}}).workload(workload))
                if isinstance(entry, Own):
                    entry.check_imports()
                variants[workload][name] = entry
    return Catalog(workloads, variants)


def _own(text: str, usual: str) -> Own:
    file, _, name = text.partition(".py:")
    path = Path(f"{file}.py" if name else text).expanduser()
    if path.suffix != ".py":
        raise UserError(f"{text} is no Python file: write FILE.py or FILE.py:NAME")
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    return Own(path.resolve(), name or usual)


def _program(section: ProgramSection) -> Program:
    if taken := sorted(set(section.options) & set(exchange.NAMES)):
        raise UserError(f"an option cannot be called {taken[0]}, which is a placeholder")
    options = {name: tuple(values) for name, values in section.options.items()}
    return Program(tuple(section.command), section.gpu, options, tuple(section.files))


def _check_axes(workload: Workload) -> None:
    """Each becomes a column. A parameter `seed` stands in for the config's."""
    for name, variant in workload.variants.items():
        if not isinstance(variant, Variant):
            raise UserError(f"its variant {name} must be a Variant(plan, summary)")
        for key, axis in {**workload.parameters, **variant.options}.items():
            if not isinstance(axis, Axis):
                raise UserError(f"{key} must be one_of({axis!r}, ...) or an Axis")
            if (
                isinstance(axis.default, float)
                and isinstance(axis.limits[0], int)
                and not axis.choices
            ):
                raise UserError(
                    f"{key} is a real number, so its Axis needs limits such as (0.0, 1.0)"
                )
    options = {option for variant in workload.variants.values() for option in variant.options}
    for name in sorted(options & set(workload.parameters)):
        raise UserError(f"{name} is both a parameter and an option")
    for name in sorted({*options, *(set(workload.parameters) - {"seed"})} & columns.RESERVED):
        raise UserError(f"a parameter or option cannot be called {name}: the tables use that name")
