"""The process that measures cases. It reports a row's columns as they become known.

A message with `stage` says what it is about to do, and one with `status` ends the case.
"""

import statistics
import traceback
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from sparsemark.columns import RESERVED
from sparsemark.cuda import clocks, runtime
from sparsemark.data.store import open_stored
from sparsemark.errors import Unsupported, UserError
from sparsemark.harness import guards, memory, programs, provenance
from sparsemark.harness.cases import Case
from sparsemark.harness.exchange import Exchange
from sparsemark.harness.isolation import Setup, first_to_go
from sparsemark.harness.sampling import FEWEST_SAMPLES, is_stable, sample
from sparsemark.harness.spec import (
    Inputs,
    Problem,
    Reporting,
    Run,
    Variant,
    Verdict,
)

Columns = dict[str, Any]


class Bench:
    """Measures the cases of one workload on one data set."""

    def __init__(self, setup: Setup, scratch: Path) -> None:
        self.setup, self.timing, self._scratch = setup, setup.timing, scratch
        self.workload = setup.catalog.workload(setup.workload)
        self.dataset = open_stored(setup.folder)
        self._problems: dict[object, Problem] = {}
        self._exchange: Exchange | None = None

    def measure(self, case: Case) -> Iterator[Columns]:
        variant = self.workload.variants[case.variant]
        yield {"stage": "preparing the inputs", **provenance.machine(variant.gpu, variant.packages)}
        for package in variant.packages:
            import_module(package)
        problem = self._problem(case, variant.gpu)
        if variant.gpu:
            memory.release_unused()
        yield from (self._by_program if variant.command else self._by_clock)(variant, problem, case)

    def _by_program(self, variant: Variant, problem: Problem, case: Case) -> Iterator[Columns]:
        if self._exchange is None:
            self._exchange = Exchange(problem, _arrays(variant.gpu), self._scratch / "exchange")
        axes = self.workload.parameters
        settings = {n: axes[n].unset if v is None else v for n, v in case.parameters.items()}
        arguments = (variant.command, self._exchange, settings | case.options, self.timing)
        for step in programs.measure(*arguments):
            if isinstance(step, Verdict):
                step = _judged(step) | (provenance.gpu_state() if variant.gpu else {})
            yield step

    def _by_clock(self, variant: Variant, problem: Problem, case: Case) -> Iterator[Columns]:
        assert variant.plan is not None
        plan_clock, run_clock = self._clocks(variant.gpu)
        is_own = (catalog := self.setup.catalog).is_own(self.setup.workload, case.variant)
        before = guards.checksums(problem) if is_own else []
        planner, tune_ms = partial(variant.plan, **case.options), 0.0
        if variant.tune:
            yield {"stage": "tuning"}
            planner, tune_ms = _tuned(variant, problem, case, plan_clock)
        planned: list[Run] = []
        results: list[Any] = []

        def plan() -> None:
            planned.append(planner(problem.pattern))

        def run() -> None:
            results.append(planned[0](*problem.operands, problem.out))

        def plan_and_run() -> None:
            plan()
            run()

        def drop_plan() -> None:
            planned.clear()
            results.clear()

        def time_plan() -> float:
            drop_plan()
            return plan_clock(plan)

        def time_run() -> float:
            results.clear()
            problem.poison()
            if isinstance(planned[0], Reporting):
                planned[0].restore()
            return run_clock(run)

        # This pass also compiles, so that compilation is in no time.
        yield {"stage": "making its first run", "check": problem.check}
        time_plan()
        time_run()
        yield {"stage": "checking"}
        judge = partial(guards.first_verdict, problem, catalog=catalog) if is_own else problem.judge
        if (verdict := judge(results[0])).fault:
            yield _judged(verdict)
            return

        yield {"stage": "measuring memory"}
        drop_plan()
        on_host = memory.tensor_peak if "torch" in variant.packages else memory.host_peak
        peak = (memory.device_peak if variant.gpu else on_host)(plan_and_run)
        if variant.gpu and problem.most_bytes is not None and peak > problem.most_bytes:
            raise MemoryError(f"it took {peak} bytes, and may take {problem.most_bytes}")
        yield {"stage": "timing its plan"}
        briefly = replace(self.timing, warmup_s=0, max_s=self.timing.max_s / 4)
        plans = sample(time_plan, briefly, most=FEWEST_SAMPLES)
        yield {"stage": "timing"}
        samples = sample(time_run, self.timing)
        yield {"stage": "checking", **(provenance.gpu_state() if variant.gpu else {})}
        if (verdict := problem.judge(results[0])).fault:
            yield _judged(replace(verdict, fault=f"in its last timed run: {verdict.fault}"))
            return
        if is_own:
            results.clear()
            guards.after_timing(planned[0], problem, run_clock, before)
        yield {"stage": "reporting"}
        reported = planned[0].columns() if isinstance(planned[0], Reporting) else {}
        reported = {name: _plain(name, value) for name, value in reported.items()}
        yield (
            reported
            | _judged(verdict)
            | {
                "run_ms": statistics.median(samples),
                "samples_ms": samples,
                "stable": is_stable(samples, self.timing.tolerance),
                "plan_ms": statistics.median(plans),
                "tune_ms": tune_ms,
                "peak_bytes": peak,
                "timing": run_clock.method,
            }
        )

    def _problem(self, case: Case, gpu: bool) -> Problem:
        key = (gpu, *case.parameters.values())
        if key not in self._problems:
            self._problems.clear()
            self._exchange, setup = None, self.setup
            known = setup.known.get(self.workload.answer_key(case.parameters))
            taken = self.workload.from_source(setup.source, **case.parameters)
            inputs = Inputs(self.dataset, _arrays(gpu), setup.seed, known, taken)
            self._problems[key] = self.workload.prepare(inputs, **case.parameters)
        return self._problems[key]

    def _clocks(self, gpu: bool) -> tuple[clocks.Clock, clocks.Clock]:
        """For a plan and for a run."""
        wall = clocks.SynchronisedClock() if gpu else clocks.HostClock()
        return wall, clocks.EventClock() if gpu and not self.workload.waits_for_host else wall


def _arrays(gpu: bool) -> Any:
    return runtime.arrays() if gpu else np


def _plain(name: str, value: Any) -> Any:
    """As a table can hold it."""
    if name in RESERVED:
        raise UserError(f"it reports a column {name}, but the tables use that name")
    array = np.asarray(value.tolist() if hasattr(value, "tolist") else value)
    if value is not None and array.dtype.kind not in {0: "biufU", 1: "iuf"}.get(array.ndim, ""):
        raise UserError(f"its column {name} is no number, text or list of numbers")
    return array.tolist()


def _tuned(
    variant: Variant, problem: Problem, case: Case, clock: clocks.Clock
) -> tuple[partial, float]:
    """The plan for the variant's tuned choice, and the time of tuning without its compiling."""
    assert variant.plan is not None and variant.tune is not None
    variant.plan(problem.pattern, choice=None)(*problem.operands, problem.out)
    chosen, tune, before = [], variant.tune, runtime.compiling.seconds
    elapsed = clock(lambda: chosen.append(tune(problem.pattern, **case.options)))
    return partial(variant.plan, choice=chosen[0]), elapsed - 1e3 * (
        runtime.compiling.seconds - before
    )


def _judged(verdict: Verdict) -> Columns:
    answer = None if verdict.answer is None else str(verdict.answer)
    return {"status": "wrong" if verdict.fault else "ok", "detail": verdict.fault, "answer": answer}


def _failure(error: Exception) -> Columns:
    message = " ".join(str(error).split())[:500]
    if isinstance(error, Unsupported):
        return {"status": "skipped", "detail": message}
    if isinstance(error, MemoryError) or "out of memory" in message.lower():
        return {"status": "oom", "detail": message or "out of memory"}
    if isinstance(error, UserError):
        return {"status": "error", "detail": message}
    traceback.print_exc()
    return {"status": "error", "detail": f"{type(error).__name__}: {message}"}


def serve(descriptor: int) -> None:
    first_to_go()
    connection = Connection(descriptor)
    bench = Bench(*connection.recv())
    while True:
        case = connection.recv()
        try:
            for columns in bench.measure(case):
                connection.send(columns)
        except Exception as error:
            connection.send(_failure(error))
