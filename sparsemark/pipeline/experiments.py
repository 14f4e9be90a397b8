"""What the config's names mean. Everything is checked here, before any job starts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from sparsemark.data import index, sources
from sparsemark.data.sources import Generated, Reading, Source
from sparsemark.datasets import DataFolder
from sparsemark.errors import UserError, at, unknown
from sparsemark.harness.cases import Case, expand, known_cell
from sparsemark.harness.catalog import Catalog
from sparsemark.harness.job import Job
from sparsemark.harness.sampling import Timing
from sparsemark.pipeline.config import (
    ChoiceSection,
    Config,
    ExperimentSection,
    FigureSection,
    TimingSection,
)
from sparsemark.report.spec import KINDS, LEARNING_CURVES, Description, FigureSpec

KINDS_OF_LISTS = ("curve", "loads")
"""Their `y` is a column of lists."""
AXES_OF_KIND = {"sweep": ["x"], "heatmap": ["x", "y"], "phases": ["y"]}
AXES_OF_KIND |= {kind: ["x", "y"] for kind in KINDS_OF_LISTS}


@dataclass(frozen=True)
class Experiment:
    description: Description
    cases: list[Case]


def data_folder(config: Config) -> DataFolder:
    mirror = config.mirror
    if mirror and not mirror.startswith(("http://", "https://")):
        mirror = str(Path(mirror.removeprefix("file://")).expanduser())
        if not Path(mirror).is_dir():
            raise UserError(f"config.mirror: {mirror} is neither a folder nor an http(s) URL")
    return DataFolder(Path(config.data).expanduser(), mirror)


def source_named(config: Config, text: str) -> Source:
    """A data set of the config, or a source."""
    if text not in config.datasets:
        return sources.parse(text, config.datasets)
    entry = config.datasets[text]
    with at(f"datasets.{text}"):
        source = sources.parse(entry.source)
        if entry.sha256 and isinstance(source.origin, Generated):
            raise UserError("a generator has no file, so it takes no sha256")
    reading = Reading(entry.header, entry.columns, entry.text_ids)
    return replace(
        source,
        name=text,
        known={**source.known, **entry.known},
        sha256=entry.sha256,
        reading=reading,
        generate=None if entry.generate is None else entry.generate.model_dump(exclude_none=True),
    )


def check_known(source: Source, catalog: Catalog) -> None:
    with at(f"datasets.{source.name}"):
        if twice := _repeated(repr(known_cell(key, catalog)) for key in source.known):
            raise UserError(f"two known answers are for {twice}")


def timing_of(*sections: TimingSection) -> Timing:
    """The defaults, overridden by each section in turn."""
    timing = Timing()
    for section in sections:
        timing = replace(timing, **section.model_dump(exclude_none=True))
    if timing.warmup_s + timing.max_s >= timing.timeout_s:
        raise UserError("timeout_s must exceed warmup_s + max_s, or sound cases would time out")
    return timing


def experiments_of(config: Config, catalog: Catalog) -> dict[str, Experiment]:
    """All the config's experiments, whichever suite runs."""
    experiments = {}
    for name, section in config.experiments.items():
        with at(f"experiments.{name}"):
            experiments[name] = _experiment(name, section, catalog)
    for suite, members in config.suites.items():
        for member in members:
            if member not in experiments:
                raise UserError(
                    f"config.suites.{suite}: {unknown('experiment', member, experiments)}"
                )
    about = (experiment.description for experiment in experiments.values())
    if stem := _repeated(one.stem(figure) for one in about for figure in one.figures):
        raise UserError(f"config.experiments: two figures are called {stem}: give one a `name`")
    return experiments


def selection(config: Config) -> list[str]:
    """The experiments that `suite` names, itself or through suites."""
    names = []
    for name in ",".join(config.suite).replace(" ", "").split(","):
        if name not in config.suites and name not in config.experiments:
            choices = [*config.suites, *config.experiments]
            raise UserError(f"config.suite: {unknown('suite or experiment', name, choices)}")
        names += config.suites.get(name, [name])
    return list(dict.fromkeys(names))


def jobs_of(config: Config, catalog: Catalog, experiment: Experiment) -> list[Job]:
    name = experiment.description.experiment
    section = config.experiments[name]
    with at(f"experiments.{name}"):
        chosen = _sources(config, section.datasets)
        if twice := _repeated(source.name for source in chosen):
            raise UserError(f"two data sets are called {twice}: name them under `datasets`")
        for source in chosen:
            check_known(source, catalog)
        timing = timing_of(config.timing, section.timing)
        own = catalog.narrowed(section.workload, section.variants)
        return [
            Job(name, section.workload, source, experiment.cases, timing, config.seed, own)
            for source in chosen
        ]


def _sources(config: Config, wanted: list[str | ChoiceSection]) -> list[Source]:
    """A matrix that is named, or that an earlier choice has, is not chosen again."""
    named = {text: source_named(config, text) for text in wanted if isinstance(text, str)}
    taken, chosen = {source.label for source in named.values()}, []
    for entry in wanted:
        if isinstance(entry, str):
            chosen.append(named[entry])
            continue
        properties = entry.suitesparse.model_dump(exclude_none=True)
        found = index.chosen(data_folder(config).suitesparse_index(), **properties)
        chosen += [source for source in found if source.label not in taken]
        taken |= {source.label for source in found}
    return chosen


def _experiment(name: str, section: ExperimentSection, catalog: Catalog) -> Experiment:
    workload = catalog.workload(section.workload)
    cases = expand(workload, section.parameters, section.variants)
    curves = [curve for name in section.variants for curve in workload.variants[name].curves]
    for baseline in section.baseline:
        if baseline not in section.variants:
            raise unknown("baseline", baseline, section.variants)
    figures = [_figure(figure, cases, curves) for figure in section.figures]
    options = dict.fromkeys(
        option for case in cases for option, value in case.options.items() if value is not None
    )
    axes = (list(workload.parameters), list(options))
    return Experiment(Description(name, section.workload, *axes, section.baseline, figures), cases)


def _figure(figure: FigureSection, cases: list[Case], curves: list[str]) -> FigureSpec:
    if figure.kind not in KINDS:
        raise unknown("kind of figure", figure.kind, KINDS)
    settings = {case.variant: [*case.parameters, *case.options, "dataset"] for case in cases}
    for variant in figure.variants or ():
        if variant not in settings:
            raise unknown("variant of a figure", variant, settings)
    drawn = [settings[variant] for variant in figure.variants or settings]
    valid = dict.fromkeys(name for names in drawn for name in names)
    valid |= {"variant": None} if figure.kind == "phases" else {}
    wanted = AXES_OF_KIND.get(figure.kind, [])
    if figure.value and (figure.kind != "sweep" or figure.with_plan):
        raise UserError("only a sweep without its plan takes a `value`")
    if figure.kind == "learning" and not set(LEARNING_CURVES) <= set(curves):
        raise UserError("no variant reports how it learns")
    for key, axis in {"x": figure.x, "y": figure.y}.items():
        if figure.kind == "sweep" and key == "y" and axis is not None:
            options = dict.fromkeys(name for case in cases for name in case.options)
            options.pop(str(figure.x), None)
            if axis not in options:
                raise unknown("option", axis, options)
        elif (axis is None) == (key in wanted):
            raise UserError(f"a {figure.kind} {'needs' if key in wanted else 'takes no'} `{key}`")
        if figure.kind in KINDS_OF_LISTS and key == "y":
            if axis not in curves:
                raise unknown("curve", axis, curves)
        elif axis is not None and axis not in valid:
            raise unknown("axis", axis, valid)
    if figure.kind == "heatmap" and (
        figure.x == figure.y or not any({figure.x, figure.y} <= set(names) for names in drawn)
    ):
        raise UserError(f"no variant has both {figure.x} and {figure.y} as different axes")
    name = figure.name or figure.value or figure.kind + "-with-plan" * figure.with_plan
    return FigureSpec(
        figure.kind, name, figure.x, figure.y, figure.variants or [], figure.with_plan, figure.value
    )


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
