import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsemark.report import changes, tables
from sparsemark.report.spec import Description

STEADY = np.linspace(0.99, 1.01, 11)


def row(variant, ms, spread=STEADY, **more):
    case = {"experiment": "e", "workload": "w", "dataset": "d", "variant": variant, "k": 3}
    about = {"device": "GPU A", "libraries": "numpy 2.4, cupy 14", "data_digest": "x"}
    if isinstance(ms, str):
        return case | about | {"status": ms, "detail": "why"} | more
    times = {"run_ms": float(np.median(ms * spread)), "samples_ms": list(ms * spread)}
    return case | about | {"status": "ok", "timing": "events", **times} | more


def table(*rows, options=()):
    return tables.from_rows(Description("e", "w", ["k"], list(options), ["v"], []), rows)


def verdicts(a, b):
    return [case.verdict for case in changes.between({"e": a}, {"e": b}, 0.05).cases]


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        (row("v", 1), row("v", 1.02), "same"),
        (row("v", 1), row("v", 1.1), "slower"),
        (row("v", 1), row("v", 0.9), "faster"),
        (row("v", 1), row("v", 1.05), "unclear"),
        (row("v", 1), row("v", 1, np.linspace(0.5, 1.5, 11)), "unclear"),
        (row("v", 1), row("v", 1.4, STEADY[:2]), "unclear"),
        (row("v", 1), row("v", 2, STEADY[:1]), "slower"),
        (row("v", 1), row("v", 9, data_digest="y"), "unclear"),
        (row("v", 1), row("v", 9, timing="self-reported"), "unclear"),
        (row("v", 1, answer="5"), row("v", 1, answer="6"), "broken"),
        (row("v", 1), row("v", "oom"), "broken"),
        (row("v", "oom"), row("v", "wrong"), "broken"),
        (row("v", "oom"), row("v", "oom"), "unclear"),
        (row("v", "wrong"), row("v", 1), "mended"),
        (row("v", 1), row("v", "skipped"), "missing"),
        (row("v", "skipped"), row("v", 1), "new"),
    ],
)
def test_each_case_gets_its_verdict(a, b, verdict):
    assert verdicts(table(row("u", 1), a), table(row("u", 1), b)) == ["same", verdict]


@given(st.integers(0, 1000), st.integers(10, 200), st.sampled_from([0.01, 0.03, 0.1]))
def test_noise_alone_is_no_change(seed, count, noise):
    a, b = (
        table(row("v", 1, one))
        for one in np.random.default_rng(seed).lognormal(0, noise, (2, count))
    )
    assert verdicts(a, b)[0] in ("same", "unclear")


def test_cases_are_matched_by_their_settings_in_any_order():
    a = table(row("v", 1, k=3), row("v", 2, k=4))
    b = table(
        row("v", 2, k=4, tile=8),
        row("v", 2, k=3, tile=8),
        row("v", 1, k=5, tile=8),
        options=["tile"],
    )
    assert verdicts(a, b) == ["slower", "same", "new"]
    assert changes.between({"e": a}, {"e": b}, 0.05).differences == {"tile of e": ([], ["8"])}


def test_the_command_names_what_differs_and_has_an_exit_status(project):
    newer = {"device": "GPU B", "libraries": "numpy 2.4, cupy 15"}
    runs = {
        "a": [row("v", 1), row("u", 1)],
        "slow": [row("v", 2, **newer)],
        "fast": [row("v", 0.5)],
    }
    for name, rows in (runs | {"other": [row("t", 1)]}).items():
        table(*rows).write(project.folder / name / "tables/e.parquet")

    def compare(*arguments, status):
        return "".join(project.run("sparsemark", "compare", "a", *arguments, status=status))

    out = compare("slow", status=1)
    assert "device differs: GPU A in A, and GPU B in B\ncupy differs: 14 in A, and 15 in B\n" in out
    assert out.endswith("1 slower, 1 missing\n")
    assert "are the same" in compare("fast/tables/e.parquet", status=0)
    first = json.loads(compare("fast", "--strict", "--json", status=1).splitlines()[0])
    assert (first["verdict"], first["ratio"]) == ("faster", 0.5)
    assert "no case in common" in compare("other", status=2)
    assert "neither a table nor" in compare("nowhere", status=2)
