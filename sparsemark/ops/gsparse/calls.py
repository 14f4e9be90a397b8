"""The operators as functions. docs/operators.md is their manual."""

from collections.abc import Mapping
from typing import Any

from sparsemark.errors import UserError
from sparsemark.ops import arrays
from sparsemark.ops.gsparse import language
from sparsemark.ops.gsparse.language import Operator
from sparsemark.ops.gsparse.matrix import Matrix
from sparsemark.ops.gsparse.program import Program, Request


def spmm(
    matrix: Any,
    message: str = "u_mul_e",
    reduce: str | None = None,
    *,
    return_edges: bool = False,
    schedule: Request = "auto",
    out: Any = None,
    **operands: Any,
) -> Any:
    """For each row, the `sum`, `mean`, `max` or `min` of its entries' messages; 0 if it has none.

    With `return_edges`, also the entry that won each element of a max or min, or -1.
    """
    return _run(
        language.spmm(_text(message), reduce, return_edges), matrix, schedule, out, operands
    )


def sddmm(
    matrix: Any,
    message: str = "u_dot_v",
    *,
    schedule: Request = "auto",
    out: Any = None,
    **operands: Any,
) -> Any:
    """Each entry's message, in the order of the entries."""
    return _run(language.sddmm(_text(message)), matrix, schedule, out, operands)


def attention(
    matrix: Any,
    score: str = language.GAT_SCORE,
    message: str = "u",
    *,
    schedule: Request = "auto",
    out: Any = None,
    **operands: Any,
) -> Any:
    """For each row and head, the sum of its messages weighted by the softmax of their scores."""
    return _run(language.attention(_text(score), _text(message)), matrix, schedule, out, operands)


def _text(expression: object) -> str:
    if not isinstance(expression, str):
        raise UserError(
            f"an expression is text, not {type(expression).__name__}, and operands are keywords: "
            'spmm(A, "u * e", u=x, e=w)'
        )
    return expression


def _run(
    operator: Operator, matrix: Any, schedule: Request, out: Any, operands: dict[str, Any]
) -> Any:
    """A `Matrix` keeps the plan; any other matrix is checked and planned for this call alone."""
    if not operands:
        raise UserError(f"the operator takes {', '.join(operator.operands())} as keywords")
    precision, *_ = (arrays.precision_of(name, value) for name, value in operands.items())
    shapes = {name: tuple(value.shape[1:]) for name, value in operands.items()}
    if not isinstance(matrix, Matrix):
        matrix = Matrix(matrix)
        matrix.pattern.single_use = schedule == "auto"
    request = frozenset(schedule.items()) if isinstance(schedule, Mapping) else schedule
    use = (operator, frozenset(shapes.items()), precision)
    key = (*use, request)
    program = matrix.programs.get(key)
    if program is None:
        program = matrix.programs[key] = Program(
            operator, matrix.pattern, shapes, precision, schedule
        )
        if schedule == "tuned":
            matrix.programs[(*use, "auto")] = program
    matrix.last_program = program
    if not any(map(arrays.needs_gradient, (*operands.values(), out))):
        return program(out=out, **operands)
    if out is not None:
        raise UserError("a call with `out` cannot record gradients: leave it out, or detach")
    from sparsemark.ops.gsparse import autograd

    return autograd.recorded(matrix, program, operands)
