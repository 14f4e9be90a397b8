"""What can be wrong with a factor. Both devices find it during their analysis."""

from typing import NamedTuple


class Faults(NamedTuple):
    invalid: bool
    """Its offsets or columns are out of range."""
    unsorted: bool
    """A row's columns do not ascend strictly."""


class Flawed(Exception):
    """Its arguments are the `Faults` of A and of B."""
