"""Seeded random numbers that NumPy and CuPy compute alike, bit for bit.

A draw is the SplitMix64 hash of its seed, stream and index, and only exactly rounded arithmetic
follows it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsemark.data.csr import Array

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
PIECE = 1 << 24


def _mix(z: Array) -> Array:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@dataclass(frozen=True)
class Draws:
    seed: int
    xp: Any = np

    def bits(self, count: int, stream: int, start: int = 0) -> Array:
        """Words `start` to `start + count` of a numbered stream."""
        index = self.xp.arange(count, dtype=np.uint64) + np.uint64((stream << 40 | 1) + start)
        return _mix(index * GOLDEN + _mix(np.array([self.seed], np.uint64))[0])

    def uniform(self, count: int, stream: int, start: int = 0) -> Array:
        """fp64 in [0, 1)."""
        return (self.bits(count, stream, start) >> np.uint64(11)).astype(np.float64) * 2.0**-53

    def skewed(self, count: int, stream: int, power: float) -> Array:
        """uniform ** power, for a power that is a multiple of one half."""
        u = self.uniform(count, stream)
        out = self.xp.sqrt(u) if power % 1 else self.xp.ones_like(u)
        for _ in range(int(power)):
            out = out * u
        return out

    def signed(self, count: int, stream: int) -> Array:
        """fp32 in [-1, 1], drawn in pieces so that the temporaries stay small."""
        out = self.xp.empty(count, np.float32)
        for start in range(0, count, PIECE):
            piece = out[start : start + PIECE]
            piece[:] = 2 * self.uniform(len(piece), stream, start) - 1
        return out
