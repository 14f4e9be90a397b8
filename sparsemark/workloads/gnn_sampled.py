"""Mini-batch training on sampled neighbours. A run is one epoch, with sampling and transfers."""

import re
from typing import Any

from sparsemark.errors import UserError
from sparsemark.gnn.limits import MOST_FANOUT
from sparsemark.harness.spec import Axis, Inputs, Problem, Variant, Workload, one_of
from sparsemark.workloads import _training
from sparsemark.workloads._training import variant


def fanouts(text: str) -> tuple[int, ...]:
    counts = [int(part) if re.fullmatch(r" *[0-9]{1,9} *", part) else 0 for part in text.split(",")]
    if not all(1 <= count <= MOST_FANOUT for count in counts):
        raise UserError(f"fanout is numbers from 1 to {MOST_FANOUT}, as in 15,10,5, not {text!r}")
    return tuple(counts)


def conflict(fanout: str, layers: int, **others: Any) -> str | None:
    if len(fanouts(fanout)) != layers:
        return f"fanout={fanout} does not have a number for each of layers={layers}"
    return _training.conflict(layers=layers, **others)


def prepare(inputs: Inputs, fanout: str, **others: Any) -> Problem:
    return _training.prepare(inputs, fanout=fanouts(fanout), **others)


def undivided(summary: str, policy: str, *transfers: str) -> Variant:
    options = {"transfer": one_of(*transfers, sweep=policy == "none")}
    return variant(summary, "micrographs", options=options, micrographs=1, cache=policy)


WORKLOAD = Workload(
    "an epoch of GNN training on sampled neighbours",
    prepare,
    parameters={
        **_training.parameters(epochs=3, learning_rate=0.003),
        "batch": Axis(1024),
        "fanout": Axis("15,10,5", check_text=fanouts, has_commas=True),
        "memory_gib": Axis(None, limits=(0.001, 1e6), unset="none", changes_answer=False),
        "gpus": Axis(1, limits=(1, 64)),
    },
    variants={
        "cpu": variant("PyTorch's own operations, on the CPU", "plain samples", gpu=False),
        "torch": variant("tuned PyTorch, with all data on the GPU", "plain samples"),
        "uncached": undivided("no cache, in DGL's way (reimplemented)", "none", "host", "zerocopy"),
        "degree-cache": undivided(
            "a cache by degree, in PaGraph's way (reimplemented)", "degree", "zerocopy", "host"
        ),
        "presample-cache": undivided(
            "a cache of the nodes most used in trial samples", "presample", "zerocopy", "host"
        ),
        "divide": variant(
            "a fixed number of micrographs a batch",
            "micrographs",
            options={
                "micrographs": Axis(2),
                "cache": one_of("chance", "degree", "presample", "none"),
            },
        ),
        "auto": variant("the number of micrographs predicted to be fastest", "micrographs"),
    },
    waits_for_host=True,
    conflict=conflict,
    from_source=_training.sizes_for,
    further_bytes=_training.further_bytes,
    gpus=lambda gpus, **_: gpus,
)
