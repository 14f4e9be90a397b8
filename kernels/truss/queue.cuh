// A queue of slots that all blocks fill. A block gathers its own in shared memory first, as
// atomics on one global counter would run one after another.
#pragma once

#include "common/grid.cuh"

constexpr int GATHERED = 4 * BLOCK;

struct Queue {
  int32* slots;
  uint32* taken;      // Places ever given out, modulo 2^32. At first 0.
  uint32 origin = 0;  // What `taken` was when the queue was last cleared.
  uint32 size = 0;    // As of the last `publish`.
  uint32 added = 0;   // By this block since.

  struct Shared {
    uint32 count;
    uint32 first;
    int32 slots[GATHERED];
  };

  __device__ static Shared& shared() {
    __shared__ Shared memory;
    return memory;
  }

  // Once, before any push. Between flushes and pushes the count stays 0.
  __device__ static void start() {
    if (threadIdx.x == 0) {
      shared().count = 0;
    }
    __syncthreads();
  }

  __device__ void clear() {
    origin += size;
    size = 0;
  }

  // Pushes first + i for each set bit i.
  __device__ void push(int32 first, uint32 bits = 1) {
    const int count = __popc(bits);
    int place = atomicAdd(&shared().count, count);
    const int beyond = min(count, place + count - GATHERED);
    uint32 far = beyond > 0 ? atomicAdd(taken, beyond) - origin : 0;
    for (; bits != 0; bits &= bits - 1, ++place) {
      const int32 slot = first + __ffs(bits) - 1;
      if (place < GATHERED) {
        shared().slots[place] = slot;
      } else {
        slots[far++] = slot;
      }
    }
  }

  // Empties the block's shared memory if it holds `least` slots. The whole block calls it.
  __device__ void flush(uint32 least = 1) {
    __syncthreads();
    const uint32 count = shared().count;
    const int held = min(count, uint32(GATHERED));
    if (count >= least && threadIdx.x == 0) {
      shared().first = atomicAdd(taken, held) - origin;
    }
    __syncthreads();
    if (count < least) {
      return;
    }
    for (int i = threadIdx.x; i < held; i += BLOCK) {
      slots[shared().first + i] = shared().slots[i];
    }
    if (threadIdx.x == 0) {
      shared().count = 0;
    }
    added += count;
    __syncthreads();
  }

  // A barrier, after which all blocks see all that was flushed.
  __device__ void publish(Grid& grid) {
    size += grid.sync(added);
    added = 0;
  }
};
