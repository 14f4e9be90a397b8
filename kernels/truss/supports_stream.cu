// Credits each triangle u > v > w that stream.cuh finds to its three edges.
//
// The credits of v -> w and u -> v are summed in shared memory first. Those of u -> w go straight
// to global memory: four lanes add two each, so that a chunk costs the L2 cache one operation.
//
// Macros: MARKING (see credit.cuh); MASKED, whether only the edges marked in `mask` count.

#include "triangles/stream.cuh"
#include "truss/credit.cuh"

constexpr int MIN_BLOCKS = 6;
constexpr int32 MASKED_OUT = -0x7fffffff;  // A sum that starts here stays negative.

struct SupportTally : IdleTally {
  static constexpr int TABLE_WORDS = 4096;
  static constexpr int32 MOST_CHUNKS = TABLE_WORDS / (CHUNK * MIN_SPREAD);

  struct Shared {
    uint16 word_slots[TABLE_WORDS];     // Of each word's least id, from the part's first slot.
    int32 listed[MOST_CHUNKS * CHUNK];  // For each v -> w.
    int32 dealt[WARPS][WARP];           // For each u -> v.
  };

  Shared& shared;
  const int32* __restrict__ task_slots;
  const uint32* __restrict__ mask;
  uint32* results;
  uint32 first_slot = 0;
  uint32 allowed = 0;  // The slots of the lane's chunk that may count.

  __device__ void begin(const Tile& part) {
    first_slot = part.first_chunk * CHUNK;
    for (int i = threadIdx.x; i < (part.end_chunk - part.first_chunk) * CHUNK; i += BLOCK) {
      shared.listed[i] = MASKED && !is_marked(mask, first_slot + i) ? MASKED_OUT : 0;
    }
    shared.dealt[warp_id()][lane_id()] = 0;
  }

  template <class IsFirst>
  __device__ void note_word(int word, int64 slot, IsFirst is_first) {
    if (is_first()) {
      shared.word_slots[word] = slot - first_slot;
    }
  }

  __device__ int32 tag(uint32 task) const {
    return task_slots[task];
  }

  __device__ bool wants(Task, int32 slot) const {
    return !MASKED || is_marked(mask, slot);
  }

  __device__ void begin_chunk(int32 chunk) {
    allowed = MASKED ? __ldg(reinterpret_cast<const uint8*>(mask) + chunk) : 0xff;
  }

  __device__ void hit(int i, int word, int rank) {
    if (allowed >> i & 1) {
      const int32 before = atomicAdd(&shared.listed[shared.word_slots[word] + rank], 1);
      allowed ^= (MASKED && before < 0) << i;
    }
  }

  __device__ void take(uint32 hits, int32 chunk, int dealt) {
    hits &= MASKED ? allowed : 0xff;
    if (hits != 0) {
      atomicAdd(&shared.dealt[warp_id()][dealt], __popc(hits));
    }
    if (!MARKING) {
      add_by_pairs(hits, chunk);
    } else if (hits != 0) {
      atomicOr(results + chunk / 4, hits << chunk % 4 * CHUNK);
    }
  }

  // No support reaches 2^32, so nothing carries. Other threads add to the same words 32 bits at a
  // time, which relies on the L2 cache running all atomics on a sector one after another.
  __device__ void add_by_pairs(uint32 hits, uint32 chunk) {
    constexpr int PAIRS = CHUNK / 2;
    const uint32 lucky = __ballot_sync(ALL_LANES, hits != 0);
#pragma unroll
    for (int first = 0; first < WARP; first += WARP / PAIRS) {
      if ((lucky >> first) % (1 << WARP / PAIRS) != 0) {
        const int holder = first + lane_id() / PAIRS;
        const uint32 pair = __shfl_sync(ALL_LANES, hits, holder) >> 2 * (lane_id() % PAIRS);
        const uint32 place = __shfl_sync(ALL_LANES, chunk, holder) * PAIRS + lane_id() % PAIRS;
        if (pair % 4 != 0) {
          const uint64 both = uint64(pair >> 1 & 1) << 32 | (pair & 1);
          atomicAdd(reinterpret_cast<uint64*>(results) + place, both);
        }
      }
    }
  }

  __device__ void end_task(int32 slot, int dealt) {
    int32& found = shared.dealt[warp_id()][dealt];
    if (found != 0) {
      credit(results, slot, found);
      found = 0;
    }
  }

  __device__ void end(const Tile& part) {
    for (int i = threadIdx.x; i < (part.end_chunk - part.first_chunk) * CHUNK; i += BLOCK) {
      credit(results, first_slot + i, shared.listed[i]);
    }
  }
};

extern "C" __global__ void __launch_bounds__(BLOCK, MIN_BLOCKS)
    credit_streamed(STREAM_PARAMETERS, const int32* __restrict__ task_slots,
                    const uint32* __restrict__ mask, uint32* results) {
  __shared__ SupportTally::Shared shared;
  const Tile tile = tiles[blockIdx.x];
  if (tile.first_chunk == tile.end_chunk) {
    return;
  }
  SupportTally tally{{}, shared, task_slots, mask, results};
  stream_tile(Lists{starts, targets, owners, short_targets}, task_starts, tasks, tile, tally);
}
