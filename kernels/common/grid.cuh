// Barriers and reductions over all blocks of a launch. Every thread must make each call.
// Shared memory must hold nothing across one: the tests' blocks take turns in the same memory.
#pragma once

#include "common/block.cuh"
#include "common/grid_barrier.cuh"

constexpr int GRID_NOTE_WORDS = 4;

// Calls alternate between two halves of the scratch memory, so that none needs clearing: a block
// can reach the call after next only once all have left this one.
struct Grid {
  uint64* scratch;      // Two counters, at first 0, and then 2 * GRID_NOTE_WORDS words a block.
  uint64 last[2] = {};  // The counter of the next call, and the other, as they were left.
  int half = 0;

  // A barrier. Returns the sum of the `count` of each block's first thread.
  __device__ uint32 sync(uint32 count = 0) {
    __shared__ uint32 sum;
    __syncthreads();
    if (threadIdx.x == 0) {
      const uint64 now = arrive_and_wait(scratch + half, uint64(count) << 16 | 1, last[0]);
      sum = (now - last[0]) >> 16;
      last[0] = last[1];
      last[1] = now;
    }
    half ^= 1;
    __syncthreads();
    return sum;
  }

  // A barrier. Returns, by block, the merged values of its threads. They last until the next call.
  template <class T>
  __device__ const T* exchange(T value) {
    static_assert(sizeof(T) <= GRID_NOTE_WORDS * sizeof(uint64));
    T* notes = reinterpret_cast<T*>(scratch + 2 + half * gridDim.x * GRID_NOTE_WORDS);
    value = block_merge(value);
    if (threadIdx.x == 0) {
      notes[blockIdx.x] = value;
    }
    sync();
    return notes;
  }
};

// The first `count` values, merged.
template <class T>
__device__ inline T merge_all(const T* values, int count) {
  T merged{};
  for (int i = threadIdx.x; i < count; i += BLOCK) {
    merged.merge(values[i]);
  }
  return block_merge(merged);
}
