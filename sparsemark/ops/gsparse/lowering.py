"""Writes a stage and its schedule as the C++ that fills the templates in kernels/gsparse."""

from dataclasses import dataclass

from sparsemark.ops.gsparse.language import Expression, fold
from sparsemark.ops.gsparse.schedule import REGISTER_FILE, Schedule
from sparsemark.ops.gsparse.stages import ITEM_BYTES, Feature, Stage

SIDES = {"u": "SOURCE", "e": "EDGE", "v": "DESTINATION"}
PAD_BYTES = 32
"""Padded rows start at sectors."""
DENSE_SIDE = 128
DENSE_PICKED = 2048


@dataclass(frozen=True)
class Layout:
    """How the arrays of one call lie in memory."""

    offset_type: str
    aligned: tuple[bool, ...]
    """For each feature and then the result: whether its first element is at a vector's boundary."""
    tile_rows: int


def template_of(stage: Stage, schedule: Schedule) -> tuple[str, str]:
    """The file, and its main kernel."""
    if schedule.form == "dense":
        return "gsparse/dense.cu", "dot_pairs"
    if schedule.form == "packed":
        return "gsparse/packed.cu", "reduce_runs"
    if stage.dot:
        return "gsparse/dot.cu", "dot_edges"
    if stage.operator.reducer is None:
        return "gsparse/sddmm.cu", "map_edges"
    return "gsparse/spmm.cu", "reduce_rows"


def stride_of(stage: Stage, schedule: Schedule, position: int) -> int:
    feature = stage.features[position]
    unit = PAD_BYTES // ITEM_BYTES[feature.precision]
    return feature.width + (
        -feature.width % unit if schedule.pad and position == stage.gathered else 0
    )


def partial_bytes(stage: Stage, schedule: Schedule) -> int:
    """Room for one vector's unfinished reduction: see reducers.cuh."""
    size = schedule.vector * (12 if stage.operator.with_edges else 4)
    size += 8 * (stage.operator.reducer == "softmax")
    return size + -size % (16 if schedule.vector >= 4 else 8)


def merge_ways(stage: Stage, schedule: Schedule) -> int:
    """The lanes that share a split row's pieces: more where the row has few vectors."""
    return max(4, 32 >> ((stage.width - 1) // schedule.vector).bit_length())


def prelude(stage: Stage, schedule: Schedule, layout: Layout) -> str:
    operator, positions = stage.operator, range(len(stage.features))
    names = [feature.name for feature in stage.features]

    def vectors_fit(feature: Feature, stride: int, aligned: bool) -> bool:
        return aligned and feature.columns > 1 and stride % schedule.vector == 0

    lines = ['#include "gsparse/language.cuh"', ""]
    for position, feature in enumerate(stage.features):
        stride = stride_of(stage, schedule, position)
        aligned = vectors_fit(feature, stride, layout.aligned[position])
        traits = (feature.heads > 1, feature.columns > 1, stride, aligned)
        lines.append(f"// {feature.name}")
        lines.append(
            f"template <> struct OperandAt<{position}> : Operand<{feature.precision}, "
            f"{SIDES[feature.name[0]]}, {', '.join(map(_literal, traits))}> {{}};"
        )
    parameters = (f"const {f.precision}* p{i}" for i, f in enumerate(stage.features))
    constants = {
        "OPERANDS": len(positions),
        "HEADS": stage.heads,
        "COLUMNS": stage.columns,
        "REDUCER": (operator.reducer or "no_reducer").upper(),
        "WITH_EDGES": operator.with_edges,
        "WITH_LEVELS": operator.with_levels,
        "RESULT_ALIGNED": vectors_fit(stage.result, stage.width, layout.aligned[-1]),
        "ROWS": schedule.twins,
        **{
            name.upper(): getattr(schedule, name)
            for name in ("vector", "span", "lanes", "team", "unroll")
        },
        "UNROLLED_FLIGHTS": schedule.unrolled_flights(stage),
        "ROUNDS": schedule.rounds,
        "CACHED": stage.gathered or 0,
        "TILE_ROWS": layout.tile_rows,
        "MIN_BLOCKS": max(1, REGISTER_FILE // (schedule.block * schedule.registers)),
        "MERGE_WAYS": merge_ways(stage, schedule),
        "PARTIAL_BYTES": partial_bytes(stage, schedule),
        **{
            "dense": {"SIDE": DENSE_SIDE, "PICKED": DENSE_PICKED},
            "packed": {"SPLIT": schedule.split},
        }.get(schedule.form, {}),
    }
    return "\n".join(
        [
            *lines,
            f"#define OPERAND_PARAMETERS {', '.join(parameters)}",
            f"#define OPERAND_POINTERS {', '.join(f'p{position}' for position in positions)}",
            f"#define SHARING {schedule.sharing(stage)}",
            f"using Result = {stage.result.precision};",
            f"using OFFSET = {layout.offset_type};",
            f"using Note = {'float' if operator.with_levels else 'OFFSET'};",
            *(f"constexpr auto {name} = {_literal(value)};" for name, value in constants.items()),
            function("message", operator.message, names),
            function("score", operator.score or 0.0, names),
            "",
        ]
    )


def _literal(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def function(name: str, expression: Expression, names: list[str]) -> str:
    """It takes the operands as an array, in the order of `names`."""
    body = fold(
        expression,
        lambda leaf: f"a[{names.index(leaf)}]" if isinstance(leaf, str) else f"float({leaf!r})",
        lambda function, *arguments: f"op::{function}({', '.join(arguments)})",
    )
    return f"__device__ inline float {name}(const float (&a)[{len(names)}]) {{ return {body}; }}"
