"""An operator, planned for one matrix and one shape of operands."""

import weakref
from collections.abc import Mapping
from typing import Any

from sparsemark.cuda import runtime
from sparsemark.cuda.sources import source_of
from sparsemark.data.csr import Array
from sparsemark.errors import UserError, unknown
from sparsemark.ops import arrays
from sparsemark.ops.gsparse import heuristic, tuner
from sparsemark.ops.gsparse.execution import execution_of, kernels_for
from sparsemark.ops.gsparse.language import Operator
from sparsemark.ops.gsparse.pattern import Pattern
from sparsemark.ops.gsparse.schedule import Schedule
from sparsemark.ops.gsparse.stages import Shape, Stage, result_shape, stages_of

Request = str | Schedule | Mapping[str, Any]
"""`auto`, `heuristic`, `tuned` or `plain`; a whole schedule; or changes to the heuristic's."""


def schedule_for(pattern: Pattern, stage: Stage, request: Request) -> Schedule:
    if isinstance(request, Schedule):
        return request
    if isinstance(request, Mapping):
        for_teams = request and request.get("form", "teams") == "teams"
        base = (heuristic.for_teams if for_teams else heuristic.choose)(pattern, stage)
        return base.amended(request)
    if request not in (choices := ("auto", "heuristic", "tuned", "plain")):
        raise unknown("schedule", request, choices)
    if request == "plain":
        return Schedule(registers=48)  # Or its unrolled loop takes so many that few warps run.
    if request != "heuristic" and (known := tuner.recall(pattern, stage)):
        return known
    if request != "tuned":
        return heuristic.choose(pattern, stage)
    tuner.remember(pattern, stage, found := tuner.tune(pattern, stage).schedule)
    return found


def _wait_for(streams: dict[int, Any]) -> None:
    """The pool reuses freed memory at once on its own stream, though others may still read it."""
    if len(streams) > 1:
        for stream in list(streams.values()):
            stream.synchronize()


class Program:
    """Call it with the operands as keywords. It may run on several streams at once."""

    def __init__(
        self,
        operator: Operator,
        pattern: Pattern,
        shapes: Mapping[str, Shape],
        precision: str = "fp32",
        schedule: Request = "auto",
        for_dots: Request | None = None,
    ) -> None:
        """`shapes` are the operands' without their first axis. Explicit schedules are for the last
        stage; any dot products before it get `for_dots`, or else the heuristic's."""
        *dots, last = stages_of(operator, shapes, precision)
        for_dots = for_dots or (schedule if isinstance(schedule, str) else "heuristic")
        self.executions = [
            execution_of(
                pattern,
                stage,
                schedule_for(pattern, stage, schedule if stage is last else for_dots),
            )
            for stage in (*dots, last)
        ]
        self._shapes = {name: (pattern.count_of(name), *shape) for name, shape in shapes.items()}
        self._operator, self._pattern, self._precision = operator, pattern, precision
        self.shape = (
            pattern.count_of("v" if operator.reducer else "e"),
            *result_shape(last, shapes),
        )
        pattern.note_stream()
        runtime.current_stream().synchronize()  # The plan may be used on another stream next.
        weakref.finalize(self, _wait_for, pattern.streams).atexit = False

    @property
    def schedule(self) -> Schedule:
        return self.executions[-1].schedule

    @property
    def source(self) -> str:
        """The CUDA C++ of each stage, as it is compiled for aligned operands."""
        stages = (kernels_for(self._pattern, one.stage, one.schedule) for one in self.executions)
        return "\n".join(f"// {' '.join(k.flags)}\n{source_of(k.file, k.prelude)}" for k in stages)

    def __call__(self, *, out: Any = None, **operands: Any) -> Any:
        xp, model = runtime.arrays(), next(iter(operands.values()), None)
        with arrays.callers_stream((*operands.values(), out)):
            self._pattern.note_stream()
            given = self.checked(operands)
            given = {name: xp.ascontiguousarray(array) for name, array in given.items()}
            out = arrays.empty_like(model, self.shape) if out is None else out
            target = self._checked("out", out, self.shape)
            if not target.flags.c_contiguous or any(
                arrays.overlap(target, a) for a in given.values()
            ):
                raise UserError("out must be contiguous, and share no memory with an operand")
            edges = None
            if self._operator.with_edges:
                edges = arrays.empty_like(out, self.shape, self._pattern.indptr.itemsize)

            *dots, last = self.executions
            for dot in dots:
                result = dot.stage.result
                given[result.name] = xp.empty((self._pattern.entries, result.heads), "float32")
                dot([given[feature.name] for feature in dot.stage.features], given[result.name])
            winners = None if edges is None else arrays.on_device("edges", edges)
            last([given[feature.name] for feature in last.stage.features], target, winners)
        return out if edges is None else (out, edges)

    def checked(self, operands: Mapping[str, Any]) -> dict[str, Array]:
        """As device arrays, if they are those that it was planned for."""
        if operands.keys() != self._shapes.keys():
            raise UserError(
                f"the operator takes {', '.join(self._shapes)}, but got {', '.join(operands)}"
            )
        return {name: self._checked(name, operands[name], self._shapes[name]) for name in operands}

    def _checked(self, name: str, value: Any, shape: Shape) -> Array:
        if (precision := arrays.precision_of(name, value)) != self._precision:
            raise UserError(f"{name} is {precision}, but the operator is {self._precision}")
        if tuple(value.shape) != shape:
            raise UserError(f"{name} has the shape {tuple(value.shape)}, but {shape} is needed")
        return arrays.on_device(name, value)
