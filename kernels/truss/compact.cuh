// Copies the lists without the edges that have left, in three steps with barriers between them.
//
// Each warp takes one stretch of the entries, whatever the lists' lengths. It first notes which
// stay, a word for 32 entries, and then moves them. The words then give the lists' new offsets.
#pragma once

#include "common/grid.cuh"
#include "truss/alive.cuh"

constexpr int WORDS_IN_FLIGHT = 4;

using Kept = Total<uint32>;

struct alignas(8) KeptWord {
  uint32 bits;
  uint32 before;
};

// No vertex from `vertices` on has an edge that stays, and the copy gives those no lists.
__device__ inline void compact(Grid& grid, const Adjacency& from, int32 vertices,
                               const uint8* stamps, int round, KeptWord* words, uint32* offsets,
                               int32* neighbours, int32* slots) {
  const uint32 entries = from.offsets[vertices];
  const uint32 word_count = entries / WARP + 1;
  const uint32 share = (word_count - 1) / (gridDim.x * WARPS) + 1;
  const uint32 first = global_thread() / WARP * share;
  const uint32 end = min(first + share, word_count);

  uint32 kept = 0;
  for (uint32 word = first; word < end; word += WORDS_IN_FLIGHT) {
    bool stays[WORDS_IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < WORDS_IN_FLIGHT; ++k) {
      const uint32 entry = (word + k) * WARP + lane_id();
      const bool real = word + k < end && entry < entries;
      stays[k] = real & rounds_left(stamps[from.slots[real ? entry : 0]], round) >= 0;
    }
#pragma unroll
    for (int k = 0; k < WORDS_IN_FLIGHT; ++k) {
      const uint32 bits = __ballot_sync(ALL_LANES, stays[k]);
      if (word + k < end && lane_id() == 0) {
        words[word + k].bits = bits;
      }
      kept += __popc(bits);
    }
  }
  const Kept* by_block = grid.exchange(Kept{lane_id() == 0 ? kept : 0});

  uint32 place = merge_all(by_block, blockIdx.x).value + sum_of_earlier_warps(kept);
  for (uint32 word = first; word < end; word += WORDS_IN_FLIGHT) {
    uint32 bits[WORDS_IN_FLIGHT];
    int2 moved[WORDS_IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < WORDS_IN_FLIGHT; ++k) {
      const uint32 entry = min((word + k) * WARP + lane_id(), entries - 1);
      bits[k] = word + k < end ? words[word + k].bits : 0;
      moved[k] = make_int2(from.neighbours[entry], from.slots[entry]);
    }
#pragma unroll
    for (int k = 0; k < WORDS_IN_FLIGHT; ++k) {
      if (word + k < end && lane_id() == 0) {
        words[word + k].before = place;
      }
      if (bits[k] >> lane_id() & 1) {
        neighbours[place + __popc(bits[k] & lanes_below())] = moved[k].x;
        slots[place + __popc(bits[k] & lanes_below())] = moved[k].y;
      }
      place += __popc(bits[k]);
    }
  }
  grid.sync();

  for (int64 vertex = global_thread(); vertex <= vertices; vertex += gridDim.x * BLOCK) {
    const uint32 entry = from.offsets[vertex];
    const KeptWord word = words[entry / WARP];
    offsets[vertex] = word.before + __popc(word.bits & ((1u << entry % WARP) - 1));
  }
  grid.sync();
}
