"""The language of messages: Python expressions over the features of an edge and its two ends.

A name that begins with `u` is a feature of the source (an entry's column), with `v` of the
destination (its row), and with `e` of the edge. The text is parsed, never executed.
"""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import permutations

from sparsemark.errors import UserError, unknown

MOST_OPERANDS = 8
MOST_CHARACTERS = 500
OPERAND_NAME = re.compile(r"[uve]([0-9]*|_[A-Za-z0-9_]+)")
GAT_SLOPE = 0.2
GAT_SCORE = f"leaky_relu(u_score + v_score, {GAT_SLOPE})"
REDUCERS = ("sum", "mean", "max", "min")
ARITIES = {
    **dict.fromkeys(("abs", "exp", "log", "sqrt", "sin", "cos", "tanh", "sigmoid", "relu"), 1),
    **dict.fromkeys(("leaky_relu", "max", "min", "dot"), 2),
}
OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
SHORTHANDS = {
    **{f"copy_{side}": side for side in "uev"},
    **{
        f"{a}_{name}_{b}": form.format(a, b)
        for a, b in permutations("uev", 2)
        for name, form in {
            "add": "{} + {}",
            "sub": "{} - {}",
            "mul": "{} * {}",
            "div": "{} / {}",
            "dot": "dot({}, {})",
        }.items()
    },
}
"""DGL's built-in functions."""


@dataclass(frozen=True)
class Apply:
    function: str
    arguments: tuple["Expression", ...]


Expression = str | float | Apply
"""An operand's name, a constant, or a function of expressions."""


@dataclass(frozen=True)
class Operator:
    """What to compute, whatever the shapes and the schedule."""

    message: Expression
    reducer: str | None
    """One of REDUCERS or "softmax"; None leaves a message on each edge."""
    score: Expression | None = None
    """For "softmax"."""
    with_edges: bool = False
    with_levels: bool = field(default=False, repr=False)
    """For "softmax": also give the logarithm of each denominator. Tuning ignores it."""

    def operands(self) -> list[str]:
        return list(dict.fromkeys([*names_in(self.message), *names_in(self.score)]))

    def __post_init__(self) -> None:
        if self.with_edges and self.reducer not in ("max", "min"):
            raise UserError(f"only max and min have a winning edge, and {self.reducer} has none")


def fold[T](expression: Expression, leaf: Callable[..., T], apply: Callable[..., T]) -> T:
    """Evaluate from the leaves up: `apply` gets a function's name and its arguments' values."""
    if not isinstance(expression, Apply):
        return leaf(expression)
    return apply(expression.function, *(fold(a, leaf, apply) for a in expression.arguments))


def steps_of(expression: Expression) -> int:
    """The number of its operations."""
    return fold(expression, lambda _: 0, lambda _, *inner: 1 + sum(inner))


def names_in(expression: Expression | None) -> Iterator[str]:
    if isinstance(expression, str):
        yield expression
    elif isinstance(expression, Apply):
        for argument in expression.arguments:
            yield from names_in(argument)


def is_dot(expression: Expression) -> bool:
    return isinstance(expression, Apply) and expression.function == "dot"


def parse(text: str) -> Expression:
    return _lower(_syntax(text))


@lru_cache(256)
def spmm(message: str, reduce: str | None = None, with_edges: bool = False) -> Operator:
    """The reducer may also be written around the message, as in `max(u * e)`. Else it is sum."""
    match tree := _syntax(message):
        case ast.Call(ast.Name(name), [inner], []) if name in REDUCERS:
            if reduce not in (None, name):
                raise UserError(f"{message} names the reducer {name}, but `reduce` is {reduce}")
            tree, reduce = inner, name
    if (reduce := reduce or "sum") not in REDUCERS:
        raise unknown("reducer", reduce, REDUCERS)
    return _limited(Operator(_lower(tree), reduce, with_edges=with_edges))


@lru_cache(256)
def sddmm(message: str) -> Operator:
    return _limited(Operator(parse(message), None))


@lru_cache(256)
def attention(score: str, message: str) -> Operator:
    return _limited(Operator(parse(message), "softmax", parse(score)))


def _limited(operator: Operator) -> Operator:
    if not 1 <= len(operator.operands()) <= MOST_OPERANDS:
        raise UserError(f"an operator needs 1 to {MOST_OPERANDS} operands")
    return operator


def _syntax(text: str) -> ast.expr:
    if len(text) > MOST_CHARACTERS:
        raise UserError(f"an expression may have up to {MOST_CHARACTERS} characters")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        raise UserError(f"{text!r} is not a Python expression") from None


def _lower(node: ast.expr, depth: int = 0) -> Expression:
    if depth > 100:
        raise UserError("an expression may nest up to 100 deep")

    def apply(function: str, *arguments: ast.expr) -> Apply:
        return Apply(function, tuple(_lower(argument, depth + 1) for argument in arguments))

    match node:
        case ast.Name(name) if name in SHORTHANDS:
            return parse(SHORTHANDS[name])
        case ast.Name(name) if OPERAND_NAME.fullmatch(name):
            return name
        case ast.Name(name):
            raise unknown(
                "operand", name, ["u", "v", "e", "u_NAME", "v_NAME", "e_NAME", *SHORTHANDS]
            )
        case ast.Constant(int() | float() as value) if abs(value) < 3.4e38:
            return float(value)
        case ast.UnaryOp(ast.UAdd(), operand):
            return _lower(operand, depth + 1)
        case ast.UnaryOp(ast.USub(), operand):
            return apply("neg", operand)
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            return apply(OPERATORS[type(operator)], left, right)
        case ast.Call(ast.Name(name), arguments, []):
            if name in REDUCERS and len(arguments) == 1:
                raise UserError(f"{name}(...) reduces, which a message cannot: give reduce={name}")
            if name not in ARITIES:
                raise unknown("function", name, ARITIES)
            if len(arguments) != ARITIES[name]:
                raise UserError(f"{name} takes {ARITIES[name]} arguments, not {len(arguments)}")
            result = apply(name, *arguments)
            if name == "dot" and not any(names_in(result)):
                raise UserError("dot needs an operand")
            return result
    raise UserError(
        f"{ast.unparse(node)!r} is not in the language, which has + - * / **, fp32 numbers, "
        f"operands and the functions {', '.join(ARITIES)}"
    )
