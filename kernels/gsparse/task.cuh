// The unit of work: a row, a piece of a long row, or some adjacent rows.
#pragma once

#include "common/types.cuh"

struct alignas(16) Task {
  static constexpr int ROW_BITS = 12;
  int64 first_and_rows;  // Its first entry, and its number of rows.
  int32 target;          // Its first row; for a piece, the complement of the piece's number.
  int32 length;          // The entries of each of its rows; for packed.cu, of all together.

  __device__ static Task of(int64 first, int32 rows, int32 target, int32 length) {
    return {first << ROW_BITS | rows, target, length};
  }

  __device__ int64 first() const {
    return first_and_rows >> ROW_BITS;
  }

  __device__ int rows() const {
    return first_and_rows & ((1 << ROW_BITS) - 1);
  }
};
