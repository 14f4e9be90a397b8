"""From an operator and its operands' shapes to the kernels that compute it.

A feature has the shape (), (columns,) or (heads, columns), and shapes broadcast as in NumPy. A dot
product inside a larger expression becomes a stage of its own, whose result, one fp32 for each edge
and head, is an operand of the next.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from sparsemark.errors import UserError, unknown
from sparsemark.ops.gsparse.language import (
    REDUCERS,
    Apply,
    Expression,
    Operator,
    fold,
    is_dot,
    names_in,
    steps_of,
)

ITEM_BYTES = {"fp32": 4, "fp16": 2, "bf16": 2}
MOST_COLUMNS = 1 << 24

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Feature:
    name: str
    heads: int
    columns: int
    precision: str

    @property
    def width(self) -> int:
        return self.heads * self.columns


@dataclass(frozen=True)
class Stage:
    """One kernel's work. Its expressions hold no dot product."""

    operator: Operator
    dot: bool
    """Whether each edge's message is summed over its columns."""
    features: tuple[Feature, ...]
    heads: int
    columns: int
    """Of a message."""
    result: Feature

    @property
    def width(self) -> int:
        return self.heads * self.columns

    @cached_property
    def steps(self) -> int:
        """The operations for one element of one entry."""
        return max(1, steps_of(self.operator.message) + steps_of(self.operator.score or 0.0))

    @cached_property
    def is_plain_dot(self) -> bool:
        """Whether it is the dot product of a source's feature and a destination's."""
        names = tuple(feature.name for feature in self.features)
        whole = all(feature.columns == self.width for feature in self.features)
        ends = sorted(name[0] for name in names) == ["u", "v"]
        return self.dot and whole and ends and self.operator.message == Apply("mul", names)

    @cached_property
    def is_plain_scalar(self) -> bool:
        """Whether it only reduces one number for each entry, which no destination enters."""
        reduces = self.operator.reducer in REDUCERS and not self.operator.with_edges
        return reduces and self.width == 1 and all(f.name[0] != "v" for f in self.features)

    @cached_property
    def gathered(self) -> int | None:
        """The position of the first source feature that has all a message's columns."""
        wide = (f.name[0] == "u" and f.width == self.width and f.columns > 1 for f in self.features)
        return next((position for position, fits in enumerate(wide) if fits), None)


def stages_of(operator: Operator, shapes: Mapping[str, Shape], precision: str) -> list[Stage]:
    """In the order in which they run. The last one's result is the operator's."""
    if precision not in ITEM_BYTES:
        raise unknown("precision", precision, ITEM_BYTES)
    if set(shapes) != set(operator.operands()):
        raise UserError(
            f"the operator takes {', '.join(operator.operands())}, "
            f"but got {', '.join(shapes) or 'no operand'}"
        )
    per_head = _per_head(operator, shapes)
    features = {
        name: _feature(name, (*shape, 1) if name in per_head else shape, precision)
        for name, shape in shapes.items()
    }
    stages: list[Stage] = []

    def add_stage(part: Operator, dot: bool, name: str, result_precision: str) -> str:
        own = tuple(features[operand] for operand in part.operands())
        heads, columns = _broadcast(own)
        features[name] = Feature(name, heads, 1 if dot else columns, result_precision)
        stages.append(Stage(part, dot, own, heads, columns, features[name]))
        return name

    def hoist(function: str, *arguments: Expression) -> Expression:
        if function != "dot":
            return Apply(function, arguments)
        return add_stage(Operator(Apply("mul", arguments), None), True, f"e.{len(stages)}", "fp32")

    message = fold(operator.message, lambda leaf: leaf, hoist)
    if operator.reducer is None and is_dot(operator.message):
        stages[-1] = replace(stages[-1], result=replace(stages[-1].result, precision=precision))
        return stages
    score = None if operator.score is None else fold(operator.score, lambda leaf: leaf, hoist)
    for name in names_in(score):
        if features[name].columns > 1:
            raise UserError(f"a score is one number for each head, but {name} is {shapes[name]}")
    add_stage(replace(operator, message=message, score=score), False, "out", precision)
    return stages


def result_shape(last: Stage, shapes: Mapping[str, Shape]) -> Shape:
    """As many axes as the operand with the most. A dot product leaves an axis of 1."""
    axes = max(map(len, shapes.values()))
    return (last.result.heads, last.result.columns)[2 - axes :]


def _per_head(operator: Operator, shapes: Mapping[str, Shape]) -> set[str]:
    """Beside features that have heads, a score's (heads,) stands for (heads, 1)."""
    if operator.score is None or max(map(len, shapes.values())) < 2:
        return set()
    outside_dots = fold(
        operator.score,
        lambda leaf: set(names_in(leaf)),
        lambda function, *names: set() if function == "dot" else set().union(*names),
    )
    return {name for name in outside_dots if len(shapes[name]) == 1}


def _feature(name: str, shape: Shape, precision: str) -> Feature:
    if len(shape) > 2 or not 1 <= math.prod(shape) <= MOST_COLUMNS:
        raise UserError(
            f"{name} has the feature shape {shape}, but a feature is (), (columns,) or "
            f"(heads, columns), with 1 to {MOST_COLUMNS} elements"
        )
    heads, columns = (1, 1, *shape)[-2:]
    return Feature(name, heads, columns, precision)


def _broadcast(features: tuple[Feature, ...]) -> tuple[int, int]:
    heads, columns = max(f.heads for f in features), max(f.columns for f in features)
    if any(f.heads not in (1, heads) or f.columns not in (1, columns) for f in features):
        listed = ", ".join(f"{f.name} {f.heads} x {f.columns}" for f in features)
        raise UserError(f"these heads x columns do not broadcast: {listed}")
    if heads * columns > MOST_COLUMNS:
        raise UserError(f"a message may have up to {MOST_COLUMNS} elements")
    return heads, columns
