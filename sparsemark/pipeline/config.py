"""The config's shape, and how its layers are merged. docs/config.md is its reference."""

from collections.abc import Mapping
from operator import or_
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    ValidationError,
    model_validator,
)

from sparsemark.errors import UserError, unknown
from sparsemark.files import workflow_root


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _by_name(value: Any) -> Any:
    """`[a, {b: {...}}]` and `{a: null, b: {...}}` both say `{a: {}, b: {...}}`."""
    entries = (item if isinstance(item, dict) else {str(item): None} for item in _listed(value))
    return {name: grid or {} for entry in entries for name, grid in entry.items()}


def _arguments(value: Any) -> Any:
    """YAML reads a bare `{mtx}` as a mapping."""
    if isinstance(value, str):
        raise ValueError("it must be a list of arguments, as no shell runs it")
    return [
        f"{{{next(iter(item))}}}" if isinstance(item, dict) and [*item.values()] == [None] else item
        for item in _listed(value)
    ]


def _pair(value: Any) -> Any:
    if not (isinstance(value, list | tuple) and len(value) == 2):
        raise ValueError("a range is [least, most], of which one may be null")
    return value


def _shorthand(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$")]
Names = Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Word = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Range = Annotated[tuple[float | None, float | None], BeforeValidator(_pair)]
FORMS = ("<text>", "<mapping>")


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict | cls):
            raise ValueError(f"it must be a mapping with some of: {', '.join(cls.model_fields)}")
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(str(unknown("key", key, cls.model_fields)))
        return given


class TimingSection(Section):
    warmup_s: Annotated[float, Field(ge=0, le=1e6)] | None = None
    max_s: Positive | None = None
    tolerance: Positive | None = None
    timeout_s: Positive | None = None


class GenerateSection(Section):
    features: Annotated[int, Field(ge=1, le=65536)] | None = None
    classes: Annotated[int, Field(ge=2, le=65536)] | None = None
    train: Annotated[int, Field(ge=1)] | None = None


class DatasetSection(Section):
    source: str
    sha256: Annotated[str, StringConstraints(pattern="^[0-9a-fA-F]{64}$", to_lower=True)] | None = (
        None
    )
    known: dict[str, int] = {}
    header: bool | None = None
    columns: tuple[int | str, int | str] | None = None
    text_ids: bool = False
    generate: GenerateSection | None = None


class PropertiesSection(Section):
    kind: Names | None = None
    group: Names | None = None
    name: Names | None = None
    rows: Range | None = None
    cols: Range | None = None
    entries: Range | None = None
    square: bool | None = None
    symmetric: bool | None = None
    real: bool | None = None
    binary: bool | None = None
    positive_definite: bool | None = None
    most: Annotated[int, Field(ge=1)] | None = None


class ChoiceSection(Section):
    suitesparse: PropertiesSection


class ProgramSection(Section):
    command: Annotated[list[str], BeforeValidator(_arguments), Field(min_length=1)]
    gpu: bool = False
    options: dict[
        Word, Annotated[list[int | float | str], BeforeValidator(_listed), Field(min_length=1)]
    ] = {}
    files: Annotated[list[str], BeforeValidator(_listed)] = []


# Unlike those of a plain union, these errors speak of the one form that was meant.
BY_FORM = Discriminator(lambda value: FORMS[isinstance(value, dict)])
Text = Annotated[str, Tag(FORMS[0])]
DatasetOrChoice = Annotated[Text | Annotated[ChoiceSection, Tag(FORMS[1])], BY_FORM]
FileOrProgram = Annotated[Text | Annotated[ProgramSection, Tag(FORMS[1])], BY_FORM]


class FigureSection(Section):
    kind: str
    name: Name | None = None
    x: str | None = None
    y: str | None = None
    variants: Names | None = None
    with_plan: bool = False
    value: Name | None = None


class ExperimentSection(Section):
    workload: str
    datasets: Annotated[list[DatasetOrChoice], BeforeValidator(_listed), Field(min_length=1)]
    parameters: dict[str, Any] = {}
    variants: Annotated[dict[str, dict[str, Any]], BeforeValidator(_by_name), Field(min_length=1)]
    baseline: Names
    figures: Annotated[
        list[Annotated[FigureSection, _shorthand("kind")]], BeforeValidator(_listed)
    ] = [FigureSection(kind="speedup")]
    timing: TimingSection = TimingSection()


class Config(Section):
    suite: Names
    results: str
    data: str
    mirror: str | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    timing: TimingSection = TimingSection()
    datasets: dict[str, Annotated[DatasetSection, _shorthand("source")]] = {}
    workloads: dict[Name, str] = {}
    variants: dict[str, dict[Name, FileOrProgram]] = {}
    experiments: dict[Name, ExperimentSection] = {}
    suites: dict[str, Names] = {}


class _Loader(yaml.CSafeLoader):
    """Refuses a repeated key, of which YAML would silently keep the last.

    A command's arguments stay as they were written, where YAML would read 010 as 8.
    """

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, value in node.value:
            for item in value.value if key.value == "command" and value.id == "sequence" else ():
                item.tag = "tag:yaml.org,2002:str" if item.id == "scalar" else item.tag
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load(top: Mapping[str, Any] | None = None) -> Config:
    """The shipped config, under the current folder's `config.yaml`, under `top`."""
    merged: dict[str, Any] = {}
    for path in dict.fromkeys([workflow_root() / "config.yaml", Path("config.yaml").resolve()]):
        if path.is_file():
            merged = _merge(merged, _read(path))
    try:
        return Config.model_validate(_merge(merged, top or {}))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part) for part in ["config", *first["loc"]] if part not in FORMS)
        raise UserError(f"{where}: {first['msg'].removeprefix('Value error, ')}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), _Loader) or {}
    except yaml.YAMLError as error:
        raise UserError(f"{path}: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path}: it must be a mapping of keys to values")
    return content


def _merge(base: dict[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    """A section's entries are replaced one by one, and so are an experiment's keys."""
    merged = dict(base)
    for key, value in layer.items():
        below = base.get(key)
        if isinstance(below, dict) and isinstance(value, dict):
            merge = {"experiments": _merge_experiments, "variants": _merge}.get(key, or_)
            merged[key] = merge(below, value)
        elif value is not None or not isinstance(below, dict):  # An emptied section adds nothing.
            merged[key] = value
    return merged


def _merge_experiments(base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """An entry that names its workload stands alone; any other amends the one below it."""
    merged = base | layer
    for name, entry in layer.items():
        if isinstance(entry, dict) and "workload" not in entry:
            if name not in base:
                error = unknown("experiment", name, base)
                raise UserError(f"config.experiments: {error}; a new one needs `workload`")
            if isinstance(base[name], dict):
                merged[name] = base[name] | entry
    return merged


def overrides(**values: object) -> dict[str, str]:
    """The top layer for `load`, from arguments of which any may be None."""
    return {key: str(value) for key, value in values.items() if value is not None}
