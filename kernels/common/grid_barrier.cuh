// A barrier for all blocks of a launch, which must be resident together (`launch_resident`).
#pragma once

#include "common/types.cuh"

// One thread of each block calls it. It adds `arrival` to the counter, and waits until the low
// 16 bits have grown by the number of blocks since `before`. Returns the counter.
// Whatever a block wrote before its call, all blocks read after theirs.
__device__ inline uint64 arrive_and_wait(uint64* counter, uint64 arrival, uint64 before) {
  asm volatile("red.release.gpu.global.add.u64 [%0], %1;" ::"l"(counter), "l"(arrival) : "memory");
  uint64 now;
  do {
    asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(now) : "l"(counter) : "memory");
  } while (uint16(now - before) != gridDim.x);
  return now;
}
