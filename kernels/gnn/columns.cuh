// Passes over rows of WIDTH floats in which a thread keeps to one vector of columns, so that it can
// also sum them.
#pragma once

#include "common/vectors.cuh"

using Vector = Floats<VECTOR>;

// Bit i tells whether a ReLU's output i is positive, which is all that its gradient needs.
__device__ inline uint8 signs_of(const Vector& output) {
  uint8 signs = 0;
#pragma unroll
  for (int i = 0; i < VECTOR; ++i) {
    signs |= (output.at[i] > 0) << i;
  }
  return signs;
}

__device__ inline Vector through_relu(uint8 signs, Vector gradient) {
#pragma unroll
  for (int i = 0; i < VECTOR; ++i) {
    gradient.at[i] = signs >> i & 1 ? gradient.at[i] : 0;
  }
  return gradient;
}

// Writes `value_at(row, column)` to `out`. The launch has a thread for each vector of `sums`, whose
// `stride` rows then add up to the sum of all rows.
template <class Value>
__device__ inline void write_and_sum(int64 rows, int64 stride, float* out, float* sums,
                                     Value value_at) {
  const int64 first = global_thread() / (WIDTH / VECTOR);
  const int column = global_thread() % (WIDTH / VECTOR) * VECTOR;
  if (first >= stride) {
    return;
  }
  Vector sum{};
  for (int64 row = first; row < rows; row += stride) {
    const Vector value = value_at(row, column);
    value.store(out + row * WIDTH + column);
    sum.add(value, 1);
  }
  sum.store(sums + first * WIDTH + column);
}
