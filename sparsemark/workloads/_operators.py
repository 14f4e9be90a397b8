"""What `spmm`, `sddmm` and `attention` share: their inputs, their check, and our own variants."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sparsemark.data.csr import Array, Csr, from_keys, pack, row_of_entries
from sparsemark.data.draws import Draws
from sparsemark.errors import Unsupported, UserError
from sparsemark.harness.spec import Axis, Inputs, Offer, Problem, Reporting, Run, Variant, one_of
from sparsemark.ops.arrays import drawn, dtype_of
from sparsemark.ops.gsparse import heuristic, tuner
from sparsemark.ops.gsparse.language import Operator, sddmm, spmm
from sparsemark.ops.gsparse.matrix import Matrix
from sparsemark.ops.gsparse.pattern import Pattern
from sparsemark.ops.gsparse.program import Program, Request
from sparsemark.ops.gsparse.schedule import CHOICES, Schedule
from sparsemark.ops.gsparse.search import SEARCHES
from sparsemark.ops.gsparse.stages import ITEM_BYTES, Shape, Stage, result_shape, stages_of
from sparsemark.ops.gsparse.tasks import tasks_of
from sparsemark.workloads import _reference

WIDTH = Axis(128, limits=(1, 65536))
COMMON = {"precision": one_of(*ITEM_BYTES), "numbering": one_of("given", "locality")}

ABLATIONS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "order": {"order": "natural"},
    "split": {"split": 0},
    "twins": {"twins": 1},
    "vectors": {"vector": 1, "span": 1, "pad": 0},
    "unroll": {"unroll": 1},
    "fit": {"lanes": 32, "team": 32, "span": 1},
    "slicing": {"slicing": 0},
}


@dataclass(frozen=True)
class Setting:
    """All that a plan sees."""

    matrix: Csr
    operator: Operator
    shapes: Mapping[str, Shape]
    """In the order of a run's arguments."""
    precision: str

    @property
    def last_stage(self) -> Stage:
        return stages_of(self.operator, self.shapes, self.precision)[-1]

    def only(self, *operators: Operator) -> None:
        """For a baseline that is not general."""
        if self.operator not in operators:
            raise Unsupported("it has no such operator")

    def require(
        self, message: str, reduce: str | None = None, precision: str | None = None
    ) -> None:
        """The same by name, for a user's variant of `spmm` or `sddmm`."""
        self.only(spmm(message, reduce) if self.operator.reducer else sddmm(message))
        if precision not in (None, self.precision):
            raise Unsupported(f"it has only {precision}")


def message_axis(default: str) -> Axis:
    def check(text: str) -> None:
        if others := set(sddmm(text).operands()) - set("uev"):
            raise UserError(
                f"a workload's operands are u, e and v, not {', '.join(sorted(others))}"
            )

    return Axis(default, check_text=check)


def plain_shapes(operator: Operator, width: int) -> dict[str, Shape]:
    """An edge has one number, unless it is the only operand."""
    names = operator.operands()
    return {name: () if name == "e" and len(names) > 1 else (width,) for name in names}


def prepare(
    inputs: Inputs, operator: Operator, shapes: Mapping[str, Shape], precision: str, numbering: str
) -> Problem:
    xp, draws = inputs.xp, Draws(inputs.seed, inputs.xp)
    if xp is np and precision != "fp32":
        raise Unsupported("the CPU variants have only fp32")
    matrix = inputs.dataset.matrix
    matrix = _renumbered(matrix, xp) if numbering == "locality" else matrix.pattern_on(xp)
    counts = {"u": matrix.shape[1], "e": matrix.entries, "v": matrix.shape[0]}
    operands = {
        name: drawn(draws, (counts[name[0]], *shape), precision, stream)
        for stream, (name, shape) in enumerate(shapes.items(), 1)
    }
    setting = Setting(matrix, operator, shapes, precision)
    feature = result_shape(setting.last_stage, shapes)
    out = xp.empty((counts["v" if operator.reducer else "e"], *feature), dtype_of(precision))
    judge = _reference.judge_of(matrix, operator, operands, out, xp)
    arguments = tuple(operands.values())
    valued = replace(matrix, values=operands["e"] if shapes.get("e") == () else None)
    offer = partial(Offer, valued, operands=operands)
    return Problem(setting, arguments, out, judge, "fp64 reference", offer=offer)


def further_bytes(rows: int, entries: int, width: int, **texts: Any) -> int:
    """For operands, the result and its reference. `sddmm` has one for each entry."""
    by_entry = texts.get("message") == "copy_e" or "dot" not in texts.get("op", "dot")
    return 32 * width * (rows + entries * by_entry)


def _renumbered(matrix: Csr, xp: Any) -> Csr:
    """With rows and columns in our locality order, to show what baselines gain from that alone."""
    if xp is np or matrix.shape[0] != matrix.shape[1]:
        raise Unsupported("renumbering needs a GPU variant and a square matrix")
    matrix, pattern = matrix.pattern_on(xp), Matrix(matrix).pattern
    if pattern.banded:
        return matrix
    rank = xp.argsort(tasks_of(pattern, Schedule(order="locality")).rows).astype(np.int32)
    return from_keys(matrix.shape, pack(rank[row_of_entries(matrix, xp)], rank[matrix.indices]), xp)


def generated(setting: Setting, schedule: Request, **columns: Any) -> Run:
    return _planned(setting, Matrix(setting.matrix).pattern, schedule, **columns)


def plain(setting: Setting, registers: int) -> Run:
    """Like the other baselines, it does not pay for the library's check of the matrix."""
    schedule = Schedule(registers=registers)
    return _planned(setting, Pattern(setting.matrix), schedule, for_dots=schedule)


def _planned(
    setting: Setting,
    pattern: Pattern,
    schedule: Request,
    for_dots: Request | None = None,
    **columns: Any,
) -> Run:
    operands = (setting.shapes, setting.precision)
    program = Program(setting.operator, pattern, *operands, schedule, for_dots)

    def run(*arrays: Array) -> Array:
        return program(out=arrays[-1], **dict(zip(setting.shapes, arrays, strict=False)))

    return Reporting(run, lambda: {"schedule": str(program.schedule), **columns})


def scheduled(setting: Setting, **options: Any) -> Run:
    return generated(setting, {name: value for name, value in options.items() if value is not None})


def ablated(setting: Setting, without: str) -> Run:
    pattern = Matrix(setting.matrix).pattern
    if (form := heuristic.choose(pattern, setting.last_stage).form) != "teams":
        raise Unsupported(f"auto takes the form {form} here, which has none of these techniques")
    return _planned(setting, pattern, ABLATIONS[without])


def tune(setting: Setting, search: str, percent: int, trial: int, start: str) -> tuner.Tuning:
    return tuner.tune(
        Matrix(setting.matrix).pattern, setting.last_stage, search, percent, trial, start == "auto"
    )


def tuned(setting: Setting, choice: tuner.Tuning | None) -> Run:
    if choice is None:
        return generated(setting, "heuristic")
    return generated(setting, choice.schedule, tuning_ms=choice.times_ms, schedules=choice.space)


def on_cpu(setting: Setting, balance: str) -> Run:
    from sparsemark.ops.gsparse import cpu

    matrix, cuts = setting.matrix, cpu.cuts_of(setting.matrix, balance)
    kernel = cpu.kernel(setting.operator, bool(setting.shapes.get("e")))

    def run(*arrays: Array) -> Array:
        given = {
            name: a[:, None] if a.ndim == 1 else a
            for name, a in zip(setting.shapes, arrays, strict=False)
        }
        features = (given.get(name, np.zeros((1, 1), np.float32)) for name in "uev")
        kernel(cuts, matrix.indptr, matrix.indices, *features, arrays[-1])
        return arrays[-1]

    return run


def pyg(setting: Setting) -> Run:
    from sparsemark.workloads import _torch

    return _torch.gather_scatter(setting.matrix, setting.operator, list(setting.shapes))


BALANCE = {"balance": one_of("entries", "rows")}
PYG = Variant(pyg, "PyG's gather and scatter", gpu=True, packages=("torch", "torch_geometric"))
OURS = {
    "warp-per-row": Variant(
        plain,
        "the plain schedule",
        gpu=True,
        # Its time varies severalfold with these, and no one number suits all matrices.
        options={"registers": one_of(*CHOICES["registers"], sweep=True)},
    ),
    "auto": Variant(
        partial(generated, schedule="heuristic"), "the schedule picked at once", gpu=True
    ),
    "tuned": Variant(
        tuned,
        "the schedule that a search finds",
        gpu=True,
        options={
            "search": one_of(*SEARCHES),
            "percent": Axis(10, limits=(1, 100)),
            "trial": Axis(0, limits=(0, 2**31 - 1)),
            "start": one_of("auto", "random"),
        },
        packages=("sklearn.ensemble",),
        tune=tune,
        curves=("tuning_ms",),
        on_request=True,
    ),
    "scheduled": Variant(
        scheduled,
        "auto's schedule with some choices set",
        gpu=True,
        options={name: Axis(None, choices) for name, choices in CHOICES.items()},
        on_request=True,
    ),
    "ablated": Variant(
        ablated,
        "auto's schedule without one technique",
        gpu=True,
        options={"without": one_of(*ABLATIONS, sweep=True)},
        on_request=True,
    ),
}
