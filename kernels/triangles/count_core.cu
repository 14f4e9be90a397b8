// Counts the triangles among the first `core` vertices (see core.cuh).
//
// With their out-lists as the rows of L, those are the sum of L * L^T over the entries of L. Every
// count builds the matrix anew, a warp to a row. Only slabs that reach below the diagonal are
// written or read.
//
// Macros: CHUNK; TILE; MAX_CORE.

#include "common/block.cuh"
#include "triangles/core.cuh"

extern "C" __global__ void build_core(const int32* __restrict__ starts,
                                      const int32* __restrict__ targets, int64 vertices, int64 core,
                                      uint32* bits) {
  __shared__ uint32 rows[WARPS][MAX_CORE / 32];
  uint32* row = rows[warp_id()];
  const int32 u = global_thread() / WARP;
  const int words = (u / SLAB + 1) * SLAB_WORDS;
  for (int word = lane_id(); word < words; word += WARP) {
    row[word] = 0;
  }
  __syncwarp();
  if (u < vertices) {
    const int4* quads = reinterpret_cast<const int4*>(targets);
    const int32 end = starts[u + 1] * (CHUNK / 4);
    for (int32 quad = starts[u] * (CHUNK / 4) + lane_id(); quad < end; quad += WARP) {
      const int4 loaded = quads[quad];
      const int32 ids[] = {loaded.x, loaded.y, loaded.z, loaded.w};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (ids[i] != u) {
          atomicOr(&row[ids[i] / 32], 1u << ids[i] % 32);
        }
      }
    }
  }
  __syncwarp();
  for (int word = lane_id(); word < words; word += WARP) {
    bits[word_at(core, u, word)] = row[word];
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    count_core(const uint32* __restrict__ bits, int64 core, uint64* total) {
  Piece piece(core);
  piece.multiply(bits, core, piece.first_v / SLAB + 1);
  uint32 found = 0;
  piece.for_each_edge(bits, core, [&](int32, int32, int32 sum) { found += sum; });
  add_block_sum(total, found);
}
