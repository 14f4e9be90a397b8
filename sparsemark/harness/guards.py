"""Further checks for a user's own variant, of mistakes that would spoil a time unseen."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from itertools import filterfalse
from typing import Any

import numpy as np

from sparsemark.cuda import clocks, runtime
from sparsemark.errors import UserError
from sparsemark.harness.catalog import Catalog
from sparsemark.harness.spec import Problem, Reporting, Run, Verdict


def checksums(problem: Problem) -> list[int]:
    """Of the arrays that all its variants share."""
    arrays = map(runtime.to_host, _arrays_in((problem.pattern, problem.operands)))
    return [zlib.crc32(array.ravel().view(np.uint8)) for array in arrays]


def _arrays_in(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray) or type(value).__name__ == "ndarray":  # CuPy's too.
        yield from [] if value.dtype.hasobject else [value]
    elif is_dataclass(value):
        yield from _arrays_in([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _arrays_in(part)


def first_verdict(problem: Problem, result: Any, catalog: Catalog) -> Verdict:
    for file in filterfalse(catalog.covers, runtime.own_files):
        raise UserError(f"an edit of {file} would go unnoticed: name it in one string literal")
    try:
        return problem.judge(result)
    except (AttributeError, IndexError, TypeError) as error:
        if catalog.workloads:  # The fault may be the judge's.
            raise
        kind = type(result).__name__
        raise UserError(f"its run returns {kind}, which is not what docs/own.md lists") from error


def after_timing(run: Run, problem: Problem, clock: clocks.Clock, before: list[int]) -> None:
    restore = run.restore if isinstance(run, Reporting) else lambda: None
    if isinstance(clock, clocks.EventClock):
        restore()
        _check_stream(run, problem, clock)
    restore()
    if checksums(problem) != before:
        raise UserError("it changes its inputs, which all runs and variants share: copy them")


def _check_stream(run: Run, problem: Problem, clock: clocks.Clock) -> None:
    """Events miss work on a stream that theirs does not wait for. So must a copy made on theirs."""
    copies = []

    def poison_run_and_copy() -> None:
        problem.poison()
        result = run(*problem.operands, problem.out)
        copies.append(result.copy() if isinstance(result, type(problem.out)) else result)

    clock(poison_run_and_copy)
    if problem.judge(copies[0]).fault:
        raise UserError("its work is not in order with CuPy's current stream, which is timed")
