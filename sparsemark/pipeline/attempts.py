"""Files named NAME.ATTEMPT.json. Work that failed is redone by asking for its next attempt."""

import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Attempts:
    """Those in some folders as they were when it was made, where a later folder's file counts.

    An attempt's number may have a `-tag`.
    """

    def __init__(self, *folders: Path) -> None:
        self._made: dict[str, dict[int, Path]] = defaultdict(dict)
        for path in (path for folder in folders for path in folder.glob("*.json")):
            name, _, attempt = path.stem.rpartition(".")
            if (number := attempt.partition("-")[0]).isdecimal():
                self._made[name][int(number)] = path

    def stem(self, name: str, is_void: Callable[[Any, bool], bool], tag: str = "") -> str:
        """That of the latest attempt's file, or of the next if `is_void` says so.

        That gets the file's content, and whether its tag is another.
        """
        last, ending = max(self._made[name], default=0), f"-{tag}" * bool(tag)
        if last:
            path = self._made[name][last]
            try:
                if not is_void(json.loads(path.read_text()), path.stem != f"{name}.{last}{ending}"):
                    return path.stem
            except (FileNotFoundError, ValueError):  # As a machine that lost power may leave it.
                pass
        return f"{name}.{last + 1}{ending}"
