// Writes each edge's triangles among the first `core` vertices: its entry of the product in
// core.cuh, for the symmetric matrix that hubs.cu builds.
//
// Macros: CHUNK; TILE.

#include "truss/core.cuh"
#include "truss/hub_words.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    write_core_supports(const uint32* __restrict__ bits, int64 core,
                        const HubWord* __restrict__ words, int64 hubs,
                        const uint32* __restrict__ offsets, const int32* __restrict__ starts,
                        int32* __restrict__ supports) {
  Piece piece(core);
  piece.multiply(bits, core, (core + SLAB - 1) / SLAB);
  piece.for_each_edge(bits, core, [&](int32 u, int column, uint32 edges, int32 sum) {
    if (piece.first_v + column < u) {
      const HubWord word{edges, words[u * (hubs / 32) + piece.first_v / 32].first_entry};
      supports[starts[u] * CHUNK + (word.entry_of(column) - offsets[u])] = sum;
    }
  });
}
