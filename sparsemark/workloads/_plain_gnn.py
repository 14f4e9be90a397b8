"""The three networks straight from their equations, in fp64, by gathering and scattering.

Entries are taken in pieces, which the backward pass recomputes, so that large graphs fit.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torch.utils.checkpoint import checkpoint

LEAST_PIECE = 1 << 16
SLOPE = 0.2


@dataclass(frozen=True)
class Hop:
    targets: Tensor
    sources: Tensor
    rows: Tensor
    cols: Tensor
    """Each entry's places among the targets and the sources."""
    weights: Tensor


class Edges:
    """A graph's entries, as sorted keys. GCN and GAT drop its loops, and add their own."""

    def __init__(self, indptr: Tensor, indices: Tensor, model: str) -> None:
        rows = torch.repeat_interleave(indptr.diff().long())
        keep = (rows != indices) | (model == "sage")
        self.keys, self._model = (rows << 32 | indices)[keep], model
        self.degrees = rows[keep].bincount(minlength=len(indptr) - 1)

    def hop(self, targets: Tensor, keys: Tensor) -> Hop:
        drawn = (keys >> 32).bincount(minlength=len(self.degrees)).double()
        if self._model != "sage":
            keys = torch.cat([keys, targets << 32 | targets]).sort().values
        v, u = keys >> 32, keys & 0xFFFFFFFF
        weights = 1 / drawn[v]
        if self._model == "gcn":
            weights = torch.where(u == v, 1, weights * self.degrees[v])
            weights /= ((self.degrees[u] + 1) * (self.degrees[v] + 1)).double().sqrt()
        seen = torch.zeros_like(self.degrees)
        seen[u] = seen[targets] = 1
        places = (torch.searchsorted(targets, v), (seen.cumsum(0) - 1)[u])
        return Hop(targets, seen.nonzero()[:, 0], *places, weights)


def logits(
    model: str, weights: Mapping[str, Tensor], hops: list[Hop], features: Tensor, kink: float
) -> Tensor:
    """From the last hop's sources to the first's targets.

    Activations bend at `kink` times their root mean square.
    """
    x = features.double()
    for number, hop in enumerate(reversed(hops)):
        own = {name.split(".", 2)[2]: w for name, w in weights.items() if f".{number}." in name}
        x = _bent(x, 0, kink * _size(x)) if number else x
        x = _layer(model, own, hop, x, kink)
    return x


def summed_loss(logits: Tensor, labels: Tensor) -> Tensor:
    if labels.dim() == 1:
        return cross_entropy(logits, labels.long(), reduction="sum")
    return binary_cross_entropy_with_logits(logits, labels.double()) * len(labels)


def _size(x: Tensor) -> float:
    return float(x.detach().norm()) / x.numel() ** 0.5


def _bent(x: Tensor, slope: float, at: float) -> Tensor:
    return torch.where(x > at, x, slope * x if slope else 0)


def _layer(model: str, own: Mapping[str, Tensor], hop: Hop, x: Tensor, kink: float) -> Tensor:
    selves = torch.searchsorted(hop.sources, hop.targets)
    if model != "gat":
        z = x @ own["lin.weight" if model == "gcn" else "lin_l.weight"].T
        out = _summed(hop, z[:, None], lambda piece, *_: hop.weights[piece, None])
        if model == "gcn":
            return out + own["bias"]
        return out + own["lin_l.bias"] + (x @ own["lin_r.weight"].T)[selves]

    z = (x @ own["lin.weight"].T).unflatten(1, own["att_src"].shape[1:])
    of_sources, of_targets = (z * own["att_src"]).sum(2), (z * own["att_dst"]).sum(2)[selves]
    bend = kink * _size(of_sources)

    def attention(piece: slice, rows: Tensor, count: int) -> Tensor:
        scores = _bent(of_sources[hop.cols[piece]] + of_targets[hop.rows[piece]], SLOPE, bend)
        empty = scores.new_zeros(count, scores.shape[1])
        places = rows[:, None].expand_as(scores)
        tops = empty.scatter_reduce(0, places, scores.detach(), "amax", include_self=False)
        shares = (scores - tops[rows]).exp()
        return shares / empty.index_add(0, rows, shares).index_select(0, rows)

    return _summed(hop, z, attention) + own["bias"]


def _summed(hop: Hop, z: Tensor, weights_of: Callable[[slice, Tensor, int], Tensor]) -> Tensor:
    """`weights_of` takes a piece of the entries, their rows within it, and its number of rows."""

    def part(z: Tensor, piece: slice, first: int, end: int) -> Tensor:
        rows = hop.rows[piece] - first
        terms = z.index_select(0, hop.cols[piece]) * weights_of(piece, rows, end - first)[..., None]
        return z.new_zeros(end - first, *z.shape[1:]).index_add(0, rows, terms)

    size = max(len(z) // 2, LEAST_PIECE)  # Each piece has a gradient as large as z.
    cuts = sorted({0, *hop.rows[::size].tolist(), len(hop.targets)})
    starts = torch.searchsorted(hop.rows, hop.rows.new_tensor(cuts)).tolist()
    parts = (
        checkpoint(part, z, slice(*entries), *rows, use_reentrant=False, preserve_rng_state=False)
        for rows, entries in zip(pairwise(cuts), pairwise(starts), strict=True)
    )
    return torch.cat(list(parts)).flatten(1)
