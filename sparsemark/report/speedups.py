"""Speedups over an experiment's baseline, and their geometric means.

A cell is one data set at one point of the parameters. Only rows of one cell are compared, and a
variant with several option settings is represented by its fastest.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sparsemark.columns import ANSWER_ONLY, SELF_REPORTED
from sparsemark.report.tables import Table

RESAMPLES = 400
FEWEST_FOR_INTERVAL = 5
FAILURES = ("wrong", "error", "oom", "timeout", "skipped")
"""The gravest first."""


@dataclass(frozen=True)
class Comparison:
    rows: pd.DataFrame
    """The table's rows, with the columns of `speedups.parquet` added."""
    parameters: list[str]
    """Those that take more than one value."""
    baseline: str
    options: list[str]
    unset: list[str]
    """The parameters that have no value in some row."""

    def label(self, variant: str, settings: int | None = None) -> str:
        """A variant's name, with what a reader must know to weigh its time."""
        own = self.rows[self.rows.variant == variant]
        settings = own.settings.max() if settings is None else settings
        notes = [f"best of {settings}"] * bool(settings > 1)
        notes += [SELF_REPORTED] * bool((own.timing == SELF_REPORTED).any())
        notes += [ANSWER_ONLY] * bool((own.check == ANSWER_ONLY).any())
        return f"{variant} ({', '.join(notes)})" if notes else variant

    def title(self, with_plan: bool) -> str:
        return f"Speedup over {self.label(self.baseline)}{', with plan' if with_plan else ''}"

    def ran(self) -> list[str]:
        """The variants that were not skipped throughout."""
        return _ran(self.rows)


@dataclass(frozen=True)
class Mean:
    value: float
    low: float
    high: float
    cells: int
    checked: bool


def measures(with_plan: bool) -> tuple[str, str]:
    """The column of the speedup, and that of the time behind it."""
    return ("speedup_with_plan", "total_ms") if with_plan else ("speedup", "run_ms")


def _ran(rows: pd.DataFrame) -> list[str]:
    """A data set that reached no device says nothing of a variant, unless none did."""
    reached = rows.device.notna().groupby(rows.dataset).transform("any")
    return list(rows.variant[(rows.status != "skipped") & (reached | ~reached.any())].unique())


def settings_of(rows: pd.DataFrame) -> pd.Series:
    """For each row, how many of its variant's rows in its cell are `ok`."""
    return (rows.status == "ok").groupby([rows.cell, rows.variant]).transform("sum")


def compare(table: Table) -> Comparison:
    about, rows = table.description, table.frame()
    ran = _ran(rows)
    baseline = next((name for name in about.baselines if name in ran), about.baselines[0])

    rows["cell"] = rows.groupby(["dataset", *about.parameters], sort=False, dropna=False).ngroup()
    rows["machine"] = _machines(rows)
    rows["settings"] = settings_of(rows)
    rows["total_ms"] = rows.run_ms + rows.plan_ms + rows.tune_ms
    rows["best"] = rows.index.isin(fastest(rows, ["cell", "variant"]).index)

    own = rows[(rows.variant == baseline) & (rows.status == "ok")]
    base = fastest(own, ["cell"]).set_index("cell").reindex(rows.cell).set_axis(rows.index)
    rows["baseline"], rows["baseline_ms"], rows["baseline_device"] = (
        baseline,
        base.run_ms,
        base.device,
    )
    rows["speedup"] = base.run_ms / rows.run_ms
    # With the plan, the baseline gets the setting that is then its best.
    rows["speedup_with_plan"] = rows.cell.map(own.groupby("cell").total_ms.min()) / rows.total_ms
    saved, spent = (
        base.run_ms - rows.run_ms,
        (rows.total_ms - rows.run_ms) - (base.total_ms - base.run_ms),
    )
    rows["runs_to_repay"] = np.ceil(spent.clip(lower=0) / saved.where(saved > 0))
    rows["checked"] = (rows.check != "none") & (base.check != "none")
    rows["self_reported"] = (rows.timing == SELF_REPORTED) | (base.timing == SELF_REPORTED)

    random = np.random.default_rng(0)
    medians = np.array([resampled_medians(samples, random) for samples in rows.samples_ms])
    base_row = rows.cell.map(
        rows[rows.best & (rows.variant == baseline)].reset_index().set_index("cell")["index"]
    )
    resampled = medians[base_row] / medians
    rows["resampled"] = list(resampled)
    rows["speedup_low"], rows["speedup_high"] = np.quantile(resampled, [0.025, 0.975], axis=1)
    varying = [name for name in about.parameters if rows[name].nunique(dropna=False) > 1]
    unset = [name for name in about.parameters if rows[name].isna().any()]
    return Comparison(rows, varying, baseline, about.options, unset)


def fastest(rows: pd.DataFrame, by: list[str], time: str = "run_ms") -> pd.DataFrame:
    """Of each group its fastest row or, if none is `ok`, that of its gravest failure."""
    gravity = rows.status.map({status: rank for rank, status in enumerate(FAILURES)})
    order = rows.assign(gravity=gravity).sort_values(
        [*dict.fromkeys([time, "run_ms"]), "gravity"], kind="stable"
    )
    return rows.loc[order.drop_duplicates(by).index.sort_values()]


def means(rows: pd.DataFrame, with_plan: bool = False) -> dict[str, Mean]:
    """By variant, over the cells in which all variants that have any speedup have one.

    The rows must be of one machine. The interval is that of resampling the timings, at 95%;
    plans are not resampled, so a mean with the plan has none.
    It is NaN if a row has too few samples.
    """
    if rows.machine.nunique() > 1:
        raise ValueError("a mean must not pool machines")
    column, time = measures(with_plan)
    best = fastest(rows, ["cell", "variant"], time).dropna(subset="speedup")
    common = best[best.groupby("cell").variant.transform("size") == best.variant.nunique()]
    result = {}
    for variant, group in common.groupby("variant", sort=False):
        if group[column].isna().any():  # A program need not tell its plan's time.
            continue
        value = float(np.exp(np.log(group[column]).mean()))
        resampled = np.exp(np.log(np.stack(group.resampled.tolist())).mean(axis=0))
        low, high = (value, value) if with_plan else np.quantile(resampled, [0.025, 0.975])
        checked = rows.checked[(rows.variant == variant) & rows.speedup.notna()].all()
        result[str(variant)] = Mean(value, float(low), float(high), len(group), bool(checked))
    return result


def _machines(rows: pd.DataFrame) -> pd.Series:
    """The devices of each row's job, which is that of its data set."""
    jobs = rows.groupby("dataset").device.agg(lambda names: " + ".join(sorted(set(names.dropna()))))
    # A job in which some device never ran belongs with the jobs that hold all it has.
    widest = sorted(set(jobs), key=len, reverse=True)
    fullest = {
        job: next(name for name in widest if set(job.split(" + ")) - {""} <= set(name.split(" + ")))
        for job in widest
    }
    return rows.dataset.map(jobs.map(fullest))


def resampled_medians(samples: Sequence[float] | None, random: np.random.Generator) -> np.ndarray:
    if samples is None or len(samples) < FEWEST_FOR_INTERVAL:
        return np.full(RESAMPLES, np.nan)
    return np.median(random.choice(samples, (RESAMPLES, len(samples))), axis=1)
