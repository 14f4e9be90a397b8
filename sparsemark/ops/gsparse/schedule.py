"""How a stage is laid out on the GPU. A schedule changes the speed, and only the rounding."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from sparsemark.errors import unknown
from sparsemark.ops.gsparse.stages import ITEM_BYTES, Stage

REGISTER_FILE = 65536
MOST_WEIGHTS = 12
"""Of a softmax, in a lane's registers."""
MOST_FLIGHT_STEPS = 512
MOST_BATCH_STEPS = 2048
"""Unrolling more operations than these gains nothing, and compiling them takes minutes."""
CHOICES: dict[str, tuple] = {
    "order": ("natural", "length", "locality"),
    "split": (0, 32, 64, 128, 256, 512, 1024, 2048),
    "twins": (1, 2, 3, 4),
    "vector": (1, 2, 4, 8),
    "span": (1, 2, 3, 4),
    "lanes": (1, 2, 4, 8, 16, 32),
    "team": (1, 2, 4, 8, 16, 32),
    "unroll": (1, 2, 4, 8),
    "slicing": (0, 1),
    "tile_kib": (0, 16, 32, 48, 64, 96, 128, 160, 192),
    "block": (128, 256, 512, 1024),
    "rounds": (1, 2, 4, 8, 16, 32),
    "pad": (0, 1),
    "registers": (32, 40, 48, 64, 80, 128, 255),
    "form": ("teams", "packed", "dense"),
}


@dataclass(frozen=True)
class Schedule:
    """The defaults are the plain kernel: a warp for each row, and 32 columns at a time."""

    order: str = "natural"
    """Of the rows: as they are, by length, or by cluster and then length."""
    split: int = 0
    """Rows are cut into pieces of at most so many entries; 0 leaves them whole."""
    twins: int = 1
    """So many adjacent rows with one pattern share their gathers."""
    vector: int = 1
    """Elements a load."""
    span: int = 1
    """Vectors a lane: its register tile."""
    lanes: int = 32
    """Lanes across a slice, which is lanes x span x vector columns."""
    team: int = 32
    """Lanes a row. Those beyond `lanes` take other entries, and reduce by shuffles."""
    unroll: int = 1
    """Entries whose gathers are in flight together."""
    slicing: int = 0
    """1: the whole matrix is done for one slice before the next, which keeps it in the L2 cache."""
    tile_kib: int = 0
    """Shared memory for the most used source rows of a block's cluster, by a slice of columns."""
    block: int = 256
    rounds: int = 1
    """Rows that each team takes in turn. A panel is rounds x block / team rows."""
    pad: int = 0
    """1: a source feature whose rows are not aligned for vectors is copied so that they are."""
    registers: int = 255
    """The most for a thread. Fewer let more warps run at once, until they spill."""
    form: str = "teams"
    """A team takes a row; or for width 1, a warp takes `packed` rows with about `split` entries; or
    a `dense` product of all pairs gives the dot products."""

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value not in choices:
                raise unknown(name, value, choices)
            object.__setattr__(self, name, choices[choices.index(value)])  # As True is 1.

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in asdict(self).items())

    @property
    def slice(self) -> int:
        return self.lanes * self.span * self.vector

    @property
    def panel(self) -> int:
        return self.rounds * self.block // self.team

    def unrolled_flights(self, stage: Stage) -> int:
        short = stage.steps * self.twins * self.slice <= MOST_BATCH_STEPS
        return self.lanes // self.unroll if short else 1

    def sharing(self, stage: Stage) -> int:
        """The lanes that divide a head's scores among them: see spmm.cu. With one gather in flight,
        or flights that are not unrolled, the compiler would keep the weights in local memory."""
        unrolled = self.unroll > 1 and self.unrolled_flights(stage) * self.unroll == self.lanes
        if stage.operator.score is None or not unrolled:
            return 1
        lanes = (
            self.lanes if stage.heads == 1 else math.gcd(self.lanes, stage.columns // self.vector)
        )
        held = self.twins * self.span * self.lanes // lanes
        return lanes if lanes >= 4 and held <= MOST_WEIGHTS else 1

    def amended(self, changes: Mapping[str, Any]) -> "Schedule":
        for name in changes:
            if name not in CHOICES:
                raise unknown("schedule option", name, CHOICES)
        return replace(self, **changes)

    def fitted(self, stage: Stage) -> "Schedule":
        """The nearest schedule that suits the stage. Those that would run alike become equal."""
        if self.form == "dense" and stage.is_plain_dot:
            return Schedule(form="dense")
        if self.form == "packed" and stage.is_plain_scalar:
            return Schedule(
                form="packed",
                split=min(self.split or 256, 512),
                lanes=1,
                unroll=min(self.unroll, _most_in_flight(stage.steps)),
                block=min(self.block, 256),
                registers=self.registers,
            )
        vector = min(self.vector, widest_vector(stage))
        odd = stage.gathered is not None and stage.width % vector != 0
        pad = self.pad if odd else 0
        tile_kib = self.tile_kib if stage.gathered is not None and (pad or not odd) else 0
        slices = stage.heads > 1 if stage.dot else stage.width > self.lanes * self.span * vector
        steps = stage.steps * self.twins * self.span * vector
        return replace(
            self,
            vector=vector,
            team=max(self.team, self.lanes),
            unroll=min(self.unroll, self.lanes, _most_in_flight(steps)),
            slicing=self.slicing if slices else 0,
            tile_kib=tile_kib,
            registers=min(self.registers, REGISTER_FILE // self.block),
            pad=pad,
            form="teams",
        )


def _most_in_flight(steps: int) -> int:
    return 1 << max((MOST_FLIGHT_STEPS // steps).bit_length() - 1, 0)


def widest_vector(stage: Stage) -> int:
    """At most 16 bytes of any feature that is loaded as vectors, and never across two heads."""
    moved = [f for f in (*stage.features, stage.result) if f.columns > 1]
    vector = 16 // max((ITEM_BYTES[f.precision] for f in moved), default=16)
    while vector >= 2 * stage.columns or (stage.heads > 1 and stage.columns % vector):
        vector //= 2
    return vector
