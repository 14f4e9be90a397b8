// The out-lists of a tile's middle vertices, as sets in one table in shared memory.
//
// A set type gives each vertex a region of the table. `find` looks a chunk's ids up in a region,
// returns a bit for each, and tells a tally (see stream.cuh) where in the table it met them.
#pragma once

#include "triangles/wedges.cuh"

struct Lists {
  const int32* __restrict__ starts;
  const int32* __restrict__ targets;
  const int32* __restrict__ owners;
  const uint16* __restrict__ short_targets;
};

constexpr uint32 NO_REGION = 0xffffffffu;

struct Bitmaps {
  static constexpr uint32 EMPTY = 0;

  Lists lists;
  uint32* table;
  int32 first_vertex;
  int32 words_each;
  uint32 ceilings;  // In both halves, an id that no list holds but every bitmap covers.

  __device__ uint32 region_of(int32 vertex) const {
    return (vertex - first_vertex) * words_each * sizeof(uint32);
  }

  __device__ uint32* word(uint32 region, uint32 id) const {
    return reinterpret_cast<uint32*>(reinterpret_cast<char*>(table) + region) + id / 32;
  }

  template <class Tally>
  __device__ void insert(uint32 region, int32 owner, uint32 id, int64 slot, Tally& tally) const {
    atomicOr(word(region, id), 1u << id % 32);
    tally.note_word(word(region, id) - table, slot, [&] {
      return slot == int64(__ldg(lists.starts + owner)) * CHUNK ||
             uint32(__ldg(lists.targets + slot - 1)) / 32 != id / 32;
    });
  }

  template <class Tally>
  __device__ uint32 find(uint32 region, int32 chunk, Tally& tally) const {
    const uint4 loaded = __ldg(reinterpret_cast<const uint4*>(lists.short_targets) + chunk);
    const uint32 pairs[] = {loaded.x, loaded.y, loaded.z, loaded.w};
    uint32 hits = 0;  // Each look-up shifts its bit in from the top.
    const auto look_up = [&](int i, uint32 id, uint32 shift) {
      const uint32 bits = *word(region, id);
      const uint32 shifted = __funnelshift_r(bits, 0, shift);
      hits = __funnelshift_r(hits, shifted, 1);
      if (shifted & 1) {
        tally.hit(i, word(region, id) - table, __popc(__funnelshift_r(0, bits, shift)));
      }
    };
#pragma unroll
    for (int i = 0; i < CHUNK / 2; ++i) {
      const uint32 pair = __vminu2(pairs[i], ceilings);
      look_up(2 * i, pair & 0xffff, pair);
      look_up(2 * i + 1, pair >> 16, pair >> 16);
    }
    return hits >> (32 - CHUNK);
  }
};

// Linear probing. A word that turned an id away is marked, so most misses end at the first probe.
struct HashSets {
  static constexpr uint32 EMPTY = 0x7fffffffu;
  static constexpr uint32 PASSED = 0x80000000u;

  Lists lists;
  uint32* table;
  int32 first_chunk;  // The window of chunks that the table holds.
  int32 end_chunk;
  int32 words_each;  // for a chunk

  // The region's first word, and above it the number of its words.
  __device__ uint32 region_of(int32 vertex) const {
    const int32 first = max(__ldg(lists.starts + vertex), first_chunk);
    const int32 end = min(__ldg(lists.starts + vertex + 1), end_chunk);
    if (first >= end) {
      return NO_REGION;
    }
    return ((first - first_chunk) | (end - first) << 16) * words_each;
  }

  __device__ static uint32 home(uint32 region, uint32 id) {
    return (region & 0xffff) + __umulhi(id * 0x9e3779b1u, region >> 16);
  }

  __device__ static uint32 next(uint32 region, uint32 place) {
    const uint32 first = region & 0xffff;
    return place + 1 == first + (region >> 16) ? first : place + 1;
  }

  template <class Tally>
  __device__ void insert(uint32 region, int32, uint32 id, int64 slot, Tally& tally) const {
    uint32 place = home(region, id);
    while (atomicCAS(&table[place], EMPTY, id) != EMPTY) {
      atomicOr(&table[place], PASSED);
      place = next(region, place);
    }
    tally.note_word(place, slot, [] { return true; });
  }

  template <class Tally>
  __device__ uint32 find(uint32 region, int32 chunk, Tally& tally) const {
    const uint4* halves = reinterpret_cast<const uint4*>(lists.targets) + 2 * int64(chunk);
    const uint4 low = __ldg(halves);
    const uint4 high = __ldg(halves + 1);
    const uint32 ids[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    uint32 hits = 0;
#pragma unroll
    for (int i = 0; i < CHUNK; ++i) {
      uint32 place = home(region, ids[i]);
      uint32 difference = table[place] ^ ids[i];
      while (difference > PASSED) {
        place = next(region, place);
        difference = table[place] ^ ids[i];
      }
      if ((difference & ~PASSED) == 0) {
        hits += 1u << i;
        tally.hit(i, place, 0);
      }
    }
    return hits;
  }
};

// Clears `words` of the table and inserts the ids of the chunks, half a chunk to a thread.
template <class Sets, class Tally>
__device__ void build(const Sets& sets, int words, int32 first_chunk, int32 end_chunk,
                      Tally& tally) {
  for (int word = 4 * threadIdx.x; word < words; word += 4 * BLOCK) {
    *reinterpret_cast<uint4*>(sets.table + word) =
        make_uint4(Sets::EMPTY, Sets::EMPTY, Sets::EMPTY, Sets::EMPTY);
  }
  __syncthreads();
  const int4* halves = reinterpret_cast<const int4*>(sets.lists.targets) + 2 * int64(first_chunk);
  for (int half = threadIdx.x; half < 2 * (end_chunk - first_chunk); half += BLOCK) {
    const int4 loaded = __ldg(halves + half);
    const int32 ids[] = {loaded.x, loaded.y, loaded.z, loaded.w};
    const int32 owner = __ldg(sets.lists.owners + first_chunk + half / 2);
    const uint32 region = sets.region_of(owner);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (ids[i] != owner) {
        sets.insert(region, owner, ids[i], int64(first_chunk) * CHUNK + 4 * half + i, tally);
      }
    }
  }
  __syncthreads();
}
