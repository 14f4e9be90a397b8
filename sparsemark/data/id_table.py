"""Finding ids that are too far apart for a look-up table."""

import numpy as np

from sparsemark.data.csr import Array


class IdTable:
    """A hash table from distinct ids to their positions, probed a whole array at a time.

    Independent array reads overlap their cache misses, which a loop over ids does not.
    """

    def __init__(self, ids: Array) -> None:
        self._ids = ids
        self._bits = (3 * len(ids)).bit_length()
        self._table = np.full(1 << self._bits, -1, np.int32)
        waiting, slots = np.arange(len(ids), dtype=np.int32), self._homes(ids)
        while len(waiting):
            free = self._table[slots] < 0
            self._table[slots[free]] = waiting[free]
            lost = self._table[slots] != waiting
            waiting, slots = waiting[lost], (slots[lost] + 1) % len(self._table)

    def _homes(self, ids: Array) -> Array:
        mixed = ids.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
        mixed *= np.uint64(0xBF58476D1CE4E5B9)
        mixed >>= np.uint64(64 - self._bits)
        return mixed.view(np.int64)

    def positions(self, wanted: Array) -> Array:
        """The position of each id. All must be in the table."""
        wanted = wanted.astype(np.int64, copy=False)
        slots = self._homes(wanted)
        found: Array = self._table.take(slots)
        missed = np.flatnonzero(self._ids.take(found) != wanted)
        while len(missed):
            slots[missed] += 1
            found[missed] = self._table.take(slots[missed], mode="wrap")
            missed = missed[self._ids.take(found[missed]) != wanted[missed]]
        return found
