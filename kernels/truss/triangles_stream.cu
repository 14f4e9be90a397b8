// Counts triangles by streaming list prefixes past sets in shared memory (see wedges.cuh).
//
// A block takes a tile and puts the out-lists of its middle vertices in one shared table: as
// bitmaps if they are a few hubs, which lets it stream 16-bit ids, and else as hash sets. A warp
// takes 32 tasks at a time and deals their chunks evenly to its lanes, so lanes stay busy whatever
// the lengths. A chunk's ids past the prefix need no mask: they are at least v, so not in v's list.
//
// Lists too long for the table are taken in windows, so there is no limit on degrees.

#include "common/warp.cuh"
#include "truss/wedges.cuh"

constexpr int TABLE_WORDS = 6144;
constexpr int MIN_BLOCKS = 6;
constexpr int MAX_BITMAP_ROUNDS = 2;  // A tile that needs more tablefuls of bitmaps is hashed.
constexpr int MIN_SPREAD = 2;         // Table words for each slot of a hashed list.
constexpr int MAX_SPREAD = 8;

struct Lists {
  const int32* __restrict__ starts;
  const int32* __restrict__ targets;
  const int32* __restrict__ owners;
  const uint16* __restrict__ short_targets;
};

// A set type gives each vertex a region of the table, and counts a chunk's ids in a region.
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

  __device__ uint32& word(uint32 region, uint32 id) const {
    return reinterpret_cast<uint32*>(reinterpret_cast<char*>(table) + region)[id / 32];
  }

  __device__ void insert(uint32 region, uint32 id) const {
    atomicOr(&word(region, id), 1u << id % 32);
  }

  __device__ uint32 count(uint32 region, int32 chunk) const {
    const uint4 loaded = __ldg(reinterpret_cast<const uint4*>(lists.short_targets) + chunk);
    const uint32 pairs[] = {loaded.x, loaded.y, loaded.z, loaded.w};
    uint32 hits = 0;  // Each look-up shifts its bit in from the top.
#pragma unroll
    for (int i = 0; i < CHUNK / 2; ++i) {
      const uint32 pair = __vminu2(pairs[i], ceilings);
      const uint32 high = pair >> 16;
      hits = __funnelshift_r(hits, __funnelshift_r(word(region, pair & 0xffff), 0, pair), 1);
      hits = __funnelshift_r(hits, __funnelshift_r(word(region, high), 0, high), 1);
    }
    return __popc(hits);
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

  __device__ void insert(uint32 region, uint32 id) const {
    uint32 place = home(region, id);
    while (atomicCAS(&table[place], EMPTY, id) != EMPTY) {
      atomicOr(&table[place], PASSED);
      place = next(region, place);
    }
  }

  __device__ uint32 count(uint32 region, int32 chunk) const {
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
      hits += (difference & ~PASSED) == 0;
    }
    return hits;
  }
};

// Clears `words` of the table and inserts the ids of the chunks, half a chunk to a thread.
template <class Sets>
__device__ void build(const Sets& sets, int words, int32 first_chunk, int32 end_chunk) {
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
        sets.insert(region, ids[i]);
      }
    }
  }
  __syncthreads();
}

// A task as its warp sees it: the warp's i-th chunk, if it is this task's, is chunk_base + i.
struct alignas(8) Dealt {
  int32 chunk_base;
  uint32 region;
};

// Runs the 32 tasks that the lanes hold, and returns this lane's hits.
template <class Sets>
__device__ uint32 run_batch(const Sets& sets, Task task, int32 first_vertex, Dealt* dealt) {
  uint32 region = NO_REGION;
  if (task.chunks != 0) {
    region = sets.region_of(first_vertex + uint16(task.middle - first_vertex));
  }
  const int length = region == NO_REGION ? 0 : task.chunks;
  const int offset = warp_inclusive_sum(length) - length;
  const int chunks = __shfl_sync(ALL_LANES, offset + length, WARP - 1);
  const uint32 busy = __ballot_sync(ALL_LANES, length != 0);
  if (length != 0) {
    dealt[__popc(busy & lanes_below())] = Dealt{task.first_chunk - offset, region};
  }
  __syncwarp();

  const uint32 head = length != 0 ? offset : 0xffffffffu;
  const uint32 lanes_up_to_mine = 2 * lanes_below() + 1;
  const Dealt* current = dealt;
  uint32 hits = 0;
  for (int base = 0; base < chunks; base += WARP) {
    // Bit i of `heads` says that a task begins at lane i's chunk.
    const uint32 heads = warp_or(head - base < WARP ? 1u << (head - base) : 0);
    const Dealt mine = current[__popc(heads & lanes_up_to_mine) - 1];
    current += __popc(heads);
    if (base + lane_id() < chunks) {
      hits += sets.count(mine.region, mine.chunk_base + base + lane_id());
    }
  }
  __syncwarp();
  return hits;
}

// Fills the table from the tile's chunks and runs its tasks. Returns this thread's hits.
template <class Sets>
__device__ uint32 run_tile(const Sets& sets, int words, const Tile& tile, const Task* tasks,
                           Dealt* dealt) {
  const auto fetch = [&](uint32 batch) {
    return batch + lane_id() < tile.end_task ? tasks[batch + lane_id()] : Task{};
  };
  uint32 batch = tile.first_task + warp_id() * WARP;
  Task task = fetch(batch);
  build(sets, words, tile.first_chunk, tile.end_chunk);
  uint32 hits = 0;
  for (; batch < tile.end_task; batch += BLOCK) {
    const Task upcoming = fetch(batch + BLOCK);
    hits += run_batch(sets, task, tile.first_vertex, dealt);
    task = upcoming;
  }
  __syncthreads();
  return hits;
}

extern "C" __global__ void __launch_bounds__(BLOCK, MIN_BLOCKS)
    count_by_streaming(const int32* __restrict__ starts, const int32* __restrict__ targets,
                       const int32* __restrict__ owners, const uint16* __restrict__ short_targets,
                       const int32* __restrict__ task_starts, const Task* __restrict__ tasks,
                       const Tile* __restrict__ tiles, uint64* total) {
  alignas(16) __shared__ uint32 table[TABLE_WORDS];
  __shared__ Dealt dealt[WARPS][WARP];
  const Lists lists{starts, targets, owners, short_targets};
  const Tile tile = tiles[blockIdx.x];
  if (tile.first_chunk == tile.end_chunk) {
    return;
  }

  const int32 bitmap_words = tile.last_vertex / 32 + 1;
  const int32 bitmaps_fit = TABLE_WORDS / bitmap_words;
  uint32 hits = 0;
  if (tile.last_vertex <= LARGEST_SHORT_ID &&
      tile.last_vertex - tile.first_vertex < MAX_BITMAP_ROUNDS * bitmaps_fit) {
    for (int32 first = tile.first_vertex; first <= tile.last_vertex; first += bitmaps_fit) {
      const int32 end = min(first + bitmaps_fit, tile.last_vertex + 1);
      Tile part = tile;
      if (first != tile.first_vertex) {
        part.first_task = task_starts[first];
        part.first_chunk = starts[first];
      }
      if (end <= tile.last_vertex) {
        part.end_task = task_starts[end];
        part.end_chunk = starts[end];
      }
      const Bitmaps sets{lists, table, first, bitmap_words, tile.last_vertex * 0x10001u};
      hits += run_tile(sets, (end - first) * bitmap_words, part, tasks, dealt[warp_id()]);
    }
  } else {
    constexpr int WINDOW = TABLE_WORDS / (CHUNK * MIN_SPREAD);
    for (Tile part = tile; part.first_chunk < tile.end_chunk; part.first_chunk = part.end_chunk) {
      const int32 chunks = min(tile.end_chunk - part.first_chunk, WINDOW);
      part.end_chunk = part.first_chunk + chunks;
      const int32 words_each = min(TABLE_WORDS / chunks, CHUNK * MAX_SPREAD);
      const HashSets sets{lists, table, part.first_chunk, part.end_chunk, words_each};
      hits += run_tile(sets, chunks * words_each, part, tasks, dealt[warp_id()]);
    }
  }
  add_block_sum(total, hits);
}
