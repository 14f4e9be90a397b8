"""What a workload declares. A variant never times, checks or writes: the harness does."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from shutil import which
from typing import Any

from sparsemark.cuda import driver
from sparsemark.data.csr import Array, Csr
from sparsemark.data.store import Dataset
from sparsemark.errors import UserError, unknown

Value = int | float | str | None
Run = Callable[..., Any]


@dataclass(frozen=True)
class Axis:
    """A parameter or an option: one of `choices`, a text, or else a number within `limits`."""

    default: Value
    """None is no value, and is written as `unset` says."""
    choices: tuple[Value, ...] = ()
    limits: tuple[float, float] = (1, 2**31 - 1)
    """The number is an integer if these are."""
    sweep: bool = False
    """Whether all choices run unless some are asked for: a library gets its best algorithm."""
    check_text: Callable[[str], object] | None = None
    """For a text: raises a UserError unless it is valid."""
    has_commas: bool = False
    """Whether commas are part of such a text, and do not part values on the command line."""
    unset: str = "auto"
    changes_answer: bool = True
    """False for a parameter that only constrains the variants: known answers hold at any value."""

    def defaults(self) -> list[Value]:
        return list(self.choices) if self.sweep else [self.default]

    def shown(self) -> list[Value]:
        if self.default is None:
            return [self.unset, *(self.choices or ["..."])]
        return list(self.choices or (self.default, "..."))

    def parse(self, name: str, given: object) -> Value:
        text = str(given)
        if self.default is None and (given is None or text.lower() == self.unset):
            return None
        if self.check_text:
            self.check_text(text)
            return text
        if self.choices:
            by_text = {str(choice).lower(): choice for choice in self.choices}
            if text.lower() not in by_text:
                raise unknown(name, given, self.shown())
            return by_text[text.lower()]
        low, high = self.limits
        whole = isinstance(low, int)
        with suppress(ValueError):
            if low <= (number := int(text) if whole else float(text)) <= high:
                return number
        kind = "an integer" if whole else "a number"
        raise UserError(f"{name} must be {kind} from {low} to {high}, not {given!r}")


def one_of(*choices: Value, sweep: bool = False) -> Axis:
    """The first choice is the default."""
    return Axis(choices[0], choices, sweep=sweep)


@dataclass(frozen=True)
class Reporting:
    """A run, with further columns for its row."""

    run: Run
    columns: Callable[[], Mapping[str, Any]]
    """Called once, after the timing."""
    restore: Callable[[], None] = lambda: None
    """Called before each run and not timed, to undo what the last one left for its successor."""

    def __call__(self, *arguments: Any) -> Any:
        return self.run(*arguments)


@dataclass(frozen=True)
class Variant:
    plan: Callable[..., Run] | None
    """Takes a problem's `pattern` and the options, and returns the function to time."""
    summary: str
    gpu: bool = False
    options: Mapping[str, Axis] = field(default_factory=dict)
    packages: tuple[str, ...] = ()
    """Optional packages that it imports."""
    tune: Callable[..., Any] | None = None
    """Takes the `pattern` and the options in `plan`'s stead, once. `plan` then takes the `pattern`
    and, as `choice`, what this returned, or None for a warm-up."""
    curves: tuple[str, ...] = ()
    """The columns in which it reports the times that a search measured."""
    conflict: Callable[..., str | None] = lambda **options: None
    """Takes the options, and says why they do not go together. A grid leaves such points out."""
    on_request: bool = False
    """Whether it is for studies or small inputs, and so left out of `bench` unless named."""
    command: tuple[str, ...] = ()
    """For a rival's program, which has no `plan`."""
    files: tuple[str, ...] = ()
    """What that needs besides."""

    def lack(self) -> str | None:
        """What this machine lacks to run it, or None."""
        if self.gpu and (reason := driver.why_no_gpu()):
            return reason
        return self.lack_of_software()

    def lack_of_software(self) -> str | None:
        if self.command and not which(self.command[0]):
            return f"{self.command[0]} is not a program that can be run here"
        missing = [
            package for package in self.packages if find_spec(package.partition(".")[0]) is None
        ]
        missing += [file for file in self.files if not Path(file).is_file()]
        return f"{', '.join(missing)} is not installed" if missing else None


@dataclass(frozen=True)
class Inputs:
    dataset: Dataset
    xp: Any
    """NumPy or CuPy: where the variants want their arrays."""
    seed: int
    known: int | None
    """The published answer at these parameters, if there is one."""
    from_source: Any = None
    """What the workload's function of that name gave."""


@dataclass(frozen=True)
class Verdict:
    fault: str | None
    """What is wrong with the result, or None."""
    answer: int | None = None


def exactly(expected: int | None, check: str) -> Callable[[int], Verdict]:
    """A judge of counts. If none is expected, any passes."""
    return lambda found: Verdict(
        None if expected in (None, found) else f"it gives {found}, but the {check} is {expected}",
        found,
    )


@dataclass(frozen=True)
class Offer:
    """What a rival's program gets of a problem."""

    matrix: Csr
    undirected: bool = False
    """Whether it is a simple graph, with each edge in both directions."""
    operands: Mapping[str, Array] = field(default_factory=dict)
    judge: Callable[[int], Verdict] | None = None
    """Of its `answer`. Without one, it must write its whole result."""
    check: str = "none"
    """How that checks."""


@dataclass(frozen=True)
class Problem:
    """One data set at one point of the parameters, on one device. Its variants all share it."""

    pattern: Any
    """All that a plan may see."""
    operands: tuple[Array, ...]
    """A run is called with these and then `out`, and returns its result."""
    out: Array
    """Room for the result. The harness poisons it before every run."""
    judge: Callable[[Any], Verdict]
    check: str
    """How `judge` checks, or "none"."""
    most_bytes: int | None = None
    """A GPU variant whose peak memory passes this is out of memory."""
    offer: Callable[[], Offer] | None = None
    """None if no program can be checked."""

    def poison(self) -> None:
        """Fills `out` with ones: NaN in a float type, and -1 or the largest of an integer one."""
        self.out.view(f"i{self.out.itemsize}").fill(-1)


@dataclass(frozen=True)
class Workload:
    summary: str
    prepare: Callable[..., Problem]
    """Takes `Inputs` and the parameters. It is not timed."""
    variants: Mapping[str, Variant]
    parameters: Mapping[str, Axis] = field(default_factory=dict)
    waits_for_host: bool = False
    """Whether its GPU runs synchronise, and so are timed by the wall clock and not by events."""
    conflict: Callable[..., str | None] = lambda **parameters: None
    """As a variant's, for the parameters."""
    from_source: Callable[..., Any] = lambda source, **parameters: None
    """Takes the `Source` and the parameters, before any job starts. It returns, as JSON could hold
    it, what else of the data set's config it uses, or refuses the source with a UserError."""
    gpus: Callable[..., int] = lambda **parameters: 1
    """How many a GPU variant takes at these parameters."""
    further_bytes: Callable[..., int] = lambda rows, entries, **parameters: 0
    """About the host memory that a case needs, beyond what grows with the matrix alone."""

    def answer_key(self, parameters: Mapping[str, Value]) -> tuple[Value, ...]:
        return tuple(parameters[n] for n, axis in self.parameters.items() if axis.changes_answer)

    def usual(self) -> list[str]:
        return [name for name, variant in self.variants.items() if not variant.on_request]


PACKAGE = "sparsemark.workloads"


@cache
def workload_names() -> list[str]:
    """Each public module of `sparsemark.workloads` is a workload."""
    modules = iter_modules(import_module(PACKAGE).__path__)
    return [module.name for module in modules if not module.name.startswith("_")]


def workload_named(name: str) -> Workload:
    if name not in workload_names():
        raise unknown("workload", name, workload_names())
    workload: Workload = import_module(f"{PACKAGE}.{name}").WORKLOAD
    return workload
