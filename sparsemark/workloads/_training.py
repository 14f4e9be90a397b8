"""What `gnn_full` and `gnn_sampled` share: their parameters, their problem and their plans."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import numpy as np

from sparsemark.cuda import budgets, driver
from sparsemark.data.csr import vertices_of
from sparsemark.data.sources import Generated, Source
from sparsemark.data.tasks import Sizes
from sparsemark.errors import Unsupported, UserError
from sparsemark.gnn.limits import HEADS
from sparsemark.harness.spec import Axis, Inputs, Problem, Reporting, Run, Variant, one_of

ASKING = "set the parameter features=generated, or give the data set a `generate` entry"


def parameters(epochs: int, learning_rate: float) -> dict[str, Axis]:
    return {
        "model": one_of("gcn", "sage", "gat"),
        "layers": Axis(3, limits=(1, 16)),
        "hidden": Axis(256, limits=(1, 16384)),
        "precision": one_of("fp32", "tf32"),
        "seed": Axis(0, limits=(0, 2**31 - 1)),
        "epochs": Axis(epochs, limits=(1, 100_000)),
        "learning_rate": Axis(learning_rate, limits=(1e-9, 10.0)),
        "weight_decay": Axis(0.0, limits=(0.0, 10.0)),
        "features": one_of("own", "generated"),
        "train_set": one_of("scattered", "clustered"),
    }


def conflict(model: str, hidden: int, layers: int, **_: Any) -> str | None:
    uneven = model == "gat" and layers > 1 and hidden % HEADS
    return f"a GAT's `hidden` must be a multiple of its {HEADS} heads" if uneven else None


def further_bytes(rows: int, entries: int, layers: int, hidden: int, **_: Any) -> int:
    """For PyTorch, features, and the activations of the reference on all nodes or on a sample."""
    return (4 << 30) + 4096 * rows + 48 * layers * hidden * min(rows, 3 << 20)


def sizes_for(source: Source, features: str, train_set: str, **_: Any) -> dict[str, int] | None:
    """Those of the task to generate, or None for the data set's own."""
    if (
        features == "generated"
        or source.generate is not None
        or isinstance(source.origin, Generated)
    ):
        return dict(source.generate or {})
    plain_file = isinstance(source.origin, Path) and not is_zipfile(source.origin)
    if plain_file or source.label.startswith(("snap:", "suitesparse:", "ogb:ogbl-")):
        raise UserError(f"{source.name} has no features and labels: {ASKING}")
    if train_set == "clustered":
        raise UserError(f"{source.name} has its own training set; for a clustered one, {ASKING}")
    return None


@dataclass(frozen=True)
class Recipe:
    """All that a process needs to train. Without `fanout` it is on the whole graph."""

    folder: Path
    sizes: Sizes | None
    gpu: bool
    model: str
    layers: int
    hidden: int
    precision: str
    seed: int
    epochs: int
    learning_rate: float
    weight_decay: float
    train_set: str
    batch: int | None = None
    fanout: tuple[int, ...] = ()
    memory_gib: float | None = None
    gpus: int = 1


def prepare(inputs: Inputs, features: str, **settings: Any) -> Problem:
    from sparsemark.workloads import _ranks, _trainee, _training_check

    sizes = None if inputs.from_source is None else Sizes(**inputs.from_source)
    recipe = Recipe(inputs.dataset.folder, sizes, inputs.xp is not np, **settings)
    vertices_of(inputs.dataset.matrix)
    if not recipe.gpu and recipe.precision != "fp32":
        raise Unsupported("the CPU variants have only fp32")
    if recipe.gpu and recipe.gpus > len(driver.visible_gpus()):
        raise Unsupported(f"it needs {recipe.gpus} GPUs")
    _ranks.team(recipe.gpus, recipe.gpu).everywhere(_trainee.load, recipe)
    most = budgets.bytes_of(recipe.memory_gib)
    judge = _training_check.judge_of(recipe)
    return Problem(recipe, (), inputs.xp.empty(0), judge, "fp64 loss and gradients", most)


def _plan(recipe: Recipe, trainer: str, **options: Any) -> Run:
    from sparsemark.workloads import _ranks, _trainee

    trainee = _ranks.team(recipe.gpus, recipe.gpu).made(_trainee.Trainee, recipe, trainer, options)

    def run(_: Any) -> Callable[..., Any]:
        trainee("epoch")
        return trainee

    return Reporting(run, partial(trainee, "report"))


def variant(
    summary: str,
    trainer: str,
    gpu: bool = True,
    options: Mapping[str, Axis] | None = None,
    **fixed: Any,
) -> Variant:
    """`_trainee._trainer` gets the name `trainer`, the options and the fixed ones."""
    packages = ("torch", *["torch_geometric"] * (trainer == "pyg"))
    plan = partial(_plan, trainer=trainer, **fixed)
    return Variant(
        plan, summary, gpu, options or {}, packages, curves=("training_ms", "valid_curve")
    )
