// Exact sums of multiples of binomial coefficients.
//
// A term that fits 64 bits goes to a thread's own 128. Any other is only tallied by its
// coefficient, for the host to multiply out.
#pragma once

#include "common/block.cuh"

struct Wide {
  uint64 low = 0;
  uint64 high = 0;

  __device__ void merge(const Wide& other) {
    low += other.low;
    high += other.high + (low < other.low);
  }
};

__device__ inline void atomic_add(Wide* sum, Wide value) {
  const uint64 carry = atomicAdd(&sum->low, value.low) + value.low < value.low;
  if (value.high + carry != 0) {
    atomicAdd(&sum->high, value.high + carry);
  }
}

// What the host reads after a search. The last three start as zeros for each piece.
struct Control {
  Wide total;
  uint64 tallied;  // Whether any term was.
  uint64 tasks;
  uint64 taken;
  uint64 spilled;
};

constexpr uint64 TOO_LARGE = ~0ull;

#define SUM_PARAMETERS \
  const uint64 *__restrict__ binomials, Wide *tallies, Control *control, int64 k
#define SUM                               \
  Sum {                                   \
    binomials, tallies, control, int32(k) \
  }

struct Sum {
  const uint64* __restrict__ binomials;  // For n and r < k, at n * k + r; or TOO_LARGE.
  Wide* tallies;                         // In the same order.
  Control* control;
  int32 k;
  Wide own;

  __device__ void add(uint64 count) {
    own.merge(Wide{count});
  }

  __device__ uint64 choices(int32 n, int32 r) const {
    return binomials[int64(n) * k + r];
  }

  __device__ void add_choices(int32 n, int32 r, uint64 times) {
    const uint64 ways = choices(n, r);
    if (ways != TOO_LARGE && __umul64hi(ways, times) == 0) {
      add(ways * times);
    } else if (times != 0) {
      atomic_add(tallies + (int64(n) * k + r), Wide{times});
      control->tallied = 1;
    }
  }

  // Every thread of the block must call it.
  __device__ void finish() {
    const Wide block = block_merge(own);
    if (threadIdx.x == 0 && (block.low | block.high) != 0) {
      atomic_add(&control->total, block);
    }
  }
};
