// The tensor cores' product of bit matrices. Before compute capability 8.0 it is emulated, slowly.
#pragma once

#include "common/warp.cuh"

// For 16 rows `a` and 8 rows `b` of 256 bits, adds popcount(a[i] & b[j]) to the 16 x 8 sums.
// With group = lane / 4 and member = lane % 4, a lane passes its member's 64 bits of a[group],
// a[group + 8] and b[group]. Its sums[2 * h + c] is that of i = group + 8 * h, j = 2 * member + c.
__device__ inline void mma_and_popcount(int32 (&sums)[4], uint2 a_low, uint2 a_high, uint2 b) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a_low.x), "r"(a_high.x), "r"(a_low.y), "r"(a_high.y), "r"(b.x), "r"(b.y));
#else
  const auto fetch = [](uint2 bits, int lane) {
    return __shfl_sync(ALL_LANES, uint64(bits.y) << 32 | bits.x, lane);
  };
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const uint64 row = fetch(i / 4 < 2 ? a_low : a_high, lane_id() / 4 * 4 + i % 4);
    const uint64 column = fetch(b, (lane_id() % 4 * 2 + i / 4 % 2) * 4 + i % 4);
    sums[i / 4] += __popcll(row & column);
  }
#endif
}
