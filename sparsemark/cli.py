"""The `sparsemark` command."""

import json
import logging
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sparsemark import __version__
from sparsemark.columns import SELF_REPORTED, complete
from sparsemark.errors import UserError, unknown
from sparsemark.files import workflow_root

if TYPE_CHECKING:
    from sparsemark.data.sources import Source
    from sparsemark.harness.spec import Axis, Workload
    from sparsemark.pipeline.config import Config

app = typer.Typer(
    help="Reproducible evaluation of GPU graph computing.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

CLUSTER_PROFILES = ("profiles/slurm/config.yaml", "profiles/cluster-generic/config.yaml")
SHOWN_PARAMETERS = 5
"""A line of `bench` names a workload's first so many, and any that were set."""
SOURCE_HELP = (
    "A data set of the config, a file, a URL, suitesparse:Group/Name, snap:NAME, ogb:NAME, "
    "reddit, or a generator such as rmat:scale=16,seed=1."
)
SourceText = Annotated[str, typer.Argument(metavar="SOURCE", help=SOURCE_HELP)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, an object a line.")]
Data = Annotated[str | None, typer.Option(help="The folder of downloads and CSR files.")]
Mirror = Annotated[str | None, typer.Option(help="A URL or folder to use for the data sites.")]
Header = Annotated[
    bool | None, typer.Option("--header/--no-header", help="Whether an edge list has a header.")
]
Columns = Annotated[str | None, typer.Option(help="An edge list's two columns, as in 2,3 or a,b.")]
TextIds = Annotated[bool, typer.Option("--text-ids", help="Read an edge list's ids as names.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print it.")
    ] = False,
) -> None:
    logging.basicConfig(format="%(message)s")
    for name in ("datasets", "data", "harness.gpu_lock", "progress"):
        logging.getLogger(f"sparsemark.{name}").setLevel(logging.INFO)


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path()) -> None:
    """Start a project: a config.yaml, examples of your own code, and profiles for clusters."""
    root, starter = workflow_root(), workflow_root() / "starter"
    files = {path.name: path for path in starter.iterdir() if path.is_file()}
    files |= {name: root / name for name in CLUSTER_PROFILES}
    for name in sorted(files):
        if (folder / name).exists():
            raise UserError(f"{folder / name} exists already, so nothing is written")
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(path.read_bytes())
    print(f"Wrote {', '.join(sorted(files))}.\nGo to {folder.absolute()} and type: sparsemark run")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(context: typer.Context) -> None:
    """Run the pipeline in the current folder. All arguments go to Snakemake."""
    root = workflow_root()
    defaults = ["--snakefile", root / "Snakefile", "--workflow-profile", root / "profiles/default"]
    options = {argument.partition("=")[0] for argument in context.args}
    cores = [] if options & {"--profile", "--executor", "-e"} else ["--cores=all"]
    command = [sys.executable, "-m", "snakemake", *map(str, defaults), *cores]
    os.execv(sys.executable, [*command, *context.args])


@app.command()
def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help="The earlier results: a folder or table.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="The later ones.")],
    margin: Annotated[
        float, typer.Option(min=0, max=1000, help="A change within so many percent is none.")
    ] = 5,
    strict: Annotated[
        bool, typer.Option("--strict", help="Also fail if a case is unclear or missing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Give each case a verdict. Exits 1 if one is slower or broken in B, and 2 if it cannot."""
    from sparsemark.report import changes

    try:
        found = changes.between(changes.read(a), changes.read(b), margin / 100)
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(2) from None
    print(found.json_lines() if as_json else found.text())
    raise typer.Exit(int(found.fails(strict)))


@app.command("list")
def list_all() -> None:
    """List the workloads with their variants, the suites and the data sets."""
    from sparsemark.data import generators, sources
    from sparsemark.pipeline import config as configuration
    from sparsemark.pipeline.own import catalog_of

    catalog = catalog_of(config := configuration.load())
    print("Workloads")
    for name in catalog.names():
        workload = catalog.workload(name)
        print(f"  {name}: {workload.summary}", *_axes(workload.parameters, 6), sep="\n")
        for variant_name, variant in workload.variants.items():
            line = f"    {variant_name:14}{'GPU' if variant.gpu else 'CPU'}  {variant.summary}"
            print(line, *_axes(variant.options, 23), sep="\n")
    sections = {
        "Suites": {name: ", ".join(members) for name, members in config.suites.items()},
        "Data sets": {name: entry.source for name, entry in config.datasets.items()},
        "Collections": {name: ", ".join(sources.catalog(name)) for name in ("snap", "ogb")},
        "Generators": {name: generators.usage(name) for name in generators.GENERATORS},
    }
    for title, entries in sections.items():
        print(f"\n{title}", *(f"  {name:18}{text}" for name, text in entries.items()), sep="\n")


def _axes(axes: "dict[str, Axis] | Any", indent: int) -> list[str]:
    return [
        f"{' ' * indent}{name} = {' | '.join(map(str, axis.shown()))}"
        for name, axis in axes.items()
    ]


def _source(
    config: "Config", text: str, header: bool | None, columns: str | None, text_ids: bool
) -> "Source":
    from sparsemark.pipeline.experiments import source_named

    source = source_named(config, text)
    chosen = columns and tuple(int(c) if c.isdecimal() else c for c in columns.split(","))
    given: dict[str, Any] = {
        "header": header,
        "columns": chosen or None,
        "text_ids": text_ids or None,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    return replace(source, reading=replace(source.reading, **changes))


@app.command()
def info(
    text: SourceText,
    as_json: AsJson = False,
    data: Data = None,
    mirror: Mirror = None,
    header: Header = None,
    columns: Columns = None,
    text_ids: TextIds = False,
) -> None:
    """Convert a source, and say what it holds and what conversion did."""
    from sparsemark.pipeline import config as configuration
    from sparsemark.pipeline.experiments import data_folder

    config = configuration.load(configuration.overrides(data=data, mirror=mirror))
    source = _source(config, text, header, columns, text_ids)
    dataset = data_folder(config).load(source)
    facts = {"name": source.name, **dataset.record, "folder": str(dataset.folder)}
    del facts["stamp"]
    if as_json:
        print(json.dumps(facts))
        return
    facts["conversion"] = "; ".join(facts["conversion"]) or "nothing changed"
    facts["arrays"] = ", ".join(f"{name} {shape}" for name, shape in facts["arrays"].items())
    for key, value in facts.items():
        if value is not None:
            print(f"{key:16}{value}")


@app.command()
def bench(
    workload: str,
    text: SourceText,
    settings: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME=VALUE]...", help="Parameters and options; a,b sweeps."),
    ] = None,
    variant: Annotated[
        list[str] | None, typer.Option(help="Repeat it for several; default: the usual ones.")
    ] = None,
    as_json: AsJson = False,
    data: Data = None,
    mirror: Mirror = None,
    header: Header = None,
    columns: Columns = None,
    text_ids: TextIds = False,
) -> None:
    """Check and time a workload on one source. Exits 1 if a row is wrong or an error."""
    from sparsemark.harness.cases import expand
    from sparsemark.harness.job import Job, run_job
    from sparsemark.pipeline import config as configuration
    from sparsemark.pipeline.experiments import check_known, data_folder, timing_of
    from sparsemark.pipeline.own import catalog_of

    config = configuration.load(configuration.overrides(data=data, mirror=mirror))
    catalog = catalog_of(config)
    declared = catalog.workload(workload)
    names = ",".join(variant or declared.usual()).split(",")
    parameters, options = _grids(declared, names, settings or [])
    cases = expand(declared, parameters, options)
    source = _source(config, text, header, columns, text_ids)
    check_known(source, catalog)
    own = catalog.narrowed(workload, names)
    job = Job("bench", workload, source, cases, timing_of(config.timing), config.seed, own)
    shown = {*list(declared.parameters)[:SHOWN_PARAMETERS], *parameters}
    labels = [
        str(replace(case, parameters={n: v for n, v in case.parameters.items() if n in shown}))
        for case in cases
    ]
    width, statuses = max(map(len, labels)), set()
    for label, row in zip(labels, run_job(job, data_folder(config).load(source)), strict=True):
        line = json.dumps(complete(row)) if as_json else f"{label:{width}}  {_outcome(row)}"
        print(line, flush=True)
        statuses.add(row["status"])
    raise typer.Exit(int(bool(statuses & {"wrong", "error"})))


def _grids(workload: "Workload", variants: list[str], settings: list[str]) -> tuple[dict, dict]:
    """The grid of the parameters, and that of each variant's options."""
    for name in variants:
        if name not in workload.variants:
            raise unknown("variant", name, workload.variants)
    parameters: dict[str, list[str]] = {}
    options: dict[str, dict[str, list[str]]] = {name: {} for name in variants}
    owners = [
        (workload.parameters, parameters),
        *((workload.variants[v].options, options[v]) for v in options),
    ]
    for setting in settings:
        name, equals, values = setting.partition("=")
        if not equals:
            raise UserError(f"{setting!r} is not NAME=VALUE; each variant needs its own --variant")
        if not (grids := [(axes[name], grid) for axes, grid in owners if name in axes]):
            raise unknown(
                "parameter or option", name, dict.fromkeys(n for axes, _ in owners for n in axes)
            )
        for axis, grid in grids:
            grid.setdefault(name, []).extend([values] if axis.has_commas else _split(values))
    return parameters, options


def _split(values: str) -> list[str]:
    """At the commas outside parentheses."""
    parts = [""]
    for character in values:
        if character == "," and parts[-1].count("(") == parts[-1].count(")"):
            parts.append("")
        else:
            parts[-1] += character
    return parts


def _outcome(row: dict[str, Any]) -> str:
    if row["status"] != "ok":
        return f"{row['status']}: {row['detail']}"
    answer = f"answer {row['answer']}  " if row["answer"] else ""
    answer += f"test {row['metric']} {row['test_metric']:.4f}  " if row.get("metric") else ""
    plan = "not given" if row["plan_ms"] is None else f"{row['plan_ms']:8.3f} ms"
    notes = row["check"] + f", {SELF_REPORTED}" * (row["timing"] == SELF_REPORTED)
    return f"ok  run {row['run_ms']:9.4f} ms  plan {plan:>11}  {answer}({notes})"


def main() -> None:
    try:
        app()
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
