"""Grids of parameters and options, and the cases that they stand for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod

from sparsemark.errors import UserError, unknown
from sparsemark.harness.catalog import Catalog
from sparsemark.harness.spec import Axis, Value, Workload

Grid = Mapping[str, object]
"""By name, one value or a list of them."""
Known = dict[tuple[Value, ...], int]
"""One workload's published answers, by `Workload.answer_key`."""

MOST_CASES = 100_000


@dataclass(frozen=True)
class Case:
    parameters: dict[str, Value]
    variant: str
    options: dict[str, Value]

    def __str__(self) -> str:
        given = (self.parameters | self.options).items()
        return " ".join(
            [self.variant, *(f"{n}={value}" for n, value in given if value is not None)]
        )


def expand(workload: Workload, parameters: Grid, variants: Mapping[str, Grid]) -> list[Case]:
    """All cases, with those that can share a `Problem` next to each other."""
    for name in variants:
        if name not in workload.variants:
            raise unknown("variant", name, workload.variants)
    settings = [
        (name, options)
        for name in sorted(variants, key=lambda name: workload.variants[name].gpu)
        for options in _sound(
            _points(f"{name} option", workload.variants[name].options, variants[name]),
            workload.variants[name].conflict,
            f"{name}: ",
        )
    ]
    points = _sound(_points("parameter", workload.parameters, parameters), workload.conflict)
    _limit(len(points) * len(settings))
    return [Case(point, name, options) for point in points for name, options in settings]


def known_cell(key: str, catalog: Catalog) -> tuple[str, tuple[Value, ...]]:
    """The workload and parameters of a text like `ktruss k=5`. Others take their defaults."""
    name, *settings = key.split() or [key]
    grid = dict(setting.partition("=")[::2] for setting in settings)
    if len(grid) < len(settings):
        raise UserError(f"{key!r} names a parameter twice")
    workload = catalog.workload(name)
    (point,) = _points("parameter", workload.parameters, grid)
    return name, workload.answer_key(point)


def _sound(
    points: list[dict[str, Value]], conflict: Callable[..., str | None], owner: str = ""
) -> list[dict[str, Value]]:
    if sound := [point for point in points if not conflict(**point)]:
        return sound
    raise UserError(f"{owner}{conflict(**points[0])}")


def _points(kind: str, axes: Mapping[str, Axis], grid: Grid) -> list[dict[str, Value]]:
    values = {name: axis.defaults() for name, axis in axes.items()}
    for name, given in grid.items():
        if name not in axes:
            raise unknown(kind, name, axes)
        listed = given if isinstance(given, list) else [given]
        if not listed:
            raise UserError(f"{name} has an empty list of values")
        values[name] = list(dict.fromkeys(axes[name].parse(name, value) for value in listed))
    _limit(prod(map(len, values.values())))
    return [dict(zip(values, point, strict=True)) for point in product(*values.values())]


def _limit(cases: int) -> None:
    if cases > MOST_CASES:
        raise UserError(f"the grid has {cases} cases a data set, and the limit is {MOST_CASES}")
