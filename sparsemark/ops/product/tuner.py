"""From the analysis to a division of the work, for either device.

A device says which accumulator suits a group of rows, and what it costs. The tuner joins groups
into bins, splits the rows that are too heavy for one worker, and sizes the parts that workers take.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsemark.ops.product.groups import Group

HEAVY_SHARE = 0.25
"""A row is split if it would take its worker longer than this share of the whole product's time."""
LEAST_PIECE = 1 << 14
PIECE_PRODUCTS_AN_ENTRY = 2
"""A piece searches all its row's lists, so it needs some products for each, or an idle worker."""
LEAST_ENTRIES = 256
MOST_PIECES = 1024


class Costs(NamedTuple):
    """Nanoseconds of one core, a CPU's or a GPU's multiprocessor, for each of these."""

    row: float
    entry: float
    product: float
    distinct: float = 0.0
    column: float = 0.0
    """Of the row's span."""

    def of(self, group: Group) -> float:
        """For one row."""
        row, entry, product, distinct, column = self
        return (
            row
            + entry * group.entries
            + product * group.products
            + distinct * group.distinct
            + column * group.span
        )


@dataclass(frozen=True, eq=False)
class Accumulator:
    name: str
    costs: Costs
    sharing: int = 1
    """The workers on a core."""
    splits: bool = False
    """Whether it can take a piece of a row."""
    least_span: int = 1
    """Of a piece, which is a range of the row's columns. With 0, it is one of its entries."""


class Machine[A: Accumulator](NamedTuple):
    cores: int
    accumulator_for: Callable[[Group], A]
    """It must also be right for the rows of all later groups, however slow."""
    bin_ns: float
    """What a further bin adds to the time."""


@dataclass(slots=True)
class Bin[A: Accumulator]:
    accumulator: A
    pieces: int
    """Each row is cut into so many."""
    groups: list[Group]
    rows: int

    def __str__(self) -> str:
        split = f" in {self.pieces} pieces" * (self.pieces > 1)
        return f"{self.accumulator.name} x {self.rows}{split}"


def tune[A: Accumulator](groups: list[Group], machine: Machine[A]) -> list[Bin[A]]:
    """Runs of groups that share an accumulator, with the largest rows first."""
    chosen = [machine.accumulator_for(group) for group in groups]
    costs = [one.costs.of(group) for one, group in zip(chosen, groups, strict=True)]
    time = sum(cost * g.rows for cost, g in zip(costs, groups, strict=True)) / machine.cores
    bins: list[Bin[A]] = []
    for group, accumulator, cost in zip(groups, chosen, costs, strict=True):
        share = cost * accumulator.sharing / time
        pieces = _pieces(group, accumulator, share, machine.cores) if accumulator.splits else 1
        if bins and (last := bins[-1]).pieces == pieces:
            loss = (last.accumulator.costs.of(group) - cost) * group.rows / machine.cores
            takes_any = last.accumulator.least_span > 0  # Or each further row would take memory.
            if last.accumulator is accumulator or (takes_any and abs(loss) < machine.bin_ns):
                last.groups.append(group)
                last.rows += group.rows
                continue
        bins.append(Bin(accumulator, pieces, [group], group.rows))
    return bins


def _pieces(group: Group, accumulator: Accumulator, share: float, cores: int) -> int:
    """For rows that, on average, take their worker this share of the time."""
    wanted = math.ceil(share * group.most_products / group.products / HEAVY_SHARE)
    if wanted == 1:
        return 1
    if accumulator.least_span:
        idle = cores * accumulator.sharing / group.rows
        worth = max(group.products / (PIECE_PRODUCTS_AN_ENTRY * group.entries), idle)
        worth = min(worth, group.span / accumulator.least_span)
    else:  # Each piece has sums for all columns.
        worth = group.entries / max(group.span, LEAST_ENTRIES)
    return max(1, int(min(wanted, worth, group.products / LEAST_PIECE, MOST_PIECES)))


def part_count(total_ns: float, workers: int, part_ns: float) -> int:
    """The best if each part costs `part_ns`, and the wait for the last is half its length."""
    return workers * max(1, round((8 * total_ns / workers / part_ns) ** 0.2))


def part_ends(parts: int, workers: int) -> np.ndarray:
    """Where each part ends, as a share of the cost.

    Workers take them in turn, and each round's are smaller than the last's, to even out the errors
    of the prediction.
    """
    rounds_left = -(-parts // workers) - np.arange(parts) // workers
    ends = np.cumsum(rounds_left**3.0)
    return ends / ends[-1]
