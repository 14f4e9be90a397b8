// Reductions and scans over a block. Every thread of the block must make the call.
#pragma once

#include "common/warp.cuh"

// Adds the threads' counts to *total with one atomic. Every thread of the block must call it.
__device__ inline void add_block_sum(uint64* total, uint64 count) {
  __shared__ uint64 warp_counts[WARPS];
  count = warp_sum(count);
  if (lane_id() == 0) {
    warp_counts[warp_id()] = count;
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < WARPS; ++warp) {
      count += warp_counts[warp];
    }
    if (count != 0) {
      atomicAdd(total, count);
    }
  }
}

// As merge_lanes does.
template <class T>
__device__ inline T block_merge(T value) {
  __shared__ uint32 words[WARPS + 1][sizeof(T) / sizeof(uint32)];
  merge_lanes(value);
  if (lane_id() == 0) {
    memcpy(words[warp_id()], &value, sizeof(T));
  }
  __syncthreads();
  if (warp_id() == 0) {
    value = T{};
    if (lane_id() < WARPS) {
      memcpy(&value, words[lane_id()], sizeof(T));
    }
    merge_lanes(value);
    if (lane_id() == 0) {
      memcpy(words[WARPS], &value, sizeof(T));
    }
  }
  __syncthreads();
  memcpy(&value, words[WARPS], sizeof(T));
  return value;
}

// The sum of `warp_total` over the warps before this one. A barrier must come before the next call.
__device__ inline uint32 sum_of_earlier_warps(uint32 warp_total) {
  __shared__ uint32 totals[WARPS];
  if (lane_id() == WARP - 1) {
    totals[warp_id()] = warp_total;
  }
  __syncthreads();
  return warp_add(lane_id() < warp_id() ? totals[lane_id()] : 0);
}

// A barrier must come before the next call.
__device__ inline int32 block_inclusive_sum(int32 value) {
  value = warp_inclusive_sum(value);
  return value + sum_of_earlier_warps(value);
}
