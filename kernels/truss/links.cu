// Ties an oriented graph's slots to its undirected lists and to the caller's edges, and carries
// results back. A thread takes one slot or edge.
//
// A vertex's undirected list is its out-list and then its in-neighbours, and so ascends.
//
// Macros: CHUNK.

#include "common/search.cuh"

// Also gives each slot the key by which in-lists are sorted: its target, or the last if it has
// none.
extern "C" __global__ void link_outward(const int32* __restrict__ starts,
                                        const int32* __restrict__ targets,
                                        const int32* __restrict__ owners,
                                        const uint32* __restrict__ offsets, int64 slot_count,
                                        int32* neighbours, int32* slots, uint32* keys) {
  const int64 slot = global_thread();
  if (slot >= slot_count) {
    return;
  }
  const int32 u = owners[slot / CHUNK];
  const int32 v = targets[slot];
  keys[slot] = v == u ? 0xffffffffu : v;
  if (v != u) {
    const uint32 entry = offsets[u] + (slot - starts[u] * CHUNK);
    neighbours[entry] = v;
    slots[entry] = slot;
  }
}

// `in_slots` are sorted by target, and then by owner.
extern "C" __global__ void link_inward(const int32* __restrict__ in_slots,
                                       const int32* __restrict__ in_starts,
                                       const int32* __restrict__ owners,
                                       const uint32* __restrict__ offsets, int64 vertices,
                                       int64 edges, int32* neighbours, int32* slots) {
  const int64 first = int64(blockIdx.x) * SPAN;
  const int64 end = min(first + SPAN, edges);
  const int2 range = block_segments(in_starts, vertices, first, end - 1);
  for (int64 edge = first + threadIdx.x; edge < end; edge += BLOCK) {
    const int32 v = segment_of(in_starts, range.x, range.y, edge);
    const uint32 entry = offsets[v + 1] - (in_starts[v + 1] - edge);
    neighbours[entry] = owners[in_slots[edge] / CHUNK];
    slots[entry] = in_slots[edge];
  }
}

extern "C" __global__ void find_slots(const int2* __restrict__ ends, int64 edges,
                                      const int32* __restrict__ rank,
                                      const int32* __restrict__ starts,
                                      const int32* __restrict__ targets, int32* edge_slots) {
  const int64 edge = global_thread();
  if (edge < edges) {
    const int32 a = rank[ends[edge].x];
    const int32 b = rank[ends[edge].y];
    const int32 u = max(a, b);
    edge_slots[edge] = segment_of(targets, starts[u] * CHUNK, starts[u + 1] * CHUNK - 1, min(a, b));
  }
}

// Writes value_of(slot) for each edge. A block takes SPAN edges, so that several loads are in
// flight.
template <class Value, class ValueOf>
__device__ inline void carry_back(const int32* __restrict__ edge_slots, int64 edges, Value* out,
                                  ValueOf value_of) {
  const int64 first = int64(blockIdx.x) * SPAN + threadIdx.x;
  Value values[SPAN / BLOCK];
#pragma unroll
  for (int i = 0; i < SPAN / BLOCK; ++i) {
    values[i] = value_of(uint32(__ldcs(edge_slots + min(first + i * BLOCK, edges - 1))));
  }
#pragma unroll
  for (int i = 0; i < SPAN / BLOCK; ++i) {
    if (first + i * BLOCK < edges) {
      __stcs(out + first + i * BLOCK, values[i]);
    }
  }
}

extern "C" __global__ void write_truss(const int32* __restrict__ edge_slots, int64 edges,
                                       const uint32* __restrict__ marks, uint8* kept) {
  carry_back(edge_slots, edges, kept,
             [=](uint32 slot) { return marks[slot / 32] >> slot % 32 & 1; });
}

extern "C" __global__ void write_trussness(const int32* __restrict__ edge_slots, int64 edges,
                                           const int32* __restrict__ levels, int32* trussness) {
  carry_back(edge_slots, edges, trussness, [=](uint32 slot) { return levels[slot] + 2; });
}
