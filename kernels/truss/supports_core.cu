// Credits each edge with its triangles among the first `core` vertices: its entry of the product
// in core.cuh, for the symmetric matrix that hubs.cu builds.
//
// Macros: CHUNK; TILE; MARKING (see credit.cuh).

#include "triangles/core.cuh"
#include "truss/credit.cuh"
#include "truss/hub_words.cuh"

// Takes the edges that are not marked out of the matrix, a warp to a row.
extern "C" __global__ void mask_core(const int32* __restrict__ starts,
                                     const int32* __restrict__ targets, int64 vertices, int64 core,
                                     const uint32* __restrict__ mask, uint32* bits) {
  const int32 u = global_thread() / WARP;
  if (u >= vertices) {
    return;
  }
  for (int32 slot = starts[u] * CHUNK + lane_id(); slot < starts[u + 1] * CHUNK; slot += WARP) {
    if (!is_marked(mask, slot)) {
      const int32 v = targets[slot];
      atomicAnd(bits + word_at(core, u, v / 32), ~(1u << v % 32));
      atomicAnd(bits + word_at(core, v, u / 32), ~(1u << u % 32));
    }
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    credit_core(const uint32* __restrict__ bits, int64 core, const HubWord* __restrict__ words,
                int64 hubs, const uint32* __restrict__ offsets, const int32* __restrict__ starts,
                uint32* __restrict__ results) {
  Piece piece(core);
  piece.multiply(bits, core, (core + SLAB - 1) / SLAB);
  piece.for_each_edge(bits, core, [&](int32 u, int32 v, int32 sum) {
    if (v < u) {
      const uint32 entry = words[u * (hubs / 32) + piece.first_v / 32].entry_of(v);
      credit(results, starts[u] * CHUNK + (entry - offsets[u]), sum);
    }
  });
}
