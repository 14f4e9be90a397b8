// Where a count of supports leaves its results. Supports lie in the slots of the oriented lists,
// and marks have a bit for each slot.
//
// Macros: MARKING, whether only to mark the edges that have any triangle, as k = 3 needs. Unlike
// the supports, the marks fit the L2 cache.
#pragma once

#include "common/types.cuh"

__device__ inline bool is_marked(const uint32* marks, uint32 slot) {
  return __ldg(marks + slot / 32) >> slot % 32 & 1;
}

__device__ inline void credit(uint32* results, uint32 slot, int32 triangles) {
  if (triangles > 0 && MARKING) {
    atomicOr(results + slot / 32, 1u << slot % 32);
  } else if (triangles > 0) {
    atomicAdd(results + slot, triangles);
  }
}
