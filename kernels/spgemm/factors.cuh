// The factors of C = A·B, and the parameters that the kernels of all accumulators take.
#pragma once

#include "common/types.cuh"

using Offset = OFFSET;
using Value = VALUE;

constexpr int32 NO_COLUMN = 0x7fffffff;

// A range of entries. In B, it is called a list: its columns ascend.
struct Entries {
  Offset first;
  Offset end;
};

struct Matrix {
  const Offset* offsets;
  const int32* columns;
  const Value* values;

  __device__ Entries row(int32 row) const {
    return {__ldg(offsets + row), __ldg(offsets + row + 1)};
  }

  __device__ int32 column(Offset entry) const {
    return __ldg(columns + entry);
  }

  __device__ Value value(Offset entry) const {
    return __ldg(values + entry);
  }
};

struct Factors {
  Matrix a;
  Matrix b;

  // The row of B that an entry of A multiplies. It is empty beyond the end of A's row.
  __device__ Entries list(Entries row, int64 entry) const {
    return entry < row.end ? b.row(a.column(entry)) : Entries{0, 0};
  }
};

#define FACTOR_PARAMETERS                                                                          \
  const Offset *a_offsets, const int32 *a_columns, const Value *a_values, const Offset *b_offsets, \
      const int32 *b_columns, const Value *b_values
#define FACTORS (Factors{{a_offsets, a_columns, a_values}, {b_offsets, b_columns, b_values}})

// A `count` kernel leaves the size of each of its `rows` in c_offsets[row + 1], which is 0 before.
// A `fill` kernel finds the offsets there. windows.cuh and lists.cuh explain the last three.
#define COUNT_PARAMETERS                                                                       \
  FACTOR_PARAMETERS, int64 *c_offsets, int32 *rows, int64 row_count, int64 cols, int64 pieces, \
      int32 *notes
#define FILL_PARAMETERS int32 *c_columns, Value *c_values, COUNT_PARAMETERS

// Dense sums start as -0, and are kept from becoming it again. So it marks the columns without
// products, and entries that cancel stay.
constexpr uint32 UNTOUCHED_HIGH = 0x80000000u;
constexpr uint32 UNTOUCHED_LOW = sizeof(Value) == 4 ? UNTOUCHED_HIGH : 0;

__device__ inline bool is_touched(Value sum) {
  uint32 words[sizeof(Value) / 4];
  memcpy(words, &sum, sizeof(Value));
  return words[0] != UNTOUCHED_LOW || words[sizeof(Value) / 4 - 1] != UNTOUCHED_HIGH;
}

// A place in C. Nothing reads C again, so its stores need not stay in the cache.
struct Output {
  int32* columns;
  Value* values;

  __device__ Output operator+(int64 entries) const {
    return {columns + entries, values + entries};
  }

  __device__ void store(int64 entry, int32 column, Value value) const {
    __stcs(columns + entry, column);
    __stcs(values + entry, value);
  }
};
