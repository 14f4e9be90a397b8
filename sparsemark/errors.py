"""Errors whose message is all that a user needs: they are shown as one line, with no traceback."""

import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral


class UserError(Exception):
    """A fault in the config, the arguments or the data."""


class Unsupported(UserError):
    """A request that this input or machine cannot serve. The harness records it as `skipped`."""


def unknown(kind: str, name: object, choices: Iterable[object]) -> UserError:
    """The error for a misspelt name, with the nearest choice and all valid ones."""
    valid = [str(choice) for choice in choices]
    lowered = {choice.lower(): choice for choice in valid}
    near = get_close_matches(str(name).lower(), lowered, n=1)
    hint = f" (did you mean {lowered[near[0]]!r}?)" if near else ""
    return UserError(f"unknown {kind} {name!r}{hint}; valid: {', '.join(valid) or 'none'}")


def ending(code: int) -> str:
    """Of a process, from its return code."""
    return f"signal {signal.strsignal(-code)!r}" if code < 0 else f"exit status {code}"


def at_least(name: str, given: object, least: int) -> int:
    if isinstance(given, bool) or not isinstance(given, Integral) or int(given) < least:
        raise UserError(f"{name} must be an integer of at least {least}, not {given!r}")
    return int(given)


@contextmanager
def at(where: str) -> Iterator[None]:
    """Say where in the config an error is."""
    try:
        yield
    except UserError as error:
        raise UserError(f"config.{where}: {error}") from None
