// The TEAM threads that work on one row: a warp, or the whole block. All must make each call, and
// must meet at a barrier before they make the same call again.
#pragma once

#include "common/ptx.cuh"
#include "common/warp.cuh"

static_assert(TEAM == WARP || TEAM == BLOCK);

constexpr int TEAMS = BLOCK / TEAM;
constexpr int TEAM_BYTES = SHARED_BYTES / TEAMS;

__device__ inline int member_id() {
  return threadIdx.x % TEAM;
}

__device__ inline int team_id() {
  return TEAMS == 1 ? 0 : threadIdx.x / TEAM;
}

__device__ inline int64 global_team() {
  return int64(blockIdx.x) * TEAMS + team_id();
}

// The team's TEAM_BYTES of shared memory.
template <class T>
__device__ inline T& team_memory() {
  static_assert(sizeof(T) <= TEAM_BYTES && TEAM_BYTES % sizeof(uint4) == 0);
  return *reinterpret_cast<T*>(large_shared() + team_id() * (TEAM_BYTES / sizeof(uint4)));
}

__device__ inline void team_sync() {
  if constexpr (TEAM == WARP) {
    __syncwarp();
  } else {
    __syncthreads();
  }
}

struct Sums {
  int32 before;  // Over the earlier members.
  int32 total;
};

__device__ inline Sums team_scan(int32 value) {
  const int32 inclusive = warp_inclusive_sum(value);
  if constexpr (TEAM == WARP) {
    return {inclusive - value, __shfl_sync(ALL_LANES, inclusive, WARP - 1)};
  } else {
    __shared__ int32 totals[WARPS];
    if (lane_id() == WARP - 1) {
      totals[warp_id()] = inclusive;
    }
    __syncthreads();
    const int32 total = lane_id() < WARPS ? totals[lane_id()] : 0;
    const int32 earlier = warp_add(lane_id() < warp_id() ? total : 0);
    return {earlier + inclusive - value, int32(warp_add(total))};
  }
}

// The least and the greatest of some columns. With none, low > high.
struct Bounds {
  int32 low = 0x7fffffff;
  int32 high = 0;

  __device__ void add(int32 least, int32 greatest) {
    low = min(low, least);
    high = max(high, greatest);
  }
};

__device__ inline Bounds warp_bounds(Bounds own) {
  return {int32(~warp_max(~own.low)), int32(warp_max(own.high))};
}

__device__ inline Bounds team_bounds(Bounds own) {
  own = warp_bounds(own);
  if constexpr (TEAM == WARP) {
    return own;
  } else {
    __shared__ int2 all[WARPS];
    if (lane_id() == 0) {
      all[warp_id()] = make_int2(own.low, own.high);
    }
    __syncthreads();
    const int2 other = all[lane_id() % WARPS];
    return warp_bounds({other.x, other.y});
  }
}

// Sets `bytes` of shared memory, rounded up to 16, to copies of two words.
__device__ inline void team_fill(void* memory, int32 bytes, uint32 even = 0, uint32 odd = 0) {
  uint4* quads = static_cast<uint4*>(memory);
#pragma unroll 1
  for (int i = member_id(); i < (bytes + 15) >> 4; i += TEAM) {
    quads[i] = make_uint4(even, odd, even, odd);
  }
}
