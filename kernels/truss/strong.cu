// Marks the edges that have more than `level` triangles, a thread to a chunk.
//
// Macros: CHUNK; WEIGHING, whether also to find two sums: the other edges that have any triangle,
// and what a second count among the marked edges would save over taking those away one by one.

#include "common/block.cuh"
#include "truss/costs.cuh"

static_assert(CHUNK == 8, "a chunk's marks are one byte");

extern "C" __global__ void mark_strong(const int4* __restrict__ supports,
                                       const int32* __restrict__ owners,
                                       const uint32* __restrict__ offsets, int64 chunks,
                                       int64 level, uint32* marks, uint64* sums) {
  const int64 chunk = global_thread();
  uint32 weak = 0;
  float saved = 0;
  if (chunk < chunks) {
    const int4 low = supports[2 * chunk];
    const int4 high = supports[2 * chunk + 1];
    const int32 counts[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    const float length = WEIGHING ? offsets[owners[chunk] + 1] - offsets[owners[chunk]] : 0;
    uint32 strong = 0;
#pragma unroll
    for (int i = 0; i < CHUNK; ++i) {
      strong |= (counts[i] > level) << i;
      saved -= STREAMED_SLOT_COST;
      if (counts[i] > level) {
        saved -= STREAMED_EDGE_COST + STREAMED_SUPPORT_COST * counts[i];
      } else if (counts[i] != 0) {
        ++weak;
        saved += MEETING_COST + length;
      }
    }
    reinterpret_cast<uint8*>(marks)[chunk] = strong;
  }
  if (WEIGHING) {
    add_block_sum(sums, weak);
    __syncthreads();
    add_block_sum(sums + 1, int64(saved));
  }
}
