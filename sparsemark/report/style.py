"""What all figures share: a paper's column, and marks that survive grey and colour blindness."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

COLUMN_INCHES = 3.4
SMALL = 5.5
UNSET = "none"
UNITS = {"gib": "GiB", "kib": "KiB", "ms": "ms"}

RC: Any = {
    "font.size": 6.5,
    "axes.titlesize": 6.5,
    "axes.titlepad": 3,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "figure.labelsize": 6.5,
    "grid.linewidth": 0.4,
    "grid.color": "0.88",
    "hatch.linewidth": 0.4,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.4,
    "legend.borderpad": 0,
    "lines.linewidth": 1.0,
    "lines.markersize": 3.2,
    "xtick.labelsize": 6,
    "ytick.labelsize": 6,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    "xtick.minor.size": 1,
    "ytick.minor.size": 1,
    "pdf.fonttype": 42,  # Embedded TrueType: publishers refuse Type 3.
    "savefig.dpi": 300,
    "text.parse_math": False,  # A `$` in a data set's name is text.
}

# Okabe and Ito's palette, ordered so that neighbours differ in lightness as well.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#F0E442", "#D55E00", "#56B4E9", "#CC79A7", "#999999")
LINE_COLOURS = tuple(colour for colour in COLOURS if colour != "#F0E442")  # Too pale for a line.
HATCHES = ("", "//////", "......", "\\\\\\\\\\\\", "xxxxxx", "------", "||||||")
MARKERS = "osD^vPX"
DASHES = ("-", "--", "-.", ":")

FAILURE_MARKS = {
    "wrong": "wrong",
    "error": "error",
    "oom": "OOM",
    "timeout": "timeout",
    "skipped": "skipped",
}


def bar_style(index: int) -> dict[str, Any]:
    colour, hatch = COLOURS[index % len(COLOURS)], HATCHES[index % len(HATCHES)]
    return {"facecolor": colour, "hatch": hatch, "edgecolor": "black", "linewidth": 0.3}


def line_style(index: int) -> dict[str, Any]:
    return {
        "color": LINE_COLOURS[index % len(LINE_COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": DASHES[index % len(DASHES)],
        "markeredgecolor": "black",
        "markeredgewidth": 0.3,
    }


def failure_counts(rows: pd.DataFrame) -> list[str]:
    """A text for each variant and way of failing."""
    failed = rows[rows.status != "ok"].value_counts(["variant", "status"], sort=False)
    return [f"{name} {FAILURE_MARKS[status]} ({n})" for (name, status), n in failed.items()]


def number(value: float, digits: int = 2) -> str:
    """So many digits, but three from 1 to 2, where they matter most. Never an exponent."""
    if value == 0:
        return "0"
    digits += digits == 2 and 1 <= value < 1.995
    decimals = digits - 1 - math.floor(math.log10(float(f"{value:.{digits}g}")))
    return f"{value:.{max(0, decimals)}f}"


def axis_name(column: str) -> str:
    stem, _, ending = column.rpartition("_")
    return f"{stem} ({UNITS[ending]})" if stem and ending in UNITS else column


def value_name(column: str) -> str:
    return column.replace("_", " ").capitalize()


def case_name(variant: str, settings: Mapping[str, object]) -> str:
    return " ".join([variant, *(f"{name}={value}" for name, value in settings.items())])


def short(name: object, length: int = 22) -> str:
    text = str(name)
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"


def panels(count: int, across: int, height: float, **shared: Any) -> tuple[Figure, list[Axes]]:
    """A figure of one column's width, with `count` panels of about `height` inches."""
    across = min(across, count)
    down = math.ceil(count / across)
    figure = Figure((COLUMN_INCHES, 0.7 + down * height), layout="constrained")
    axes = list(figure.subplots(down, across, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def levels(rows: pd.DataFrame, name: str) -> list:
    """An axis's values: numbers in order, and names as the experiment lists them."""
    values = list(rows[name].dropna().unique())
    return sorted(values) if pd.api.types.is_numeric_dtype(rows[name]) else values


def groups(rows: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of each panel, with its title. Columns that never vary are left out of that."""
    varying = [name for name in by if name == "dataset" or rows[name].nunique(dropna=False) > 1]
    if not varying:
        yield "", rows
        return
    for values, group in rows.groupby(varying, sort=False, dropna=False):
        parts = (
            short(value, 44 if name == "machine" else 22)
            if name in ("dataset", "machine")
            else f"{name} {UNSET if pd.isna(value) else value}"
            for name, value in zip(varying, values, strict=True)
        )
        lines = [next(parts)]
        for part in parts:
            joined = f"{lines[-1]}, {part}"
            lines[-1:] = [joined] if len(joined) <= 26 else [f"{lines[-1]},", part]
        yield "\n".join(lines), group


def plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    decades = math.log10(high / low)
    steps = (1,) if decades > 2.2 else (1, 2, 5) if decades > 0.7 else (1, 1.5, 2, 3, 5, 7)
    axis.set_major_locator(LogLocator(subs=steps, numticks=20))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    across = max(1, min(len(labels), 60 // (max(map(len, labels)) + 6)))
    figure.legend(handles, labels, loc="outside upper center", ncols=across, fontsize=6)


def footnote(figure: Figure, rows: pd.DataFrame, *notes: str) -> None:
    """Says what was measured on, and which variants are absent and why."""
    ran = rows[rows.status != "skipped"]
    absent = rows[~rows.variant.isin(ran.variant)].drop_duplicates("variant")
    lines = [*notes, "; ".join(ran.device.dropna().unique())]
    lines += [
        f"Skipped {', '.join(group.variant)}: {why}" for why, group in absent.groupby("detail")
    ]
    text = " ".join(f"{line}." for line in lines if line)
    figure.supxlabel(textwrap.fill(text, 82), fontsize=5, color="0.3")
