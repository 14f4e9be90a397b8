"""Times `auto` on shapes that the yardstick lacks: python benchmarks/shapes.py [WORKLOAD ...].

A cell is the best baseline's run over `auto`'s, and then the same with their plans. All results are
checked. The workload `calls` gives the milliseconds of whole library calls. It needs a large GPU.
"""

import sys
import tempfile
import time
import timeit
from functools import cache, partial
from pathlib import Path

import numpy as np
import scipy.sparse

import sparsemark
from sparsemark import gnn, ops
from sparsemark.cuda import runtime
from sparsemark.data.csr import from_edges, from_keys, pack
from sparsemark.data.sources import parse
from sparsemark.harness.cases import expand
from sparsemark.harness.catalog import Catalog
from sparsemark.harness.isolation import Setup
from sparsemark.harness.sampling import Timing
from sparsemark.harness.worker import Bench


def road(side=1400):
    """A grid that has lost a third of its edges, and has some diagonals."""
    random, points = np.random.default_rng(0), np.arange(side * side).reshape(side, side)
    starts = points[:-1, :-1].ravel()
    kept = [starts[random.random(len(starts)) < share] for share in (0.68, 0.68, 0.05)]
    ends = [own + step for own, step in zip(kept, (1, side, side + 1), strict=True)]
    return from_edges(side * side, np.concatenate(kept), np.concatenate(ends))


def star(nodes):
    return from_edges(nodes, np.zeros(nodes - 1, int), np.arange(1, nodes))


def rectangle(rows, cols, entries):
    random = np.random.default_rng(0)
    places = (random.integers(size, size=entries) for size in (rows, cols))
    return from_keys((rows, cols), pack(*places))


SHAPES = {
    "road": road,
    "star": partial(star, 10**6),
    "block": lambda: from_edges(2048, *np.triu_indices(2048, 1)),
    "long": partial(rectangle, 200, 2 * 10**6, 4 * 10**6),
    "weak": "communities:nodes=200000,edges=3000000,count=300,inside=0.2",
    "tiny": "rmat:scale=5,degree=3",
    "large": "mesh:side=3300",
}
WIDTHS = {"width": [1, 7, 100, 602]}
PLAIN = {"warp-per-row": {"registers": [32, 48, 128]}}
TRAINING = {"model": "sage", "epochs": 1, "features": "generated"}
WORKLOADS = {
    "spmm": (WIDTHS, {"cusparse": {"algorithm": ["csr1", "csr2", "csr3", "coo4"]}, **PLAIN}),
    "sddmm": (WIDTHS, {"cusparse": {}, **PLAIN}),
    "attention": ({**WIDTHS, "heads": 1}, PLAIN),
    "spgemm": ({}, {"cusparse": {}, "fixed": {"accumulator": ["dense", "hash"]}}),
    "triangles": ({}, {"merge": {}}),
    "ktruss": ({"k": 4}, {"explorer": {}}),
    "trussness": ({}, {"peel": {"core": 0, "hubs": 0, "count_anew": "never"}}),
    "kclique": ({}, {"expand": {}}),
    "gnn_full": (TRAINING, {"torch": {}}),
    "gnn_sampled": (TRAINING, {"torch": {}}),
}
# Their results, references or baselines are out of reach.
LEFT_OUT = {
    "star": ["spgemm"],
    "block": ["kclique"],
    "large": ["width=602", "gnn_full", "gnn_sampled"],
}
FOLDER = tempfile.TemporaryDirectory()


@cache
def dataset(shape):
    if not isinstance(source := SHAPES[shape], str):
        matrix, source = source().to_scipy(), f"{FOLDER.name}/{shape}.npz"
        scipy.sparse.save_npz(source, matrix, compressed=False)
    return parse(source), sparsemark.load(source, data=FOLDER.name)


def ratios(workload, shape, parameters, baselines):
    source, stored = dataset(shape)
    setup = Setup(Catalog(), workload, stored.folder, source, 0, {}, Timing(0.005, 0.05))
    bench, ours, theirs = Bench(setup, Path(FOLDER.name)), [], []
    for case in expand(bench.workload, parameters, {**baselines, "auto": {}}):
        try:
            row = {name: value for part in bench.measure(case) for name, value in part.items()}
        except sparsemark.UserError:  # The workload or the variant does not take the shape.
            continue
        except MemoryError:
            assert case.variant != "auto"
            continue
        assert row["status"] == "ok" and row["check"] != "none", (shape, case, row)
        times = ours if case.variant == "auto" else theirs
        times.append((row["run_ms"], row["run_ms"] + row["plan_ms"]))
    return " / ".join(f"{x:.2f}" for x in np.min(theirs, 0) / ours[0]) if theirs else ""


def train(make, matrix, features):
    nodes = np.arange(len(features))
    return make(
        gnn.Network("sage", [64, 256, 256, 8]), matrix, features, nodes % 8, nodes[::10]
    ).epoch()


def calls(shape):
    """From SciPy's matrix to the answer on the host, or to a new trainer's first loss. spmm stays
    on the GPU, with a kept plan."""
    matrix, xp = dataset(shape)[1].matrix.to_scipy().copy(), runtime.arrays()
    kept, x = ops.Matrix(matrix), xp.ones((matrix.shape[1], 100), np.float32)
    found = {"spmm": lambda: (ops.spmm(kept, "u", u=x), runtime.current_stream().synchronize())}
    if shape != "star":
        other = matrix if shape != "long" else matrix.T.tocsr()
        found["spgemm"] = partial(ops.spgemm, matrix, other)
    if shape != "long":
        found["triangles"] = partial(ops.count_triangles, matrix)
        found["ktruss"] = partial(ops.ktruss, matrix, 4)
        found["trussness"] = partial(ops.trussness, matrix)
        found["kclique"] = partial(ops.count_cliques, matrix, 4)
    if shape not in ("long", "large"):
        features = np.random.default_rng(0).random((matrix.shape[0], 64), np.float32)
        found["gnn_full"] = partial(train, gnn.full_trainer, matrix, features)
        found["gnn_sampled"] = partial(train, gnn.sampled_trainer, matrix, features)
    timed = ((name, timeit.repeat(call, number=1, repeat=4)[1:]) for name, call in found.items())
    return ", ".join(f"{name} {1e3 * np.median(seconds):.3g}" for name, seconds in timed)


def main(names):
    start = time.perf_counter()
    print("| workload |", " | ".join(SHAPES), "|")
    for workload in (name for name in names if name != "calls"):
        grid, baselines = WORKLOADS[workload]
        for width in grid.get("width", [None]):
            point = {**grid, "width": width} if width else grid
            labels = {workload, f"width={width}"}
            cells = (
                ""
                if labels & {*LEFT_OUT.get(shape, ())}
                else ratios(workload, shape, point, baselines)
                for shape in SHAPES
            )
            print(f"| {workload} {width or ''} |", " | ".join(cells), "|", flush=True)
    for shape in SHAPES if "calls" in names else ():
        print(f"{shape}: {calls(shape)}", flush=True)
    print(f"{time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main(sys.argv[1:] or [*WORKLOADS, "calls"])
