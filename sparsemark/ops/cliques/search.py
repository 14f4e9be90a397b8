"""The memory and the launches of search.cu."""

from dataclasses import dataclass

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.cuda.runtime import BLOCK, WARP, blocks_for
from sparsemark.data.csr import Array

WARPS = BLOCK // WARP
BLOCKS_A_MULTIPROCESSOR = 3
RECORDS_A_WARP = 48
HEAD_WORDS = 2
TOTAL, TALLIED, TASKS, TAKEN, SPILLED, CONTROL_WORDS = 0, 2, 3, 4, 5, 6
"""The words of Control in sums.cuh."""


@dataclass(frozen=True)
class Layout:
    """In words of 64 bits, and in the order of the kernel's parameters."""

    warp: int
    """A warp's scratch memory: its lanes' branches, its frames, and its list of members."""
    branches: int
    frames: int
    record: int

    @property
    def block_bytes(self) -> int:
        return 8 * WARPS * (self.warp + 2 * RECORDS_A_WARP * self.record)


def layout_for(largest: int, k: int, pivoting: bool) -> Layout:
    """For matrices of up to `largest` rows. A branch of pivoting loses two candidates or more."""
    width = blocks_for(largest, 64)
    frames = (min(k, largest // 2 + 2) if pivoting else k) * (width + 1)
    branches = 2 * 32 * min(k - 3, 33) if pivoting else 0
    warp = branches + frames + blocks_for(largest, 2)
    return Layout(warp + warp % 2, branches, frames, HEAD_WORDS + width)


class Search:
    """It takes as many blocks as fill the GPU and fit in `room` bytes, and at least one."""

    def __init__(self, layout: Layout, pivoting: bool, room: int) -> None:
        xp, most = runtime.arrays(), BLOCKS_A_MULTIPROCESSOR * runtime.device().multiprocessors
        self._blocks = min(max(room // layout.block_bytes, 1), most)
        self.bytes = self._blocks * layout.block_bytes
        self.capacity = self._blocks * WARPS * RECORDS_A_WARP
        scratch = xp.empty(self._blocks * WARPS * layout.warp, np.uint64)
        self._scratch = (scratch, layout.warp, layout.branches, layout.frames, layout.record)
        self._records = [xp.empty(self.capacity * layout.record, np.uint64) for _ in range(2)]
        self._kernels = runtime.Kernels("clique/search.cu", PIVOTING=int(pivoting))

    def __call__(self, arguments: tuple, control: Array) -> tuple[Array, int]:
        """Launches until nothing is spilled. `arguments` are the kernel's, up to its rows.

        Returns the control words on the host, and the number of launches.
        """
        (old, new), spilled, launches = self._records, 0, 0
        while True:
            records = (self.capacity, old, spilled, new)
            self._kernels.launch("search", self._blocks, *arguments, *self._scratch, *records)
            state, launches = runtime.to_host(control), launches + 1
            if not (spilled := min(int(state[SPILLED]), self.capacity)):
                return state, launches
            control[TAKEN:].fill(0)
            old, new = new, old
