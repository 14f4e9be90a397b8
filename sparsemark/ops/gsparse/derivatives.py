"""The derivative of an expression, as an expression. At a kink it is what PyTorch gives.

It uses three functions that users cannot write: `above(a, b)` is 1 if a > b and else 0,
`same(a, b)` is 1 if their bits are equal, and `scaled(a, b)` is a·b, but 0 wherever b is.
"""

from collections.abc import Callable
from functools import reduce

from sparsemark.ops.gsparse.language import Apply, Expression, names_in


def call(function: str, *arguments: Expression) -> Expression:
    return Apply(function, arguments)


def times(a: Expression, b: Expression) -> Expression:
    return b if a == 1.0 else a if b == 1.0 else call("mul", a, b)


def total(terms: list[Expression]) -> Expression:
    return reduce(lambda a, b: call("add", a, b), terms) if terms else 0.0


def _sign(a: Expression, b: Expression) -> Expression:
    return call("sub", call("above", a, b), call("above", b, a))


def _share(a: Expression, b: Expression) -> Expression:
    """Of a in max(a, b): a tie is halved."""
    return times(0.5, call("add", 1.0, _sign(a, b)))


def _power(y: Expression, a: Expression, b: Expression) -> tuple[Expression, ...]:
    lower = b - 1 if isinstance(b, float) else call("sub", b, 1.0)
    by_base = call("scaled", a if lower == 1.0 else call("pow", a, lower), b)
    return by_base, call("scaled", call("log", a), y)


PARTIALS: dict[str, Callable[..., tuple[Expression, ...]]] = {
    "add": lambda y, a, b: (1.0, 1.0),
    "sub": lambda y, a, b: (1.0, -1.0),
    "mul": lambda y, a, b: (b, a),
    "div": lambda y, a, b: (call("div", 1.0, b), call("neg", call("div", y, b))),
    "pow": _power,
    "max": lambda y, a, b: (_share(a, b), _share(b, a)),
    "min": lambda y, a, b: (_share(b, a), _share(a, b)),
    "neg": lambda y, a: (-1.0,),
    "abs": lambda y, a: (_sign(a, 0.0),),
    "exp": lambda y, a: (y,),
    "log": lambda y, a: (call("div", 1.0, a),),
    "sqrt": lambda y, a: (call("div", 0.5, y),),
    "sin": lambda y, a: (call("cos", a),),
    "cos": lambda y, a: (call("neg", call("sin", a)),),
    "tanh": lambda y, a: (call("sub", 1.0, times(y, y)),),
    "sigmoid": lambda y, a: (times(y, call("sub", 1.0, y)),),
    "relu": lambda y, a: (call("above", a, 0.0),),
    "leaky_relu": lambda y, a, slope: (
        call("add", slope, times(call("above", a, 0.0), call("sub", 1.0, slope))),
        call("min", a, 0.0),
    ),
}
"""By function: from its value and its arguments, its derivative by each argument."""
SELECTING = ("relu", "max", "min")
"""What they do not select has no effect, even if the factor before it is infinite."""


def derivative(expression: Expression, name: str, factor: Expression = 1.0) -> Expression:
    """`factor` times the derivative by an operand, element by element. There must be no `dot`."""
    if not isinstance(expression, Apply):
        return factor if expression == name else 0.0
    function, arguments = expression.function, expression.arguments
    terms = []
    for argument, own in zip(arguments, PARTIALS[function](expression, *arguments), strict=True):
        if name in names_in(argument):
            passed = call("scaled", factor, own) if function in SELECTING else times(factor, own)
            terms.append(derivative(argument, name, passed))
    return total(terms)
