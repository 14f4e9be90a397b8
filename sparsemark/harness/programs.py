"""A rival's program as a variant. It gets files, times itself, and answers in JSON."""

import json
import math
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sparsemark.columns import SELF_REPORTED
from sparsemark.errors import Unsupported, UserError, ending, unknown
from sparsemark.harness import exchange
from sparsemark.harness.exchange import Exchange
from sparsemark.harness.references import is_code
from sparsemark.harness.sampling import Timing, is_stable, sample
from sparsemark.harness.spec import Value, Variant, Verdict, one_of

PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")


@dataclass(frozen=True)
class Program:
    command: tuple[str, ...]
    gpu: bool = False
    options: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    """What it depends on, besides the code that its command names."""

    def variant(self) -> Variant:
        options = {name: one_of(*values, sweep=True) for name, values in self.options.items()}
        return Variant(
            None,
            "a program that times itself",
            self.gpu,
            options,
            command=self.command,
            files=self.files,
        )

    def check(self, parameters: Mapping[str, object]) -> None:
        """Refuses a command that could not work with a workload of these parameters."""
        if PLACEHOLDER.search(first := self.command[0]):
            raise UserError(f"{first!r} is no program: make each argument an item of the list")
        if "/" not in first and is_code(first):
            raise UserError(f"{first} would be sought on PATH: for the file here, write ./{first}")
        used = {name for argument in self.command for name in PLACEHOLDER.findall(argument)}
        valid = [*exchange.NAMES, *parameters, *self.options]
        for name in sorted(used - set(valid)):
            raise unknown("placeholder", name, valid)
        if not used & set(exchange.MATRICES):
            forms = ", ".join(f"{{{name}}}" for name in exchange.MATRICES)
            raise UserError(f"the command gets no matrix: give it one of {forms}")
        for name in sorted(set(self.options) - used):
            raise UserError(f"the command does not use its option {{{name}}}")


@dataclass(frozen=True)
class Reply:
    samples_ms: list[float]
    plan_ms: float | None
    answer: int | None


class Refuted(Exception):
    """Holds the verdict on a wrong answer."""


def measure(
    command: tuple[str, ...], given: Exchange, settings: Mapping[str, Value], timing: Timing
) -> Iterator[dict[str, Any] | Verdict]:
    """Yields columns as a case does, and last the verdict."""
    whole = any("{out}" in argument for argument in command)
    if whole and not given.problem.out.size:
        raise UserError("this workload takes no {out}: a program gives its `answer`")
    if not whole and given.offer.judge is None:
        raise UserError("this workload has no `answer`: the program must write its result to {out}")

    def filled(found: re.Match) -> str:
        return str(settings[found[1]] if found[1] in settings else given.value(found[1]))

    def invoke() -> Reply:
        if whole:
            given.poison()
        return _reply(arguments)

    def judged(reply: Reply) -> Verdict:
        if whole:
            verdict = given.judge_result()
        elif reply.answer is None or given.offer.judge is None:
            raise UserError("the program's JSON has no `answer`")
        else:
            verdict = given.offer.judge(reply.answer)
        if verdict.fault:
            raise Refuted(verdict)
        return verdict

    def once() -> float:
        replies.append(reply := invoke())
        if not whole:
            judged(reply)
        return statistics.median(reply.samples_ms)

    check = given.problem.check if whole else given.offer.check
    yield {"stage": "writing its input", "check": check, "timing": SELF_REPORTED}
    arguments = [PLACEHOLDER.sub(filled, argument) for argument in command]
    try:
        yield {"stage": "making its first run"}
        replies = [invoke()]
        verdict, samples = judged(replies[0]), replies[0].samples_ms
        if len(samples) == 1:
            yield {"stage": "timing"}
            replies.clear()
            samples = sample(once, timing)
            verdict = judged(replies[-1])
    except Refuted as refuted:
        yield refuted.args[0]
        return
    plans = [reply.plan_ms for reply in replies if reply.plan_ms is not None]
    yield {
        "run_ms": statistics.median(samples),
        "samples_ms": samples,
        "stable": is_stable(samples, timing.tolerance),
        "plan_ms": statistics.median(plans) if plans else None,
        "tune_ms": 0.0,
    }
    yield verdict


def _reply(arguments: list[str]) -> Reply:
    start = time.perf_counter()
    try:
        done = subprocess.run(arguments, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise UserError(f"{arguments[0]} cannot be started: {error.strerror}") from None
    elapsed_ms = 1e3 * (time.perf_counter() - start)
    if done.returncode == -signal.SIGKILL:
        raise MemoryError("the program was killed, as the system does when memory runs out")
    if code := done.returncode:
        said = (done.stderr.strip() or done.stdout.strip())[-300:]
        raise UserError(f"the program ended with {ending(code)}" + f": {said}" * bool(said))
    fields = _last_object(done.stdout)
    if "skipped" in fields:
        raise Unsupported(str(fields["skipped"]))
    samples = fields.get("samples_ms", [fields.get("run_ms")])
    if not (isinstance(samples, list) and samples and all(_is_time(ms) and ms for ms in samples)):
        raise UserError("the program's JSON needs `run_ms` or `samples_ms`, with numbers above 0")
    plan_ms, answer = fields.get("plan_ms"), fields.get("answer")
    if not (plan_ms is None or _is_time(plan_ms)):
        raise UserError(f"the program's `plan_ms` is {plan_ms!r}, which is no time")
    if sum(samples) + (plan_ms or 0) > elapsed_ms:
        raise UserError(f"the program reports more time than the {elapsed_ms:.0f} ms that it ran")
    if not (answer is None or re.fullmatch(r"-?\d+", str(answer))):
        raise UserError(f"the program's `answer` is {answer!r}, which is no integer")
    plan_ms, answer = None if plan_ms is None else float(plan_ms), answer and int(answer)
    return Reply([float(ms) for ms in samples], plan_ms, answer)


def _is_time(value: object) -> bool:
    return type(value) in (int, float) and 0 <= value < math.inf  # type: ignore[operator]


def _last_object(output: str) -> dict[str, Any]:
    """The last that begins a line, so that a program may print anything else as well."""
    for found in reversed(list(re.finditer(r"^\{", output, re.MULTILINE))):
        with suppress(ValueError):
            return dict(json.JSONDecoder().raw_decode(output, found.start())[0])
    raise UserError(
        f"no line of the program's output begins a valid JSON object: {output[-200:]!r}"
    )
