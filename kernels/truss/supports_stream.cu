// Adds each triangle u > v > w that stream.cuh finds to the supports of its three edges.
//
// Supports lie in the slots of the oriented lists. Those of v -> w and u -> v are summed in shared
// memory first. Those of u -> w go straight to global memory, a chunk at a time: four lanes add two
// each, so that a chunk costs the L2 cache one operation.

#include "truss/stream.cuh"

constexpr int MIN_BLOCKS = 5;

struct SupportTally {
  static constexpr int TABLE_WORDS = 5120;
  static constexpr int32 MOST_CHUNKS = TABLE_WORDS / (CHUNK * MIN_SPREAD);

  struct Shared {
    uint16 word_slots[TABLE_WORDS];     // Of each word's least id, from the part's first slot.
    int32 listed[MOST_CHUNKS * CHUNK];  // For each v -> w.
    int32 dealt[WARPS][WARP];           // For each u -> v.
  };

  Shared& shared;
  const int32* __restrict__ task_slots;
  int32* supports;
  int64 first_slot = 0;

  __device__ void begin(const Tile& part) {
    first_slot = int64(part.first_chunk) * CHUNK;
    for (int i = threadIdx.x; i < (part.end_chunk - part.first_chunk) * CHUNK; i += BLOCK) {
      shared.listed[i] = 0;
    }
    shared.dealt[warp_id()][lane_id()] = 0;
  }

  template <class IsFirst>
  __device__ void note_word(int word, int64 slot, IsFirst is_first) {
    if (is_first()) {
      shared.word_slots[word] = slot - first_slot;
    }
  }

  __device__ void hit(int word, int rank) {
    atomicAdd(&shared.listed[shared.word_slots[word] + rank], 1);
  }

  __device__ void take(uint32 hits, int32 chunk, int dealt) {
    const uint32 lucky = __ballot_sync(ALL_LANES, hits != 0);
    if (hits != 0) {
      atomicAdd(&shared.dealt[warp_id()][dealt], __popc(hits));
    }
    constexpr int PAIRS = CHUNK / 2;
#pragma unroll
    for (int first = 0; first < WARP; first += WARP / PAIRS) {
      if ((lucky >> first) % (1 << WARP / PAIRS) != 0) {
        const int holder = first + lane_id() / PAIRS;
        const uint32 pair = __shfl_sync(ALL_LANES, hits, holder) >> 2 * (lane_id() % PAIRS);
        const uint32 place =
            __shfl_sync(ALL_LANES, chunk, holder) * uint32(PAIRS) + lane_id() % PAIRS;
        if (pair % 4 != 0) {
          atomicAdd(reinterpret_cast<uint64*>(supports) + place,
                    uint64(pair >> 1 & 1) << 32 | pair & 1);
        }
      }
    }
  }

  __device__ void end_task(uint32 task, int dealt) {
    int32& found = shared.dealt[warp_id()][dealt];
    if (found != 0) {
      atomicAdd(supports + task_slots[task], found);
      found = 0;
    }
  }

  __device__ void end(const Tile& part) {
    for (int i = threadIdx.x; i < (part.end_chunk - part.first_chunk) * CHUNK; i += BLOCK) {
      if (shared.listed[i] != 0) {
        atomicAdd(supports + first_slot + i, shared.listed[i]);
      }
    }
  }
};

extern "C" __global__ void __launch_bounds__(BLOCK, MIN_BLOCKS)
    add_supports(STREAM_PARAMETERS, const int32* __restrict__ task_slots, int32* supports) {
  __shared__ SupportTally::Shared shared;
  const Tile tile = tiles[blockIdx.x];
  if (tile.first_chunk == tile.end_chunk) {
    return;
  }
  SupportTally tally{shared, task_slots, supports};
  stream_tile(Lists{starts, targets, owners, short_targets}, task_starts, tasks, tile, tally);
}
