"""A graph's pattern in tensors. A row is a target, which receives from the sources in it."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from sparsemark.data.csr import MAX_INDEX


@dataclass(frozen=True, eq=False)
class Adjacency:
    """Rows are sorted, and may repeat a source."""

    indptr: Tensor
    indices: Tensor
    sources: int
    symmetric: bool = False
    """Whether it is known to be its own transpose."""

    @property
    def targets(self) -> int:
        return len(self.indptr) - 1

    def lengths(self) -> Tensor:
        return self.indptr.diff()

    def rows(self) -> Tensor:
        """The target of each entry."""
        return torch.repeat_interleave(self.lengths(), output_size=len(self.indices)).int()

    def of_targets(self, values: Tensor) -> Tensor:
        """For each entry, its target's value."""
        return values.repeat_interleave(self.lengths(), output_size=len(self.indices))

    def of_sources(self, values: Tensor) -> Tensor:
        return values.index_select(0, self.indices)

    def to(self, device: torch.device | str) -> "Adjacency":
        return replace(self, indptr=self.indptr.to(device), indices=self.indices.to(device))

    def transposed(self) -> tuple["Adjacency", Tensor]:
        """With the number that each of its entries has here."""
        return from_edges(self.indices, self.rows(), (self.sources, self.targets))

    def with_symmetry(self) -> "Adjacency":
        other, _ = self.transposed()
        same = torch.equal(self.indptr, other.indptr) and torch.equal(self.indices, other.indices)
        return replace(self, symmetric=same)

    def with_loops(self, count: int) -> "Adjacency":
        """Each node gets 0 or 1, whatever it had."""
        rows = self.rows()
        keep = rows != self.indices
        if not count and bool(keep.all()):
            return self
        loops = torch.arange(self.targets * count, dtype=torch.int32, device=rows.device)
        targets, sources = (torch.cat([end[keep], loops]) for end in (rows, self.indices))
        return from_edges(targets, sources, (self.targets, self.sources))[0]


def from_edges(
    targets: Tensor, sources: Tensor, shape: tuple[int, int]
) -> tuple[Adjacency, Tensor]:
    """With each entry's place among the edges."""
    keys, order = (targets.long() << 32 | sources).sort()
    indptr = torch.searchsorted(keys, torch.arange(shape[0] + 1, device=keys.device) << 32)
    kind = torch.int32 if len(keys) <= MAX_INDEX else torch.int64
    return Adjacency(indptr.to(kind), keys.int(), shape[1]), order.to(kind)
