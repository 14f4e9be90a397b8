from itertools import product

import numpy as np
import pytest

from sparsemark import ops
from sparsemark.data.generators import generate
from sparsemark.ops.gsparse import heuristic, language, tuner
from sparsemark.ops.gsparse.search import SEARCHES
from sparsemark.ops.gsparse.stages import stages_of
from tests.conftest import needs_gpu

SIZES = (3, 4, 6, 2, 2, 5)
POINTS = list(product(*map(range, SIZES)))
WEB = generate("web", {"nodes": 150, "edges": 900})


def landscape(seed):
    """Each choice costs a factor of its own, and two of them interact."""
    random = np.random.default_rng(seed)
    factors, pairs = (
        [random.uniform(1, 1.6, size) for size in SIZES],
        random.uniform(1, 1.3, (6, 5)),
    )
    return {
        p: pairs[p[2], p[5]] * np.prod([f[i] for f, i in zip(factors, p, strict=True)])
        for p in POINTS
    }


def searched(name, times, budget, start=(), seed=0):
    measured = []

    def measure(batch):
        measured.extend(batch)
        return [times[point] for point in batch]

    found = SEARCHES[name](list(times), measure, budget, list(start), np.random.default_rng(seed))
    assert list(found) == measured
    return found


def test_the_model_finds_in_a_twentieth_what_chance_does_not():
    gaps = {"guided": [], "random": []}
    for seed, name in product(range(6), gaps):
        times = landscape(seed)
        found = searched(name, times, len(POINTS) // 20, seed=seed)
        assert len(found) == len(POINTS) // 20
        gaps[name].append(min(found.values()) / min(times.values()))
    assert max(gaps["guided"]) < 1.05 < np.mean(gaps["random"])


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_begins_at_its_start_and_ends_with_the_space(name):
    times = dict(list(landscape(0).items())[:30])
    found = searched(name, times, 100, start=[POINTS[7]])
    assert (next(iter(found)), found) == (POINTS[7], times)


@pytest.mark.parametrize("width", [1, 7, 47, 128, 602])
def test_the_space_begins_with_auto_and_has_no_repeats(xp, width):
    pattern, (stage,) = (
        ops.Matrix(WEB).pattern,
        stages_of(language.spmm("u"), {"u": (width,)}, "fp32"),
    )
    schedules = list(tuner.space_of(pattern, stage).values())
    assert schedules[0] == heuristic.choose(pattern, stage)
    assert len({schedule.fitted(stage) for schedule in schedules}) == len(schedules) > 20


def test_a_tuned_schedule_is_kept_for_its_operator_and_matrix(xp, monkeypatch, tmp_path):
    found, calls = ops.Schedule(order="length"), []
    monkeypatch.setattr(tuner, "tune", lambda *_: calls.append(1) or tuner.Tuning(found, [], 1))

    def schedule_of(matrix, schedule):
        kept = ops.Matrix(matrix)
        if schedule == "tuned":  # What `auto` planned before must give way.
            for earlier in ("auto", "tuned"):
                ops.spmm(kept, "u", schedule=earlier, u=xp.ones(150, np.float32))
            schedule = "auto"
        ops.spmm(kept, "u", schedule=schedule, u=xp.ones(150, np.float32))
        return kept.last_program.schedule

    default = schedule_of(WEB, "auto")
    assert (
        schedule_of(WEB, "tuned") == schedule_of(WEB, "tuned") == schedule_of(WEB, "auto") == found
    )
    assert (len(calls), schedule_of(WEB, "heuristic")) == (1, default)
    assert schedule_of(WEB.to_scipy().T.tocsr(), "auto") != found
    next(tmp_path.rglob("*.json")).write_text("{")
    assert schedule_of(WEB, "auto") == default


@needs_gpu
def test_tuning_measures_a_tenth_and_its_result_is_right(xp):
    pattern, (stage,) = ops.Matrix(WEB).pattern, stages_of(language.spmm("u"), {"u": (32,)}, "fp32")
    tuning = tuner.tune(pattern, stage)
    assert len(tuning.times_ms) == tuning.space // 10
    out = ops.spmm(WEB, "u", schedule=tuning.schedule, u=xp.ones((150, 32), np.float32))
    assert np.array_equal(out.get()[:, -1], np.diff(WEB.indptr))
