"""Reproducible evaluation of GPU graph computing."""

from pathlib import Path
from typing import TYPE_CHECKING

from sparsemark.errors import UserError

if TYPE_CHECKING:
    from sparsemark.data.store import Dataset

__version__ = "0.3.0"
__all__ = ["UserError", "load"]


def load(
    source: str | Path, data: str | Path | None = None, mirror: str | Path | None = None
) -> "Dataset":
    """A data set of the config or any source, fetched and converted if need be, and mapped.

    `data` and `mirror` override the config's keys of those names.
    """
    from sparsemark.pipeline import config, experiments

    settings = config.load(config.overrides(data=data, mirror=mirror))
    return experiments.data_folder(settings).load(experiments.source_named(settings, str(source)))
