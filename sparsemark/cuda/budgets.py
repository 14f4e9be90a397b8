"""How much of the GPU's memory a call may take."""

import math
from numbers import Real

from sparsemark.cuda import runtime
from sparsemark.errors import UserError

ROUNDING_BYTES = 16 << 10
"""To keep in hand: allocations are rounded up, and library calls make small ones of their own."""


def free_bytes() -> int:
    """On the GPU, with what CuPy's pool holds in reserve."""
    xp = runtime.arrays()
    return int(xp.cuda.runtime.memGetInfo()[0] + xp.get_default_memory_pool().free_bytes())


def room_within(budget: int | None) -> int:
    """The bytes to plan with: half of what is free, or a budget as far as it is really there."""
    return free_bytes() // 2 if budget is None else min(budget, free_bytes() * 9 // 10)


def bytes_of(memory_gib: float | None) -> int | None:
    if memory_gib is None:
        return None
    if isinstance(memory_gib, bool) or not (
        isinstance(memory_gib, Real) and 0 < memory_gib < math.inf
    ):
        raise UserError(f"memory_gib must be a positive number or None, not {memory_gib!r}")
    return int(memory_gib * 2**30)
