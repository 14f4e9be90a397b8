// Finds triangles by streaming list prefixes past sets in shared memory (see wedges.cuh).
//
// A block takes a tile and puts the out-lists of its middle vertices in one shared table: as
// bitmaps if they are a few hubs, which lets it stream 16-bit ids, and else as hash sets. A warp
// takes 32 tasks at a time and deals their chunks evenly to its lanes, so lanes stay busy whatever
// the lengths. A chunk's ids past the prefix need no mask: they are at least v, so not in v's list.
//
// Lists too long for the table are taken in windows, so there is no limit on degrees.
#pragma once

#include "common/warp.cuh"
#include "triangles/sets.cuh"

constexpr int MAX_BITMAP_ROUNDS = 2;  // A tile that needs more tablefuls of bitmaps is hashed.
constexpr int MIN_SPREAD = 2;         // Table words for each slot of a hashed list.
constexpr int MAX_SPREAD = 8;

// What wedges.py passes first.
#define STREAM_PARAMETERS                                                         \
  const int32* __restrict__ starts, const int32* __restrict__ targets,            \
      const int32* __restrict__ owners, const uint16* __restrict__ short_targets, \
      const int32* __restrict__ task_starts, const Task* __restrict__ tasks,      \
      const Tile* __restrict__ tiles

// A tally keeps what is found. It overrides what it needs of this one, which keeps nothing.
// `dealt` numbers the tasks that a warp has at one time.
struct IdleTally {
  static constexpr int TABLE_WORDS = 6144;
  static constexpr int32 MOST_CHUNKS = 0x7fffffff;  // A tile with more gets no bitmaps.

  // Around the use of one tableful. The whole block calls them.
  __device__ void begin(const Tile& part) {}
  __device__ void end(const Tile& part) {}

  // For each inserted id. is_first() says whether its word of the table has no smaller one.
  template <class IsFirst>
  __device__ void note_word(int word, int64 slot, IsFirst is_first) {}

  // What it will need of a task. That is loaded ahead, with the task.
  __device__ int32 tag(uint32 number) const {
    return 0;
  }

  __device__ bool wants(Task task, int32 tag) const {
    return true;
  }

  // Around a task that has chunks, on the lane that holds it.
  __device__ void begin_task(Task task, int32 v, int dealt) {}
  __device__ void end_task(int32 tag, int dealt) {}

  // For a lane's chunk: before its look-ups; for each triangle, with the places of w in the chunk
  // and in the table; and afterwards, by the whole warp.
  __device__ void begin_chunk(int32 chunk) {}
  __device__ void hit(int i, int word, int rank) {}
  __device__ void take(uint32 hits, int32 chunk, int dealt) {}
};

// A task as its warp sees it: the warp's i-th chunk, if it is this task's, is chunk_base + i.
struct alignas(8) Dealt {
  int32 chunk_base;
  uint32 region;
};

// Runs the 32 tasks that the lanes hold.
template <class Sets, class Tally>
__device__ void run_batch(const Sets& sets, Task task, int32 tag, int32 first_vertex, Dealt* dealt,
                          Tally& tally) {
  uint32 region = NO_REGION;
  const int32 middle = first_vertex + uint16(task.middle - first_vertex);
  if (task.chunks != 0 && tally.wants(task, tag)) {
    region = sets.region_of(middle);
  }
  const int length = region == NO_REGION ? 0 : task.chunks;
  const int offset = warp_inclusive_sum(length) - length;
  const int chunks = __shfl_sync(ALL_LANES, offset + length, WARP - 1);
  const uint32 busy = __ballot_sync(ALL_LANES, length != 0);
  if (length != 0) {
    dealt[__popc(busy & lanes_below())] = Dealt{task.first_chunk - offset, region};
    tally.begin_task(task, middle, __popc(busy & lanes_below()));
  }
  __syncwarp();

  const uint32 head = length != 0 ? offset : 0xffffffffu;
  const uint32 lanes_up_to_mine = 2 * lanes_below() + 1;
  const Dealt* current = dealt;
  for (int base = 0; base < chunks; base += WARP) {
    // Bit i of `heads` says that a task begins at lane i's chunk.
    const uint32 heads = warp_or(head - base < WARP ? 1u << (head - base) : 0);
    const Dealt* own = current + __popc(heads & lanes_up_to_mine) - 1;
    const Dealt mine = *own;
    current += __popc(heads);
    const int32 chunk = uint32(mine.chunk_base) + base + lane_id();
    uint32 hits = 0;
    if (base + lane_id() < chunks) {
      tally.begin_chunk(chunk);
      hits = sets.find(mine.region, chunk, tally);
    }
    tally.take(hits, chunk, own - dealt);
  }
  __syncwarp();
  if (length != 0) {
    tally.end_task(tag, __popc(busy & lanes_below()));
  }
}

// Fills the table from the part's chunks, and runs its tasks.
template <class Sets, class Tally>
__device__ void run_part(const Sets& sets, int words, const Tile& part, const Task* tasks,
                         Dealt* dealt, Tally& tally) {
  struct Tagged {
    Task task;
    int32 tag;
  };
  const auto fetch = [&](uint32 batch) {
    const uint32 number = batch + lane_id();
    return number < part.end_task ? Tagged{tasks[number], tally.tag(number)} : Tagged{};
  };
  uint32 batch = part.first_task + warp_id() * WARP;
  Tagged own = fetch(batch);
  tally.begin(part);
  build(sets, words, part.first_chunk, part.end_chunk, tally);
  for (; batch < part.end_task; batch += BLOCK) {
    const Tagged upcoming = fetch(batch + BLOCK);
    run_batch(sets, own.task, own.tag, part.first_vertex, dealt, tally);
    own = upcoming;
  }
  __syncthreads();
  tally.end(part);
}

template <class Tally>
__device__ void stream_tile(const Lists& lists, const int32* __restrict__ task_starts,
                            const Task* __restrict__ tasks, const Tile& tile, Tally& tally) {
  constexpr int TABLE_WORDS = Tally::TABLE_WORDS;
  alignas(16) __shared__ uint32 table[TABLE_WORDS];
  __shared__ Dealt dealt[WARPS][WARP];
  const int32 bitmap_words = tile.last_vertex / 32 + 1;
  const int32 bitmaps_fit = TABLE_WORDS / bitmap_words;
  if (tile.last_vertex <= LARGEST_SHORT_ID &&
      tile.end_chunk - tile.first_chunk <= Tally::MOST_CHUNKS &&
      tile.last_vertex - tile.first_vertex < MAX_BITMAP_ROUNDS * bitmaps_fit) {
    for (int32 first = tile.first_vertex; first <= tile.last_vertex; first += bitmaps_fit) {
      const int32 end = min(first + bitmaps_fit, tile.last_vertex + 1);
      Tile part = tile;
      if (first != tile.first_vertex) {
        part.first_task = task_starts[first];
        part.first_chunk = lists.starts[first];
      }
      if (end <= tile.last_vertex) {
        part.end_task = task_starts[end];
        part.end_chunk = lists.starts[end];
      }
      const Bitmaps sets{lists, table, first, bitmap_words, tile.last_vertex * 0x10001u};
      run_part(sets, (end - first) * bitmap_words, part, tasks, dealt[warp_id()], tally);
    }
  } else {
    constexpr int WINDOW = TABLE_WORDS / (CHUNK * MIN_SPREAD);
    for (Tile part = tile; part.first_chunk < tile.end_chunk; part.first_chunk = part.end_chunk) {
      const int32 chunks = min(tile.end_chunk - part.first_chunk, WINDOW);
      part.end_chunk = part.first_chunk + chunks;
      const int32 words_each = min(TABLE_WORDS / chunks, CHUNK * MAX_SPREAD);
      const HashSets sets{lists, table, part.first_chunk, part.end_chunk, words_each};
      run_part(sets, chunks * words_each, part, tasks, dealt[warp_id()], tally);
    }
  }
}
