"""A sparse pattern on the GPU, and what schedules want to know about it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import blocks_for
from sparsemark.data.csr import Array, Csr, row_of_entries

SAMPLES = 1 << 16
PROPAGATION_ROUNDS = 12
LEAST_MODULARITY = 0.2
"""Clusters that hold no more entries than this beyond chance are not worth following."""
BAND_ROWS = 2048


@dataclass(frozen=True)
class Clusters:
    labels: Array | None
    """For each row. None: all rows form one cluster."""
    inside: float = 0.0
    """The share of the entries that stay in their row's cluster."""


class Survey(NamedTuple):
    longest: int
    local: float
    """The share of the sampled entries that are near the diagonal."""
    in_twins: float
    """The share that are in a row with the pattern of the one before."""


class Pattern:
    """Each fact is computed when first asked for, and kept."""

    def __init__(self, csr: Csr, symmetric: bool = False) -> None:
        """`symmetric` promises that it is its own transpose, with sorted rows."""
        self._csr, self._symmetric = csr, symmetric
        self.tasks: WeakValueDictionary[tuple, Any] = WeakValueDictionary()
        self.indptr, self.indices = csr.indptr, csr.indices
        self.rows, self.cols = csr.shape
        self.entries = csr.entries
        self.mean_length = self.entries / max(self.rows, 1)
        self.single_use = False
        """Whether a plan is for one call, and so must cost less than any order could save."""
        self.streams: dict[int, Any] = {}
        """Those on which it or its plans were made or used."""
        self.note_stream()
        self.kernels = runtime.Kernels("gsparse/plan.cu", OFFSET=runtime.c_type(csr.indptr))

    def note_stream(self) -> None:
        stream = runtime.current_stream()
        self.streams[stream.ptr] = stream

    @cached_property
    def lengths(self) -> Array:
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def transposed(self) -> "Pattern":
        return self if self._symmetric else self._transposed or self

    @cached_property
    def transposed_order(self) -> Array:
        """For each entry of the transpose, its number here."""
        return runtime.arrays().argsort(self.indices, kind="stable").astype(self.indptr.dtype)

    @cached_property
    def _transposed(self) -> "Pattern | None":
        """None if it is the same, so that the two share their plans."""
        xp, order = runtime.arrays(), self.transposed_order
        indptr = xp.searchsorted(self.indices[order], xp.arange(self.cols + 1, dtype=np.int32))
        indptr, indices = indptr.astype(self.indptr.dtype), row_of_entries(self._csr, xp)[order]
        if xp.array_equal(indptr, self.indptr) and xp.array_equal(indices, self.indices):
            return None
        return Pattern(Csr((self.cols, self.rows), indptr, indices))

    def _surveyed(self, name: str, count: int, *arguments: Any) -> tuple[list[int], int]:
        """What a kernel finds, and among how many sampled entries."""
        found = runtime.arrays().zeros(count, np.uint64)
        blocks = blocks_for(min(SAMPLES, self.entries))
        self.kernels.launch(name, blocks, self.indptr, self.indices, self.rows, *arguments, found)
        return runtime.to_host(found).tolist(), max(blocks * runtime.BLOCK, 1)

    @cached_property
    def _survey(self) -> Survey:
        (longest, local, in_twins), samples = self._surveyed("survey_rows", 3, self.cols)
        return Survey(longest, local / samples, in_twins / samples)

    @property
    def longest(self) -> int:
        return self._survey.longest

    @cached_property
    def checksum(self) -> str:
        """Of a sample. A clash costs only speed: any schedule suits any pattern."""
        parts = (array[:: 1 + len(array) // SAMPLES] for array in (self.indptr, self.indices))
        sample = b"".join(runtime.to_host(part).tobytes() for part in parts)
        return hashlib.sha256(sample).hexdigest()[:16]

    def count_of(self, operand: str) -> int:
        """The length of an operand's first axis."""
        return {"u": self.cols, "e": self.entries, "v": self.rows}[operand[0]]

    @property
    def banded(self) -> bool:
        """Whether the rows' own order is local already, as in a mesh."""
        return not self.entries or self._survey.local > 0.8

    @cached_property
    def twins(self) -> Array:
        """Whether each row has the pattern of the one before."""
        twins = runtime.arrays().empty(self.rows, bool)
        arguments = (self.indptr, self.indices, self.rows, twins)
        self.kernels.launch("find_twins", blocks_for(self.rows), *arguments)
        return twins

    @property
    def twin_run(self) -> float:
        """How many adjacent rows share a pattern, on average over the entries."""
        return 1 / max(1 - self._survey.in_twins, 1 / 64)

    @cached_property
    def clusters(self) -> Clusters:
        xp = runtime.arrays()
        if self.banded:
            return Clusters(xp.arange(self.rows, dtype=np.int32) // BAND_ROWS)
        if self.rows != self.cols:
            return Clusters(None)
        labels, volumes = self._propagate_labels()
        (inside, volume), samples = self._surveyed("survey_clusters", 2, labels, volumes)
        if inside - volume / self.entries < LEAST_MODULARITY * samples:
            return Clusters(None)
        return Clusters(labels, inside / samples)

    def _propagate_labels(self) -> tuple[Array, Array]:
        """Each row's label, and each label's entries."""
        xp, launch, rows = runtime.arrays(), self.kernels.launch, self.rows
        labels, spare = xp.arange(rows, dtype=np.int32), xp.empty(rows, np.int32)
        volumes = self.lengths.astype(np.uint64)
        for number in range(PROPAGATION_ROUNDS):
            arguments = (self.indptr, self.indices, rows, number, labels, volumes, spare)
            launch("propagate_labels", blocks_for(32 * rows), *arguments)
            labels, spare = spare, labels
            volumes.fill(0)
            launch("sum_volumes", blocks_for(rows), self.indptr, labels, rows, volumes)
        return labels, volumes

    @cached_property
    def column_order(self) -> tuple[Array, Array]:
        """The columns by cluster and then by falling use, and the cluster of each in that order."""
        xp = runtime.arrays()
        uses = xp.zeros(self.cols, np.int32)
        xp.add.at(uses, self.indices[:: max(1, self.entries // (8 * self.cols + 1))], 1)
        labels = self.clusters.labels
        if labels is None or self.rows != self.cols:
            labels = xp.zeros(self.cols, np.int32)
        order = xp.argsort((labels.astype(np.int64) << 32) - uses).astype(np.int32)
        return order, labels[order]
