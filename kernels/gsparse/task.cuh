// The unit of work: a row, a piece of a long row, or a few adjacent rows with one pattern.
#pragma once

#include "common/types.cuh"

struct alignas(16) Task {
  int64 first_and_rows;  // Its first entry, times 8, plus its number of rows.
  int32 target;          // Its first row; for a piece, the complement of the piece's number.
  int32 length;          // The entries of each of its rows.

  __device__ int64 first() const {
    return first_and_rows >> 3;
  }

  __device__ int rows() const {
    return first_and_rows & 7;
  }
};
