"""SpGEMM: A·A, or A·Aᵀ if A is rectangular, with sorted rows. Values are random, from 0.5 to 1.5.

There is no plan: a run analyses the factors and allocates its result.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparsemark.columns import ANSWER_ONLY
from sparsemark.cuda import cusparse_spgemm, runtime
from sparsemark.data.csr import Array, Csr, from_scipy
from sparsemark.data.draws import Draws
from sparsemark.harness.spec import (
    Axis,
    Inputs,
    Offer,
    Problem,
    Reporting,
    Run,
    Variant,
    Verdict,
    Workload,
    exactly,
    one_of,
)
from sparsemark.ops.product import calls, gpu, gpu_accumulators

PRECISIONS = {"fp32": np.float32, "fp64": np.float64}
DIVISIONS = ("tuned", "equal-rows", "equal-entries", "dynamic")


@dataclass(frozen=True)
class Factors:
    """Their patterns. A run gets the values of both."""

    a: Csr
    b: Csr

    def given(self, a_values: Array, b_values: Array) -> tuple[Csr, Csr]:
        a = replace(self.a, values=a_values)
        return a, a if self.b is self.a else replace(self.b, values=b_values)


@dataclass(frozen=True)
class Unsorted:
    """The result of a library that leaves its rows in any order."""

    matrix: Any


def prepare(inputs: Inputs, precision: str) -> Problem:
    from sparsemark.workloads import _product_check

    xp, matrix = inputs.xp, inputs.dataset.matrix
    drawn = Draws(inputs.seed, xp).uniform(matrix.entries, 1) + 0.5
    a = replace(matrix.pattern_on(np), values=runtime.to_host(drawn.astype(PRECISIONS[precision])))
    square = a.shape[0] == a.shape[1]
    b = a if square else from_scipy(a.to_scipy().T)
    left, values = a.pattern_on(xp), xp.asarray(a.values)
    factors = Factors(left, left if square else b.pattern_on(xp))
    operands = (values, values if square else xp.asarray(b.values))

    def judge(c: Any) -> Verdict:
        if isinstance(c, Unsorted):
            found = Csr(c.matrix.shape, c.matrix.indptr, c.matrix.indices, c.matrix.data)
            return _product_check.judge(a, b, found, inputs.known, sorted_rows=False)
        return _product_check.judge(a, b, c if isinstance(c, Csr) else c.tocsr(), inputs.known)

    def offer() -> Offer:
        entries = _product_check.entries(a, b) if inputs.known is None else inputs.known
        return Offer(a, judge=exactly(entries, "number of entries"), check=ANSWER_ONLY)

    check = "fp64 reference" + " and known answer" * (inputs.known is not None)
    return Problem(factors, operands, xp.empty(0), judge, check, offer=offer)


def scipy(factors: Factors) -> Run:
    a, b = factors.a.to_scipy(), factors.b.to_scipy()

    def run(a_values: Array, b_values: Array, _: Array) -> Unsorted:
        a.data, b.data = a_values, b_values
        return Unsorted(a @ b)

    return run


def graphblas(factors: Factors) -> Run:
    from sparsemark.workloads import _graphblas

    return lambda a, b, _: _graphblas.Product(factors.a, a, factors.b, b)


def on_cpu(factors: Factors, **options: Any) -> Run:
    from sparsemark.ops.product import cpu

    records: list[cpu.Record] = []

    def run(a_values: Array, b_values: Array, _: Array) -> Csr:
        c, record = cpu.multiply(*factors.given(a_values, b_values), **options)
        records.append(record)
        return c

    def columns() -> dict[str, Any]:
        (record,) = records
        loads = {"load_ms": record.busy_ns, "predicted_load_ms": np.array(record.predicted_ns)}
        return {
            "bins": ", ".join(map(str, record.bins)),
            "chosen_parts": None if options["parts"] else record.asked_parts,
            "imbalance": _imbalance(loads["load_ms"]),
            "predicted_imbalance": _imbalance(loads["predicted_load_ms"]),
            **{name: (load / 1e6).tolist() for name, load in loads.items()},
        }

    return Reporting(run, columns, records.clear)


def _imbalance(loads: Array) -> float:
    return float(loads.max() / loads.mean()) if loads.any() else 1.0


def library(factors: Factors, algorithm: str) -> Run:
    a, b = ((one.shape, one.indptr, one.indices) for one in (factors.a, factors.b))
    return lambda x, y, _: Csr(*cusparse_spgemm.spgemm((*a, x), (*b, y), algorithm))


def fixed(factors: Factors, accumulator: str, size: int) -> Run:
    def run(a_values: Array, b_values: Array, _: Array) -> Csr:
        a, b = factors.given(a_values, b_values)
        setting = gpu_accumulators.fixed(gpu_accumulators.target_of(a), accumulator, size)
        return gpu.multiply_fixed(a, b, setting)

    return run


def auto(factors: Factors) -> Run:
    given: list[Csr] = []

    def run(a_values: Array, b_values: Array, _: Array) -> Csr:
        given[:] = a, b = factors.given(a_values, b_values)
        return calls.spgemm(a, b)

    def columns() -> dict[str, Any]:
        """The library call does not tell its bins, but the analysis always finds the same."""
        return {"bins": ", ".join(map(str, gpu.bins_of(given[0], given[1])))}

    return Reporting(run, columns)


def further_bytes(rows: int, entries: int, **_: Any) -> int:
    """The product's size is not known ahead: this allows for skewed degrees."""
    return 24 * min(rows**2, max(200 * entries, entries**2 // max(rows, 1)))


WORKLOAD = Workload(
    "the product of two sparse matrices",
    prepare,
    parameters={"precision": Axis("fp32", tuple(PRECISIONS), changes_answer=False)},
    variants={
        "scipy": Variant(scipy, "SciPy's product, on one thread and with rows left unsorted"),
        "graphblas": Variant(
            graphblas, "SuiteSparse:GraphBLAS, on all threads", packages=("suitesparse_graphblas",)
        ),
        "cpu": Variant(
            on_cpu,
            "parts of the rows, which threads take in turn",
            options={
                "division": one_of(*DIVISIONS),
                "parts": Axis(None),
                "threads": Axis(None, limits=(1, 4096)),
            },
            curves=("load_ms", "predicted_load_ms"),
        ),
        "cusparse": Variant(
            library,
            "cuSPARSE",
            gpu=True,
            options={"algorithm": one_of(*cusparse_spgemm.ALGORITHMS, sweep=True)},
        ),
        "fixed": Variant(
            fixed,
            "one accumulator for all rows, and no analysis",
            gpu=True,
            options={
                "accumulator": one_of("bitmap", "dense", "hash"),
                "size": one_of(256, 512, 1024),
            },
        ),
        "auto": Variant(auto, "each bin of rows in the accumulator that suits it", gpu=True),
    },
    waits_for_host=True,
    further_bytes=further_bytes,
)
