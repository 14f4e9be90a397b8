"""Features, labels and a split for any graph, made up so that its edges help to learn them.

Random integers are summed along random edges a few times, so that they come to agree within
communities. Cutting the nodes at medians of these fields gives classes of equal size. NumPy and
CuPy give the same bits.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsemark.data.csr import Array, Csr
from sparsemark.data.draws import Draws
from sparsemark.errors import UserError

ROUNDS = 5
NEIGHBOURS = 12
SEPARATION = 3.0
"""Between two classes' features, in standard deviations of their noise."""
MOST_JUDGED = 20_000
"""Validation nodes, and test nodes."""


@dataclass(frozen=True)
class Sizes:
    features: int = 64
    classes: int = 8
    train: int | None = None
    """None: a tenth of the nodes."""


def generate(matrix: Csr, sizes: Sizes, clustered: bool, xp: Any = np) -> dict[str, Array]:
    """The node arrays, as a store names them. Only the split depends on `clustered`."""
    nodes, draws = matrix.shape[0], Draws(0, xp)
    train = sizes.train or max(1, nodes // 10)
    if train + 2 > nodes:
        raise UserError(f"{nodes} nodes are too few for {train} to train on and 2 to judge by")
    nearness, *fields = _smooth_fields(
        matrix.pattern_on(xp), 1 + (sizes.classes - 1).bit_length(), draws
    )
    ranks = xp.zeros(nodes, np.int64)
    for depth, field in enumerate(fields):
        order = xp.argsort(field, kind="stable")
        order = order[xp.argsort((ranks[order] << depth) // nodes, kind="stable")]
        ranks[order] = xp.arange(nodes)
    labels = (ranks * sizes.classes // nodes).astype(np.int32)

    shuffled = xp.argsort(draws.bits(nodes, 1)).astype(np.int32)
    chosen = xp.zeros(nodes, bool)
    chosen[(xp.argsort(nearness, kind="stable") if clustered else shuffled)[:train]] = True
    others = shuffled[~chosen[shuffled]][: 2 * MOST_JUDGED]
    centres = draws.signed(sizes.classes * sizes.features, 2).reshape(sizes.classes, -1)
    features = draws.signed(nodes * sizes.features, 3).reshape(nodes, -1)
    features += (centres * np.float32(SEPARATION / math.sqrt(2 * sizes.features)))[labels]
    split = {"train": xp.flatnonzero(chosen), "valid": others[::2], "test": others[1::2]}
    split = {name: xp.sort(ids).astype(np.int32) for name, ids in split.items()}
    return {"features": features, "labels": labels, **split}


def _smooth_fields(matrix: Csr, count: int, draws: Draws) -> Array:
    xp, nodes = draws.xp, matrix.shape[0]
    fields = (draws.bits(nodes * count, 4) >> np.uint64(40)).astype(np.int64).reshape(nodes, count)
    own, lengths = xp.arange(nodes), xp.diff(matrix.indptr)
    for number in range(ROUNDS if matrix.entries else 0):
        sums = fields.copy()
        for turn in range(NEIGHBOURS):
            place = (draws.uniform(nodes, 10 + number * NEIGHBOURS + turn) * lengths).astype(
                np.int64
            )
            drawn = matrix.indices[xp.minimum(matrix.indptr[:-1] + place, matrix.entries - 1)]
            sums += fields[xp.where(lengths > 0, drawn, own)]
        fields = sums
    return fields.T
