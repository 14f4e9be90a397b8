"""LaTeX for a paper: a table for each experiment, and a macro for each number one might quote.

Neither needs a package.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from sparsemark.report import style
from sparsemark.report.speedups import Comparison, Mean, fastest, means

MOST_LINES = 40
"""Of cells, and of means: more would not fit a page."""
ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*-"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
DEFINITIONS = r"""% \sparsemark{experiment/variant/speedup} gives a number.
\providecommand{\sparsemarkdef}[2]{%
  \expandafter\gdef\csname sparsemark/\detokenize{#1}\endcsname{#2}}%
\providecommand{\sparsemark}[1]{\ifcsname sparsemark/\detokenize{#1}\endcsname
  \csname sparsemark/\detokenize{#1}\endcsname
  \else\PackageError{sparsemark}{No number is called \detokenize{#1}}{See macros.tex.}\fi}%
"""
RULES = "".join(rf"\providecommand{{\{at}rule}}{{\hline}}" for at in ("top", "mid", "bottom"))


def escaped(value: object) -> str:
    """In ASCII, which every engine and font can set. Accents are dropped."""
    text = unicodedata.normalize("NFKD", " ".join(str(value).split()))
    return "".join(_character(c) for c in text if not unicodedata.combining(c))


def _character(character: str) -> str:
    plain = character if " " <= character <= "~" else f"(U+{ord(character):04X})"
    return ESCAPES.get(character, plain)


def _points(comparison: Comparison, rows: pd.DataFrame) -> Iterator[tuple[list[str], pd.DataFrame]]:
    """The rows at each point of the parameters, with its values. If none varies, there is one."""
    if not comparison.parameters:
        yield [], rows
        return
    for values, group in rows.groupby(comparison.parameters, sort=False, dropna=False):
        yield [style.UNSET if pd.isna(value) else str(value) for value in values], group


def table(comparison: Comparison) -> str:
    variants = comparison.ran() or [comparison.baseline]
    names, columns = comparison.parameters, 1 + len(comparison.parameters) + len(variants)

    def line(*fields: str) -> str:
        return " & ".join(fields) + r" \\"

    def across(text: str) -> str:
        return line(rf"\multicolumn{{{columns}}}{{l}}{{\footnotesize {escaped(text)}}}")

    def mean_line(values: list[str], rows: pd.DataFrame) -> str:
        found = means(rows)
        cells = max((mean.cells for mean in found.values()), default=0)
        numbers = (
            rf"{style.number(found[v].value, 3)}$\times${'?' * (not found[v].checked)}"
            if v in found
            else "--"
            for v in variants
        )
        return line(f"Mean speedup ($n={cells}$)", *map(escaped, values), *numbers)

    lines = [RULES + "%", rf"\begin{{tabular}}{{{'l' * (1 + len(names))}{'r' * len(variants)}}}"]
    machines = [name for name in comparison.rows.machine.unique() if name]
    lines += [r"\toprule", line("Data set", *map(escaped, [*names, *variants]))]
    for machine, rows in comparison.rows.groupby("machine", sort=False):
        points = list(_points(comparison, rows))
        lines.append(r"\midrule")
        if rows.cell.nunique() <= MOST_LINES:
            for values, group in points:
                for dataset, cell in group.groupby("dataset", sort=False):
                    lines.append(line(*map(escaped, [dataset, *values]), *_times(cell, variants)))
            lines.append(r"\midrule")
        lines += [mean_line(*point) for point in points if names and len(points) <= MOST_LINES]
        lines.append(mean_line(["all"] * len(names), rows))
        lines += [across(f"On {machine}.")] * (len(machines) > 1)
    notes = [f"Times in ms, without plans. Geometric means over {comparison.baseline}."]
    notes += [f"On {name}." for name in machines if len(machines) == 1]
    notes += [f"{label}." for v in variants if (label := comparison.label(v)) != v]
    notes += ["? marks an unchecked result."] * any("?" in text for text in lines)
    return "\n".join([*lines, r"\bottomrule", *map(across, notes), r"\end{tabular}%", ""])


def _times(cell: pd.DataFrame, variants: list[str]) -> Iterator[str]:
    best = fastest(cell, ["variant"]).set_index("variant").reindex(variants)
    for row in best.itertuples():
        if row.status != "ok":
            yield style.FAILURE_MARKS.get(row.status, "--")
            continue
        text = style.number(row.run_ms, 3) + "?" * (row.check == "none")
        yield rf"\textbf{{{text}}}" if row.run_ms == best.run_ms.min() else text


def macros(comparisons: Sequence[Comparison]) -> str:
    """Names that differ only in what a key cannot hold get no macro, rather than each other's."""
    entries = [
        ("/".join(re.sub(r"[^A-Za-z0-9_.=,+-]", "-", part) for part in key), value, note)
        for comparison in comparisons
        for key, value, note in _numbers(comparison)
    ]
    uses = Counter(key for key, _, _ in entries)
    return DEFINITIONS + "".join(
        rf"\sparsemarkdef{{{key}}}{{{value}}}%{note}" + "\n"
        for key, value, note in entries
        if uses[key] == 1
    )


Number = tuple[list[str], str, str]
"""The parts of its key, its text, and a comment."""


def _numbers(comparison: Comparison) -> Iterator[Number]:
    experiment, names = comparison.rows.experiment.iloc[0], comparison.parameters
    labels = {variant: comparison.label(variant) for variant in comparison.rows.variant.unique()}

    def note(variant: str, checked: bool) -> str:
        return f" {labels[variant]} over {labels[comparison.baseline]}" + ", unchecked" * (
            not checked
        )

    def of_means(rows: pd.DataFrame, *where: str) -> Iterator[Number]:
        planned = means(rows, with_plan=True)
        for variant, mean in means(rows).items():
            for name, text in _of_mean(mean, planned.get(variant)).items():
                yield [experiment, variant, *where, name], text, note(variant, mean.checked)

    for machine, rows in comparison.rows.groupby("machine", sort=False):
        on = [str(machine)] * (comparison.rows.machine.nunique() > 1)
        yield from of_means(rows, *on)
        for values, group in _points(comparison, rows):
            point = [f"{name}={value}" for name, value in zip(names, values, strict=True)]
            yield from of_means(group, *on, *point) if point else ()
            for row in group[group.best & (group.status == "ok")].itertuples():
                key = [experiment, row.variant, row.dataset, *point]
                numbers = {"ms": row.run_ms, "plan-ms": row.plan_ms, "speedup": row.speedup}
                for name, value in numbers.items():
                    if value > 0:
                        yield [*key, name], style.number(value, 3), note(row.variant, row.checked)


def _of_mean(mean: Mean, planned: Mean | None) -> dict[str, str]:
    values = {"speedup": mean.value, "speedup-low": mean.low, "speedup-high": mean.high}
    values |= {"speedup-with-plan": planned.value} if planned else {}
    texts = {name: style.number(value, 3) for name, value in values.items() if value > 0}
    return texts | {"cells": str(mean.cells)}


def document(experiments: Sequence[str]) -> str:
    """Shows every table."""
    head = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{graphicx}
\input{macros.tex}
\newsavebox{\results}
\newcommand{\fitted}[1]{\sbox{\results}{\input{#1}}\noindent
  \ifdim\wd\results>\linewidth\resizebox{\linewidth}{!}{\usebox{\results}}%
  \else\usebox{\results}\fi}
\begin{document}
"""
    parts = (rf"\section*{{{escaped(n)}}}\fitted{{tables/{n}.tex}}" + "\n" for n in experiments)
    return head + "".join(parts) + "\\end{document}\n"
