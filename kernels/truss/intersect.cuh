// Finds the triangles of a queue's edges, by looking one end's neighbours up among the other's.
//
// Blocks take turns at the edges. A block lays the lists of up to BLOCK edges end to end and deals
// them evenly to its threads, so one edge may occupy the whole block, or a single thread. A thread
// takes WAYS entries of one list at a time, and keeps their look-ups in flight together. A look-up
// is one load if both vertices are in the hubs' bit matrix, and else a binary search.
#pragma once

#include "common/block.cuh"
#include "common/search.cuh"
#include "truss/alive.cuh"
#include "truss/hub_words.cuh"

constexpr int32 NO_EDGE = -1;
constexpr int RUN_EDGES = 256;       // From so many edges a block, they are dealt 32 at a time.
constexpr int MOST_UNITS = 1 << 20;  // For one edge, so that a block's sum cannot overflow.

struct Hubs {
  const HubWord* __restrict__ words;
  const int32* __restrict__ slots;  // Those of the whole graph's lists.
  uint32 count;
};

// An edge, a stretch of one end's list, and the list of its other end.
struct alignas(8) Meeting {
  int32 slot;
  uint32 first;
  int32 length;
  int32 other;
  uint32 other_first;
  int32 other_length;
};

// For the entries position, position + stride, ... of the stretch: the two edges that close a
// triangle there, or NO_EDGE in both.
template <int WAYS>
__device__ inline void look_up(const Adjacency& lists, const Hubs& hubs, const Meeting& meeting,
                               int32 position, int32 stride, int32 (&sides)[WAYS][2]) {
  int32 wanted[WAYS];
#pragma unroll
  for (int k = 0; k < WAYS; ++k) {
    const int32 at = position + k * stride;
    wanted[k] = at < meeting.length ? lists.neighbours[meeting.first + at] : -1;
  }

  const uint32 columns = uint32(meeting.other) < hubs.count ? hubs.count : 0;
  HubWord words[WAYS];
  bool search = false;
#pragma unroll
  for (int k = 0; k < WAYS; ++k) {
    const uint32 word = meeting.other * (columns / 32) + uint32(wanted[k]) / 32;
    words[k] = uint32(wanted[k]) < columns ? hubs.words[word] : HubWord{};
    search |= wanted[k] >= int32(columns);
  }

  const int32* entries[WAYS] = {};
  if (search) {
    uint32 low[WAYS];
    int32 found[WAYS];
#pragma unroll
    for (int k = 0; k < WAYS; ++k) {
      low[k] = meeting.other_first - 1;
      found[k] = -2;
    }
    for (int32 left = meeting.other_length + 1; left > 1; left -= left / 2) {
#pragma unroll
      for (int k = 0; k < WAYS; ++k) {
        if (wanted[k] >= int32(columns)) {
          const int32 id = lists.neighbours[low[k] + left / 2];
          if (id <= wanted[k]) {
            low[k] += left / 2;
            found[k] = id;
          }
        }
      }
    }
#pragma unroll
    for (int k = 0; k < WAYS; ++k) {
      entries[k] = found[k] == wanted[k] ? lists.slots + low[k] : nullptr;
    }
  }

#pragma unroll
  for (int k = 0; k < WAYS; ++k) {
    if (words[k].has(wanted[k])) {
      entries[k] = hubs.slots + words[k].entry_of(wanted[k]);
    }
    sides[k][0] = entries[k] ? lists.slots[meeting.first + position + k * stride] : NO_EDGE;
    sides[k][1] = entries[k] ? *entries[k] : NO_EDGE;
  }
}

struct Batch {
  Meeting meetings[BLOCK];
  int32 unit_starts[BLOCK + 1];

  __device__ static Batch& shared() {
    __shared__ Batch memory;
    return memory;
  }
};

// Calls meet(slot) for a Meeting, and visit(slot, sides) with its triangles, WAYS at a time.
// The whole block calls end_batch(), which must hold a barrier.
template <int WAYS, class Meet, class Visit, class EndBatch>
__device__ inline void intersect(const Adjacency& lists, const Hubs& hubs, const int32* edges,
                                 uint32 count, Meet meet, Visit visit, EndBatch end_batch) {
  // Adjacent edges often share a list, so a long queue is dealt in runs.
  const int run_bits = count >= RUN_EDGES * gridDim.x ? 5 : 0;
  const uint32 runs = (count + (1 << run_bits) - 1) >> run_bits;
  const uint32 own = (runs + gridDim.x - 1 - blockIdx.x) / gridDim.x << run_bits;
  Batch& batch = Batch::shared();
  for (uint32 base = 0; base < own; base += BLOCK) {
    const uint32 turn = base + threadIdx.x;
    const uint32 place =
        (((turn >> run_bits) * gridDim.x + blockIdx.x) << run_bits) + turn % (1 << run_bits);
    int32 units = 0;
    if (turn < own && place < count) {
      const Meeting meeting = batch.meetings[threadIdx.x] = meet(edges[place]);
      units = min((meeting.length + WAYS - 1) / WAYS, MOST_UNITS);
    }
    batch.unit_starts[threadIdx.x + 1] = block_inclusive_sum(units);
    if (threadIdx.x == 0) {
      batch.unit_starts[0] = 0;
    }
    __syncthreads();

    const int last = min(own - base, uint32(BLOCK)) - 1;
    for (int32 unit = threadIdx.x; unit < batch.unit_starts[BLOCK]; unit += BLOCK) {
      const int i = segment_of(batch.unit_starts, 0, last, unit);
      const Meeting meeting = batch.meetings[i];
      const int32 stride = batch.unit_starts[i + 1] - batch.unit_starts[i];
      for (int32 position = unit - batch.unit_starts[i]; position < meeting.length;
           position += WAYS * stride) {
        int32 sides[WAYS][2];
        look_up(lists, hubs, meeting, position, stride, sides);
        visit(meeting.slot, sides);
      }
    }
    end_batch();
  }
}
