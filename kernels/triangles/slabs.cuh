// The bit matrix of the first `core` vertices is stored in slabs of 512 columns, so that a warp
// loads eight rows as 512 adjacent bytes.
#pragma once

#include "common/types.cuh"

constexpr int SLAB = 512;
constexpr int SLAB_WORDS = SLAB / 32;

__device__ inline int64 word_at(int64 core, int32 row, int32 word) {
  return (word / SLAB_WORDS * core + row) * SLAB_WORDS + word % SLAB_WORDS;
}
