// Counts the triangles that stream.cuh finds, in a register of each thread.

#include "common/block.cuh"
#include "triangles/stream.cuh"

constexpr int MIN_BLOCKS = 6;

struct TriangleTally : IdleTally {
  uint32 triangles = 0;

  __device__ void take(uint32 hits, int32, int) {
    triangles += __popc(hits);
  }
};

extern "C" __global__ void __launch_bounds__(BLOCK, MIN_BLOCKS)
    count_by_streaming(STREAM_PARAMETERS, uint64* total) {
  const Tile tile = tiles[blockIdx.x];
  if (tile.first_chunk == tile.end_chunk) {
    return;
  }
  TriangleTally tally;
  stream_tile(Lists{starts, targets, owners, short_targets}, task_starts, tasks, tile, tally);
  add_block_sum(total, tally.triangles);
}
