"""The largest subgraph whose every edge lies in k - 2 triangles. The answer counts its edges."""

from typing import Any

from sparsemark.data.csr import MAX_INDEX
from sparsemark.harness.spec import Axis, Reporting, Run, Variant, Workload, one_of
from sparsemark.ops.truss.explorer import DIRECTIONS, Explorer
from sparsemark.workloads import _trusses

MOST_TILES = 64


def explorer(setting: _trusses.Setting, **options: Any) -> Run:
    assert setting.k is not None
    rounds = Explorer(setting.graph, setting.k, **options)
    return Reporting(rounds, rounds.report)


def conflict(tiles: int, parallel: int, **_: object) -> str | None:
    return f"parallel={parallel} needs at least as many tiles" if parallel > tiles else None


EXPLORER = Variant(
    explorer,
    "KTrussExplorer's rounds of merging and deleting",
    gpu=True,
    options={
        "direction": one_of(*DIRECTIONS),
        "tiles": Axis(1, limits=(1, MOST_TILES)),
        "parallel": Axis(1, limits=(1, MOST_TILES)),
        "compactions": Axis(2, limits=(0, MAX_INDEX)),
        "recount": one_of("all", "affected"),
        "block": one_of(256, 32, 64, 128, 512, 1024),
    },
    conflict=conflict,
)

WORKLOAD = Workload(
    "the edges of the k-truss",
    _trusses.prepare,
    variants={**_trusses.VARIANTS, "explorer": EXPLORER},
    parameters={"k": Axis(5, limits=(2, MAX_INDEX))},
    waits_for_host=True,
)
