"""Features on the GPU: a table of cached rows, and behind them room for one sample's misses."""

import torch
from torch import Tensor

from sparsemark.cuda import host_memory, runtime
from sparsemark.cuda.runtime import WARP, blocks_for
from sparsemark.cuda.tensors import view
from sparsemark.gnn import gpu
from sparsemark.gnn.sampler import Sampler

FETCHED_AT_ONCE = 256 << 10
"""Bytes. Enough to fill the bus, in few enough blocks to leave the GPU to the step beside them."""
MOST_FETCHING_BLOCKS = 128
IN_FLIGHT = 4
GATHERED_AT_ONCE = 16 << 20
"""Bytes. The host gathers the next piece while one is copied."""


class Cache:
    def __init__(self, features: Tensor, cached: Tensor, room: int, on_host: bool = False) -> None:
        """`features` are pinned, and the `cached` nodes ascend. There is room for so many misses,
        which the GPU reads over the bus, unless the host is to gather and copy them."""
        (nodes, width), device = features.shape, cached.device
        self.cached, self.room, self._features = len(cached), room, features
        places = torch.full((nodes,), self.cached, dtype=torch.int32, device=device)
        places[cached] = torch.arange(self.cached, dtype=torch.int32, device=device)
        # Only now, as the table takes the room that the line above needed for a moment.
        self._table = torch.empty(self.cached + room, width, device=device)
        self.table, self.places = view(self._table), view(places)
        """`places` has the row of each node that is cached or was just fetched."""
        self._missed = torch.empty(room, dtype=torch.int32, device=device)
        self._gathered = gpu.pinned(torch.empty(room, width)) if on_host and room else None
        vector = runtime.vector_of(width)
        self._kernels = runtime.Kernels(
            "gnn/fetch.cu", WIDTH=width, VECTOR=vector, IN_FLIGHT=IN_FLIGHT
        )
        warps = FETCHED_AT_ONCE // (IN_FLIGHT * 4 * min(width, WARP * vector))
        self._blocks = min(blocks_for(WARP * warps), MOST_FETCHING_BLOCKS)
        self._mapped, self._missing = host_memory.mapped(features.numpy()), view(self._missed)
        self._behind = self.table[self.cached :]
        count = view(torch.tensor([self.cached], dtype=torch.int32, device=device))
        self._read(view(cached), count, 0, self.table)

    def list_misses(self, sampler: Sampler) -> None:
        """It counts them all, but lists only as many as there is room for."""
        if self.room:
            arguments = (*sampler.last_level(), self.cached, self.room, self.places, self._missing)
            self._kernels.launch("list_misses", blocks_for(sampler.bounds[-1]), *arguments)

    def fetch(self, sampler: Sampler, misses: int) -> None:
        if misses and self._gathered is None:
            _, counts, level = sampler.last_level()
            self._read(self._missing, counts, level + 1, self._behind)
        elif misses and self._gathered is not None:
            nodes, behind = self._missed[:misses].cpu(), self._table[self.cached :]
            size = max(1, GATHERED_AT_ONCE // self._features[0].nbytes)
            for first in range(0, misses, size):
                own = slice(first, min(first + size, misses))
                torch.index_select(self._features, 0, nodes[own], out=self._gathered[own])
                behind[own].copy_(self._gathered[own], non_blocking=True)

    def _read(self, nodes: object, counts: object, number: int, rows: object) -> None:
        self._kernels.launch("fetch", self._blocks, nodes, counts, number, self._mapped, rows)
