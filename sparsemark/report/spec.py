"""What a table says about itself, so that its figures can be drawn from it alone."""

from dataclasses import dataclass, field

KINDS = (
    "speedup",
    "sweep",
    "heatmap",
    "breakdown",
    "curve",
    "phases",
    "choices",
    "loads",
    "learning",
    "profile",
    "scatter",
)
LEARNING_CURVES = ("training_ms", "valid_curve")
"""The lists that a `learning` figure draws, one against the other."""
FORMATS = ("pdf", "png")
JOINT_FILES = (
    "timings.parquet",
    "speedups.parquet",
    "index.html",
    "latex/macros.tex",
    "latex/all.tex",
)


@dataclass(frozen=True)
class FigureSpec:
    kind: str
    name: str
    """The files are `<experiment>-<name>.pdf` and `.png`."""
    x: str | None = None
    y: str | None = None
    variants: list[str] = field(default_factory=list)
    """Those to draw. Empty: all."""
    with_plan: bool = False
    value: str | None = None
    """The column that a sweep draws in the time's stead."""


@dataclass(frozen=True)
class Description:
    experiment: str
    workload: str
    parameters: list[str]
    options: list[str]
    baselines: list[str]
    """In order of preference: speedups are over the first that was not skipped."""
    figures: list[FigureSpec]

    def stem(self, figure: FigureSpec) -> str:
        return f"{self.experiment}-{figure.name}"

    def figure_files(self) -> list[str]:
        return [f"{self.stem(figure)}.{end}" for figure in self.figures for end in FORMATS]

    def files(self) -> list[str]:
        """All that is made from its table alone, within a results folder."""
        figures = (f"figures/{name}" for name in self.figure_files())
        return [*figures, f"latex/tables/{self.experiment}.tex"]
