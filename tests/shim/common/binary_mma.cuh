// Stands in for the header of the same name in kernels/, whose body is one PTX instruction.
#pragma once

#include "common/types.cuh"

inline void mma_and_popcount(int32 (&sums)[4], uint2 a_low, uint2 a_high, uint2 b) {
  struct Operands {
    uint2 a[2], b;
  };
  const Operands* lanes = shim::exchange(~0u, Operands{{a_low, a_high}, b});
  for (int sum = 0; sum < 4; ++sum) {
    for (int member = 0; member < 4; ++member) {
      const uint2 row = lanes[lane_id() / 4 * 4 + member].a[sum / 2];
      const uint2 column = lanes[(lane_id() % 4 * 2 + sum % 2) * 4 + member].b;
      sums[sum] += __popc(row.x & column.x) + __popc(row.y & column.y);
    }
  }
}
