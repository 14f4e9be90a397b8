"""The gradient of a stage by one of its operands, as another stage.

That of a destination's feature is a sum over rows; that of a source's is the same on the transpose;
and that of an edge's is a message. All recompute what they need, and keep nothing by edge.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

from sparsemark.ops.gsparse.derivatives import call, derivative, times, total
from sparsemark.ops.gsparse.language import Expression, Operator, fold, names_in
from sparsemark.ops.gsparse.stages import Feature, Stage

RESULT = "v.result"
LEVEL = "v.level"
"""The logarithm of a softmax's denominator."""
WINNER = "v.winner"
ENTRY = "e.number"
"""This and WINNER hold the low 32 bits of entries' numbers."""


@dataclass(frozen=True)
class Gradient:
    stage: Stage
    """Its result still has the heads and columns over which the operand was broadcast."""
    operands: tuple[str, ...]
    """For each of its features, the name in the forward stage's terms."""
    transposed: bool


def upstream_of(stage: Stage) -> str:
    """The name of the result's gradient. For a mean, it comes divided by the rows' lengths."""
    return "v.gradient" if stage.operator.reducer else "e.gradient"


@lru_cache(256)
def gradient(stage: Stage, position: int) -> Gradient:
    feature, heads, columns = stage.features[position], stage.heads, stage.columns
    known = {
        one.name: one
        for one in (
            *stage.features,
            replace(stage.result, name=upstream_of(stage)),
            replace(stage.result, name=RESULT),
            Feature(LEVEL, heads, 1, "fp32"),
            Feature(WINNER, heads, columns, "fp32"),
            Feature(ENTRY, 1, 1, "fp32"),
        )
    }
    message, side = _message(stage, feature.name), feature.name[0]
    if not any(names_in(message)):  # A stage needs an operand.
        message = call("scaled", upstream_of(stage), 0.0)
    operands = tuple(dict.fromkeys(names_in(message)))
    sides = {"u": "v", "v": "u"} if side == "u" else {}
    names = {name: sides.get(name[0], name[0]) + name[1:] for name in operands}
    message = fold(message, lambda leaf: names.get(leaf) or leaf, call)

    dot = side == "e" and feature.columns < columns
    result = Feature("out", heads, 1 if dot else columns, "fp32")
    if result.width == feature.width:
        result = replace(result, precision=feature.precision)
    features = tuple(replace(known[name], name=names[name]) for name in operands)
    operator = Operator(message, None if side == "e" else "sum")
    return Gradient(Stage(operator, dot, features, heads, columns, result), operands, side == "u")


def _message(stage: Stage, name: str) -> Expression:
    operator, upstream = stage.operator, upstream_of(stage)
    through_message = derivative(operator.message, name, upstream)
    if operator.reducer in ("max", "min"):
        return call("scaled", through_message, call("same", ENTRY, WINNER))
    if operator.score is None:
        return through_message
    surplus = times(upstream, call("sub", operator.message, RESULT))
    terms = [through_message, derivative(operator.score, name, surplus)]
    weight = call("exp", call("sub", operator.score, LEVEL))
    return call("scaled", total([term for term in terms if term != 0.0]), weight)
