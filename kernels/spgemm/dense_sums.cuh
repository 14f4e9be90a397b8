// A block's sums in shared memory, one for each column of a window.
#pragma once

#include "spgemm/windows.cuh"

__device__ inline void add_to(Value* sum, Value value) {
  atomicAdd(sum, value == 0 ? 0 : value);  // Only -0 + -0 is -0.
}

// Returns how many there were.
__device__ inline int32 write_touched(const Value* sums, int32 low, int32 width, Output out) {
  const int32 share = (width + BLOCK - 1) / BLOCK * WARP;
  const int32 first = warp_id() * share;
  const int32 end = min(first + share, width);
  int32 own = 0;
  for (int32 i = first + lane_id(); i < end; i += WARP) {
    own += is_touched(sums[i]);
  }
  const Sums counts = team_scan(own);
  int32 place = __shfl_sync(ALL_LANES, counts.before, 0);
  for (int32 start = first; start < end; start += WARP) {
    const int32 i = start + lane_id();
    const Value sum = sums[min(i, end - 1)];
    const bool touched = i < end && is_touched(sum);
    const uint32 lanes = __ballot_sync(ALL_LANES, touched);
    if (touched) {
      out.store(place + __popc(lanes & lanes_below()), low + i, sum);
    }
    place += __popc(lanes);
  }
  return counts.total;
}
