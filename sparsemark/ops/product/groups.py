"""What the analysis of A·B finds, on either device.

Rows of A are grouped by their products, in powers of two. Short rows, which a merge can take, are
grouped by their entries too. Some rows of each group are sampled, to see how much products collide.
"""

from collections.abc import Sequence
from typing import NamedTuple

GROUPS = 64
"""Group 0 has the rows without products. Then come the short rows, and then all others."""
WAY_STEP, WAY_STEPS = 4, 4
"""A short row has up to 4, 8, 12 or 16 entries."""
SHORT_SIZE, SHORT_SIZES = 7, 4
"""It has up to 2^4, 2^5, 2^6 or 2^7 products."""
SAMPLES = 8
SAMPLED_PRODUCTS = 1 << 14
"""A sample takes no more of a row."""
MEAN_SHARE = 0.72
"""A group's mean products over its most, if sizes are spread evenly on a log scale."""
SUMS = ("entries", "products", "distinct", "span")
PEAKS = ("distinct", "pages", "span")
TALLIES = 2 + len(SUMS) + len(PEAKS)
"""A device reports a group's rows, its samples, and then these sums and peaks over the samples."""


class Group(NamedTuple):
    number: int
    rows: int
    ways: int
    """No row of A has more entries; 0 if the rows are not short."""
    most_products: int
    entries: float
    """This and the rest are estimates for one row."""
    products: float
    distinct: float
    span: float
    """From its first column of C to its last."""
    cols: int
    """Of C."""
    most_distinct: float
    most_pages: float
    """Ranges of 32 columns in which it has entries."""
    most_span: int

    @property
    def spread(self) -> float:
        return self.span / self.cols


def group_of(entries: int, size: int) -> int:
    """For a row whose products are more than 2^(size - 1), and at most 2^size."""
    if entries <= WAY_STEP * WAY_STEPS and size <= SHORT_SIZE:
        steps = (entries - 1) // WAY_STEP
        return 1 + steps * SHORT_SIZES + max(size - SHORT_SIZE + SHORT_SIZES - 1, 0)
    return min(1 + WAY_STEPS * SHORT_SIZES + max(size - SHORT_SIZE, 0), GROUPS - 1)


def _limits(number: int) -> tuple[int, int]:
    """A group's ways and its most products."""
    steps, size = divmod(number - 1, SHORT_SIZES)
    if steps < WAY_STEPS:
        return WAY_STEP * (steps + 1), 1 << (SHORT_SIZE - SHORT_SIZES + 1 + size)
    return 0, 1 << (SHORT_SIZE + number - 1 - WAY_STEPS * SHORT_SIZES)


LIMITS = [(0, 0), *map(_limits, range(1, GROUPS))]


def groups_of(tallies: Sequence[Sequence[int]], cols: int) -> list[Group]:
    """Those that have rows, with the largest rows first."""
    return [_group(n, tallies[n], cols) for n in range(GROUPS - 1, 0, -1) if tallies[n][0]]


def unsampled(number: int, rows: int, cols: int) -> Group:
    """Its products are taken to spread over all columns, and to collide only as they must."""
    ways, most = LIMITS[number]
    return Group(number, rows, ways, most, 1, most, min(most, cols), cols, cols, most, most, cols)


def _group(number: int, tallies: Sequence[int], cols: int) -> Group:
    ways, most = LIMITS[number]
    rows, samples, entries, products, distinct, span, most_distinct, pages, most_span = tallies
    if not samples:  # They saw no product.
        return unsampled(number, rows, cols)
    # The samples of long rows were cut short. The rest is taken to collide as much.
    cut = most > SAMPLED_PRODUCTS or (most > 1 << SHORT_SIZE and 2 * products < samples * most)
    scale = MEAN_SHARE * most * samples / products if cut else 1
    return Group(
        number,
        rows,
        ways,
        most,
        entries / samples,
        scale * products / samples,
        min(scale * distinct, span) / samples,
        span / samples,
        cols,
        min(scale * most_distinct, most_span),
        min(scale * pages, most_span / 32 + 1),
        most_span,
    )
