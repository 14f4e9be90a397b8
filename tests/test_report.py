import math
import re
import shutil
import subprocess

import matplotlib
import pandas as pd
import pytest
from matplotlib.text import Text

from sparsemark.report import build, many, style, summary, tables
from sparsemark.report.spec import Description, FigureSpec
from sparsemark.report.speedups import compare, fastest, means

FIGURES = [
    FigureSpec("speedup", "bars"),
    FigureSpec("speedup", "planned", with_plan=True),
    FigureSpec("breakdown", "parts"),
    FigureSpec("sweep", "line", x="tile"),
    FigureSpec("heatmap", "map", x="tile", y="dataset"),
    FigureSpec("phases", "steps", y="dataset"),
    FigureSpec("choices", "costs"),
]


def row(dataset, variant, ms, plan_ms=0.0, tile=None, **more):
    """A row that took `ms`, or whose status is `ms`."""
    case = {"experiment": "e", "workload": "w", "dataset": dataset, "variant": variant, "k": 3}
    outcome = {"status": ms, "detail": "why"}
    if not isinstance(ms, str):
        samples = [ms * factor for factor in (0.9, 0.95, 1, 1.05, 1.1)]
        outcome = {
            "status": "ok",
            "run_ms": ms,
            "samples_ms": samples,
            "plan_ms": plan_ms,
            "tune_ms": 0,
            **({"phase_first_ms": ms / 4, "phase_second_ms": 3 * ms / 4} if tile else {}),
        }
    return case | outcome | {"tile": tile, "check": "exact", "device": "GPU A"} | more


def table(*rows, baselines=("base",), name="e", figures=FIGURES):
    return tables.from_rows(Description(name, "w", ["k"], ["tile"], list(baselines), figures), rows)


def test_the_baseline_gets_its_best_setting_with_and_without_the_plan():
    comparison = compare(
        table(
            row("a", "base", 10, 0, tile=1), row("a", "base", 8, 4, tile=2), row("a", "new", 2, 18)
        )
    )
    new = comparison.rows.iloc[2]
    assert (new.speedup, new.speedup_with_plan, new.runs_to_repay) == (4, 0.5, 3)
    assert new.speedup_low < 4 < new.speedup_high
    assert comparison.label("base") == "base (best of 2)"


def test_means_are_geometric_over_the_cells_that_all_variants_finished():
    times = {"a": (8, 4, 1), "b": (8, 1, 2), "c": (8, 0.001, "oom"), "d": ("timeout", 1, 1)}
    rows = [
        row(d, v, ms) for d in times for v, ms in zip(("base", "x", "y"), times[d], strict=True)
    ]
    found = means(compare(table(*rows, *(row(d, "gone", "skipped") for d in times))).rows)
    assert (found["x"].value, found["y"].value) == pytest.approx((4, math.sqrt(32)))
    assert (found["x"].cells, "gone" in found) == (2, False)
    assert found["x"].low < 4 < found["x"].high


def test_one_sample_gives_no_interval():
    comparison = compare(table(row("a", "base", 2), row("a", "x", 1, samples_ms=[1.0])))
    assert summary.speedup_lines(comparison)[0][3:5] == ("2.00x", "too few samples")


def test_curves_show_the_best_so_far():
    rows = [
        row("a", "base", 1, tile=t, tried=tried)
        for t, tried in {1: [4.0, 2.0, 3.0], 2: [3.0]}.items()
    ]
    figure = build.paint(compare(table(*rows)), FigureSpec("curve", "c", x="tile", y="tried"))
    assert [list(line.get_ydata()) for line in figure.axes[0].lines[:2]] == [[2, 1, 1], [1.5]]


def test_loads_fall_from_the_busiest_worker():
    rows = [row("a", "base", 1, tile=t, load_ms=ms) for t, ms in {1: [1.0, 5.0], 2: [3.0]}.items()]
    figure = build.paint(compare(table(*rows)), FigureSpec("loads", "l", x="tile", y="load_ms"))
    assert [list(line.get_ydata()) for line in figure.axes[0].lines] == [[5, 1], [3]]


def test_a_sweep_may_draw_another_column_of_its_fastest_rows():
    rows = [
        row("a", "base", ms, tile=t, hit_rate=h)
        for ms, t, h in [(2, 1, 0.1), (1, 1, 0.4), (3, 2, 0)]
    ]
    spec = FigureSpec("sweep", "s", x="tile", value="hit_rate")
    (line,) = build.paint(compare(table(*rows, row("a", "other", 1))), spec).axes[0].lines
    assert list(line.get_ydata()) == [0.4, 0]


def test_learning_is_drawn_against_seconds():
    curves = {"training_ms": [500.0, 1500.0], "valid_curve": [0.2, 0.7], "metric": "accuracy"}
    rows = (row("a", "base", 1, **curves), row("a", "new", "oom"))
    (ax,) = build.paint(compare(table(*rows)), FigureSpec("learning", "l")).axes
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[0.5, 0.2], [1.5, 0.7]]]
    assert ax.texts[0].get_text() == "new OOM (1)"


def test_a_sweep_marks_a_variants_own_choice():
    rows = [row("a", "base", 4, tile=2), row("a", "base", 5, tile=32)]
    rows.append(row("a", "base", 3, chosen_tile=8))
    ax = build.paint(compare(table(*rows)), FigureSpec("sweep", "s", x="tile")).axes[0]
    assert list(ax.lines[0].get_ydata()) == [4, 5]
    assert list(ax.collections[0].get_offsets()[0]) == pytest.approx([0.5, 3])


def test_a_choice_costs_its_best_time_over_the_best_of_all():
    times = {(1, "on"): 2, (1, "off"): 8, (2, "on"): 6, (2, "off"): 5}
    rows = [row("a", "base", ms, tile=tile, mode=mode) for (tile, mode), ms in times.items()]
    about = Description("e", "w", ["k"], ["tile", "mode"], ["base"], [])
    comparison = compare(tables.from_rows(about, [*rows, row("a", "faster", 1)]))
    ax = build.paint(comparison, FigureSpec("choices", "c")).axes[0]
    labels = [label.get_text() for label in ax.get_yticklabels()]
    costs = {labels[int(text.get_position()[1])]: float(text.get_text()) for text in ax.texts}
    assert costs == {"tile 1": 1, "tile 2": 2.5, "mode on": 1, "mode off": 2.5}


def test_phases_are_those_of_the_fastest_setting():
    rows = [row("a", "base", 1), row("a", "x", 8, tile=1), row("a", "x", 4, tile=2)]
    ax = build.paint(compare(table(*rows)), FigureSpec("phases", "p", y="dataset")).axes[0]
    assert [bar.get_width() for bar in ax.patches] == [1, 3]


def test_a_sweep_has_a_line_for_each_option_and_a_place_for_no_value():
    times = {(1, 2): 9, (1, None): 3, (2, 2): "skipped", (2, None): 5}
    rows = [row("a", "base", ms, tile=tile, k=k) for (tile, k), ms in times.items()]
    comparison = compare(table(*rows))
    assert comparison.rows.cell.tolist() == [0, 1, 0, 1]
    figure = build.paint(comparison, FigureSpec("sweep", "s", x="k", y="tile"))
    heatmap = build.paint(comparison, FigureSpec("heatmap", "h", x="k", y="tile")).axes[0]
    assert sorted(text.get_text() for text in heatmap.texts) == ["0.60", "1.00", "1.00", "skipped"]
    assert table(row("a", "base", 1, k=None)).arrow["k"].type == "double"
    ax = figure.axes[0]
    assert [list(line.get_ydata()) for line in ax.lines] == [[9, 3], [5, 5]]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["2", "none"]
    assert [text.get_text() for text in figure.legends[0].texts] == [
        "base 1",
        "base 2, unconstrained",
    ]


def test_means_never_pool_devices():
    elsewhere = [row("b", "base", 9, device="GPU B"), row("b", "x", 1, device="GPU B")]
    comparison = compare(table(row("a", "base", 2), row("a", "x", 1), *elsewhere))
    lines = [(line[0], line[3]) for line in summary.speedup_lines(comparison)]
    assert lines == [("e on GPU A", "2.00x"), ("e on GPU B", "9.00x")]


def test_the_next_baseline_serves_only_if_the_first_was_skipped():
    for status, expected in {"skipped": "slow", "error": "base"}.items():
        rows = (row("a", "base", status), row("a", "slow", 4), row("a", "x", 1))
        assert compare(table(*rows, baselines=("base", "slow"))).baseline == expected


ODD_NAME = r"<b>$\x{ $"
TROUBLED = table(
    *(row("a", "base", 4), row("a", "x", 1, tile=1, check="none"), row("a", "x", "oom", tile=2)),
    *(row("b", "base", 4), row("b", "x", "wrong", tile=1), row("b", "x", "timeout", tile=2)),
    *(row(ODD_NAME, "base", "error"), row(ODD_NAME, "x", 9, tile=1), row(ODD_NAME, "x", 8, tile=2)),
)


@pytest.mark.parametrize("spec", FIGURES, ids=lambda spec: spec.name)
def test_figures_mark_failures_and_unchecked_results(spec):
    with matplotlib.rc_context(style.RC):
        figure = build.paint(compare(TROUBLED), spec)
        figure.draw_without_rendering()
    texts = " ".join(text.get_text() for text in figure.findobj(Text))
    assert all(mark in texts for mark in ("wrong", "?", ODD_NAME, "GPU A"))
    assert figure.get_figwidth() == style.COLUMN_INCHES


@pytest.mark.parametrize("status", ["skipped", "error"])
def test_a_table_without_any_time_still_gets_its_report(tmp_path, status):
    (comparison,) = build.build(
        tmp_path, [table(row("a", "base", status), row("a", "x", status, tile=1))]
    )
    assert len(list((tmp_path / "figures").iterdir())) == 2 * len(FIGURES)
    assert f"2 {status}" in summary.text([comparison])


def test_the_report_is_vector_typed_and_escaped(tmp_path):
    build.build(tmp_path, [TROUBLED])
    for path in (tmp_path / "figures").glob("*.pdf"):
        assert b"/FontFile2" in path.read_bytes()
        assert b"/Type3" not in path.read_bytes()
    assert "&lt;b&gt;" in (tmp_path / "index.html").read_text()
    assert pd.read_parquet(tmp_path / "timings.parquet").k.dtype == "int64"
    assert pd.read_parquet(tmp_path / "speedups.parquet").speedup.max() == 4


def many_rows(count=200):
    rows = []
    for n in range(count):
        times = {"base": 2, "x": "oom" if n % 4 == 0 else 1 if n % 2 else 4}
        rows += [row(f"m{n}", v, ms, entries=10 * n, tile=1) for v, ms in times.items()]
    return [*rows, *(row("lost", v, "error", device=None) for v in ("base", "x"))]


def test_a_profile_counts_a_failure_as_never_fast_enough():
    found = many.ratios(compare(table(*many_rows())).rows, "run_ms")
    assert found.x.value_counts().to_dict() == {1: 100, 2: 50, math.inf: 50}
    assert found.base.value_counts().to_dict() == {1: 100, 2: 100}


@pytest.mark.parametrize("spec", FIGURES[:5], ids=lambda spec: spec.name)
def test_with_many_data_sets_figures_switch_to_profiles(spec):
    with matplotlib.rc_context(style.RC):
        figure = build.paint(compare(table(*many_rows())), spec)
        figure.draw_without_rendering()
    texts = " ".join(text.get_text().replace("\n", " ") for text in figure.findobj(Text))
    assert "% of 200 data sets" in texts and "OOM (50)" in texts
    assert ("Entries" in texts) == (spec.kind == "speedup")
    assert figure.get_figheight() < 3 and "$" not in texts


@pytest.mark.parametrize("spec", FIGURES[:5], ids=lambda spec: spec.name)
@pytest.mark.parametrize("rival", ["base", "x"])
def test_figures_label_a_program_which_may_give_no_plan_time(spec, rival):
    rows = [row("a", v, tile, tile=tile) for v in ("base", "x") for tile in (1, 2)]
    theirs = {"timing": "self-reported", "plan_ms": None}
    comparison = compare(table(*(r | theirs if r["variant"] == rival else r for r in rows)))
    with matplotlib.rc_context(style.RC):
        figure = build.paint(comparison, spec)
    assert "self-reported" in " ".join(text.get_text() for text in figure.findobj(Text))
    assert "not given" in summary.text([comparison])


def test_a_missing_plan_time_changes_no_other_number():
    theirs = {"timing": "self-reported", "plan_ms": None, "check": "answer only"}
    rows = [row(d, "base", 8) for d in "ab"] + [row("a", "x", 2, 2), row("b", "x", 1)]
    rows += [row("a", "p", ms, tile=ms, **theirs) for ms in (9, 1)] + [row("b", "p", "oom")]
    comparison = compare(table(*rows))
    planned = means(comparison.rows, with_plan=True)
    assert (planned["x"].value, planned["x"].cells, "p" in planned) == (2, 1, False)
    assert (
        fastest(comparison.rows.query("variant == 'p'"), ["variant"], "total_ms").tile.item() == 1
    )
    assert comparison.label("p") == "p (best of 2, self-reported, answer only)"
    figure = build.paint(comparison, FigureSpec("profile", "p", with_plan=True))
    assert "No plan time is given by p" in figure.get_supxlabel()


def test_a_lost_data_set_does_not_make_a_baseline_of_one_that_never_ran():
    rows = [row("a", "gpu", "skipped"), row("a", "base", 4), row("a", "x", 2)]
    rows += [row("lost", name, "error", device=None) for name in ("gpu", "base", "x")]
    comparison = compare(table(*rows, baselines=["gpu", "base"]))
    assert (comparison.ran(), means(comparison.rows)["x"].value) == (["base", "x"], 2)


def test_with_many_data_sets_a_sweep_still_draws_its_value():
    rows = [one | {"peak_bytes": 7} for one in many_rows()]
    figure = build.paint(
        compare(table(*rows)), FigureSpec("sweep", "p", "tile", value="peak_bytes")
    )
    assert {y for line in figure.axes[0].lines for y in line.get_ydata()} == {7}


def test_a_name_used_for_numbers_and_for_texts_loses_no_table(tmp_path):
    mixed = table(row("a", "base", 1, note=1), row("a", "x", 1, note="one"), figures=[])
    other = table(row("a", "base", 1, k="three", note=[1.0]), name="f", figures=[])
    build.build(tmp_path, [mixed, other])
    joint = pd.read_parquet(tmp_path / "timings.parquet")
    assert (list(joint.k), list(joint.note)) == (["3", "3", "three"], ["1", "one", "[1.0]"])


HOSTILE = ["[1] a_b & c%", r"\input{/x} $^~#", "*naïve 图", "a-b", "a b"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_compiles_and_quotes_the_numbers(tmp_path):
    times = {"base": 8, "my_x": 2, "y": "oom"}
    rows = [row(d, v, ms, k=k) for d in HOSTILE for k in (3, 4) for v, ms in times.items()]
    build.build(tmp_path, [table(*rows, figures=[])])

    def compiled(name):
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", name]
        return subprocess.run(command, cwd=tmp_path / "latex", capture_output=True, text=True)

    def quoting(*keys):
        body = "".join(rf"\typeout{{<\sparsemark{{{key}}}>}}\sparsemark{{{key}}}" for key in keys)
        head = r"\documentclass{article}\input{macros}\begin{document}\input{tables/e}"
        (tmp_path / "latex/paper.tex").write_text(head + body + r"\end{document}")
        return compiled("paper")

    assert compiled("all").returncode == 0
    done = quoting("e/my_x/speedup", "e/my_x/cells", "e/my_x/k=4/cells", "e/base/-na-ve--/k=3/ms")
    assert (done.returncode, re.findall(r"<([\d.]+)>", done.stdout)) == (
        0,
        ["4.00", "10", "5", "8.00"],
    )
    assert "No number is called" in quoting("e/base/a-b/k=3/ms").stdout


def test_the_page_needs_no_other_file(tmp_path):
    build.build(tmp_path, [TROUBLED])
    page = (tmp_path / "index.html").read_text()
    assert page.count('src="data:image/png;base64,') == len(FIGURES)
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert all(text in page for text in ("Failures", "Provenance: GPU A"))
