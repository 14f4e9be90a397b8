// Builds the bit matrices of the first vertices from their sorted lists, a block to a row: that of
// `hubs` vertices in HubWords, and that of the first `core` of them in slabs.
//
// Macros: MAX_HUBS. `hubs` is a multiple of 32, and may pass the number of vertices.

#include "triangles/slabs.cuh"
#include "truss/hub_words.cuh"

extern "C" __global__ void build_hubs(const uint32* __restrict__ offsets,
                                      const int32* __restrict__ neighbours, int64 vertices,
                                      int64 hubs, int64 core, HubWord* words, uint32* slabs) {
  __shared__ HubWord row[MAX_HUBS / 32];
  const int32 u = blockIdx.x;
  const int width = hubs / 32;
  for (int word = threadIdx.x; word < width; word += BLOCK) {
    row[word] = HubWord{};
  }
  __syncthreads();
  if (u < vertices) {
    const uint32 first = offsets[u];
    const int32 length = min(int64(offsets[u + 1] - first), hubs);
#pragma unroll 4
    for (int32 i = threadIdx.x; i < length; i += BLOCK) {
      const uint32 v = neighbours[first + i];
      const uint32 before = i == 0 ? 0xffffffffu : neighbours[first + i - 1];
      if (v < hubs) {
        atomicOr(&row[v / 32].bits, 1u << v % 32);
        if (before / 32 != v / 32) {
          row[v / 32].first_entry = first + i;
        }
      }
    }
  }
  __syncthreads();
  for (int word = threadIdx.x; word < width; word += BLOCK) {
    words[int64(u) * width + word] = row[word];
  }
  if (u < core) {
    for (int word = threadIdx.x; word < (core + SLAB - 1) / SLAB * SLAB_WORDS; word += BLOCK) {
      slabs[word_at(core, u, word)] = word < core / 32 ? row[word].bits : 0;
    }
  }
}
