// A warp's stack of open problems in one matrix, and how it hands them to other warps.
//
// A frame asks for the cliques of `needed` vertices among a set of candidates and a number of
// pivots, which are adjacent to all candidates and to each other. Each frame needs one vertex
// fewer than the one below. The stack is in global memory, so that no width is too large.
//
// Once no task is left for an idle warp, the busy ones spill their frames as records. The next
// launch takes those as its tasks.
#pragma once

#include "clique/matrix.cuh"
#include "clique/sums.cuh"

// A task runs for at least so many, of a few hundred instructions each.
constexpr int SPILL_STEPS = 64;

// A record is this, and then the words of its set.
struct alignas(8) RecordHead {
  int32 root;
  int32 pivots;
  int32 needed;
};

constexpr int HEAD_WORDS = 2;
static_assert(sizeof(RecordHead) == HEAD_WORDS * sizeof(uint64));

struct Spills {
  Control* control;
  uint64* records;
  int64 capacity;
  int32 record_words;
  uint64 task_count;
  int32 steps = 0;

  // Counts steps, and says whether to spill now.
  __device__ bool due_after(int count) {
    steps += count;
    if (steps < SPILL_STEPS) {
      return false;
    }
    steps = 0;
    const volatile Control* latest = control;
    const bool due = latest->taken >= task_count && latest->spilled < uint64(capacity);
    return __shfl_sync(ALL_LANES, int(due), 0);
  }

  // By one lane. Returns the place for the record's set, or null if there is no room.
  __device__ uint64* add(RecordHead head) {
    const uint64 number = atomicAdd(&control->spilled, 1ull);
    if (number >= uint64(capacity)) {
      return nullptr;
    }
    uint64* record = records + number * record_words;
    *reinterpret_cast<RecordHead*>(record) = head;
    return record + HEAD_WORDS;
  }
};

struct Stack {
  uint64* frames;  // Each is the words of its set, and then its number of pivots.
  int32* members;  // Those of the set last listed, ascending.
  int32 root;
  Matrix matrix;
  int32 top;
  int32 needed;  // by the top frame

  __device__ uint64* set() const {
    return frames + top * (matrix.width() + 1);
  }

  __device__ int32 pivots() const {
    return set()[matrix.width()];
  }

  __device__ void pop() {
    --top;
    ++needed;
  }

  // Takes `vertex` out of the top frame, and pushes the frame of the cliques that hold it.
  __device__ void branch(int32 vertex) {
    uint64* own = set();
    const int width = matrix.width();
    __syncwarp();
    for (int word = lane_id(); word <= width; word += WARP) {
      const uint64 bits = own[word];
      own[width + 1 + word] = word < width ? bits & matrix.at(vertex, word) : bits;
      if (word == vertex / 64) {
        own[word] = bits ^ 1ull << vertex % 64;
      }
    }
    __syncwarp();
    ++top;
    --needed;
  }

  // Returns their number.
  __device__ int32 list_members() {
    int32 count = 0;
    __syncwarp();
    for (int word = 0; word < matrix.width(); ++word) {
      const uint64 bits = set()[word];
      if (bits == 0) {
        continue;
      }
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const uint32 part = bits >> 32 * half;
        if (part >> lane_id() & 1) {
          members[count + __popc(part & lanes_below())] = 64 * word + 32 * half + lane_id();
        }
        count += __popc(part);
      }
    }
    __syncwarp();
    return count;
  }

  // From the top, as far as there is room.
  __device__ void spill(Spills& spills) {
    for (; top >= 0; pop()) {
      uint64* copy = lane_id() == 0 ? spills.add(RecordHead{root, pivots(), needed}) : nullptr;
      copy = reinterpret_cast<uint64*>(__shfl_sync(ALL_LANES, reinterpret_cast<uint64>(copy), 0));
      if (!copy) {
        return;
      }
      for (int word = lane_id(); word < matrix.width(); word += WARP) {
        copy[word] = set()[word];
      }
    }
  }
};
