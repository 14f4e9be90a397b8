// Counts the triangles that stream.cuh finds, in a register of each thread.

#include "truss/stream.cuh"

constexpr int MIN_BLOCKS = 6;

struct TriangleTally {
  static constexpr int TABLE_WORDS = 6144;
  static constexpr int32 MOST_CHUNKS = 0x7fffffff;

  uint32 triangles = 0;

  __device__ void take(uint32 hits, int32, int) {
    triangles += __popc(hits);
  }

  __device__ int32 tag(uint32) const {
    return 0;
  }

  __device__ bool wants(int32) const {
    return true;
  }

  template <class IsFirst>
  __device__ void note_word(int, int64, IsFirst) {}
  __device__ void begin(const Tile&) {}
  __device__ void begin_chunk(int32) {}
  __device__ void hit(int, int, int) {}
  __device__ void end_task(int32, int) {}
  __device__ void end(const Tile&) {}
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
