"""The CUDA sources in `kernels/`."""

import re
from pathlib import Path

from sparsemark.files import workflow_root

INCLUDE = re.compile(r'^[ \t]*#[ \t]*(?:include[ \t]*"(.+?)"|pragma once\b)', re.MULTILINE)


def path_of(file: str) -> Path:
    """An absolute path stays as it is."""
    return workflow_root() / "kernels" / file


def source_of(file: str, prelude: str = "") -> str:
    """A file after a prelude, with includes written out, so that caches and digests see them.

    An include is sought beside its file, and then in `kernels/`. Any other is left to the compiler.
    """
    seen = set()

    def expand(text: str, folder: Path) -> str:
        def replacement(found: re.Match) -> str:
            if found[1] is None:
                return ""
            places = (folder / found[1], path_of(found[1]))
            return next((read(path) for path in places if path.is_file()), found[0])

        return INCLUDE.sub(replacement, text)

    def read(path: Path) -> str:
        if (path := path.resolve()) in seen:
            return ""
        seen.add(path)
        return expand(path.read_text("utf-8-sig", "replace"), path.parent)

    return expand(prelude, path_of("")) + read(path_of(file))


def compile_flags(defines: dict[str, object]) -> tuple[str, ...]:
    return (
        "-std=c++17",
        "-default-device",
        *(f"-D{name}={value}" for name, value in defines.items()),
    )
