"""The CUDA sources in `kernels/`."""

import re
from pathlib import Path

from sparsemark.files import workflow_root

INCLUDE = re.compile(r'^#include "(.+)"$|^#pragma once$', re.MULTILINE)


def path_of(file: str) -> Path:
    return workflow_root() / "kernels" / file


def source_of(file: str, prelude: str = "") -> str:
    """A file after a prelude, with includes written out, so that caches and digests see them."""
    seen = set()

    def expand(name: str | None) -> str:
        if name is None or name in seen:
            return ""
        seen.add(name)
        return INCLUDE.sub(lambda match: expand(match[1]), path_of(name).read_text())

    return INCLUDE.sub(lambda match: expand(match[1]), prelude) + expand(file)


def compile_flags(defines: dict[str, object]) -> tuple[str, ...]:
    return (
        "-std=c++17",
        "-default-device",
        *(f"-D{name}={value}" for name, value in defines.items()),
    )
