// The edges among the first vertices, as a bit matrix that also says where they are in the lists.
#pragma once

#include "common/types.cuh"

// For 32 columns of one row.
struct alignas(8) HubWord {
  uint32 bits;
  uint32 first_entry;  // That of the lowest set bit, in the whole graph's lists.

  __device__ bool has(int32 column) const {
    return bits >> (column & 31) & 1;
  }

  __device__ uint32 entry_of(int32 column) const {
    return first_entry + __popc(bits & ((1u << (column & 31)) - 1));
  }
};
