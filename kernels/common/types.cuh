// Integer names (NVRTC has no <cstdint>) and a thread's place in the grid.
#pragma once

using uint8 = unsigned char;
using uint16 = unsigned short;
using int32 = int;
using uint32 = unsigned int;
using int64 = long long;
using uint64 = unsigned long long;

constexpr int WARP = 32;
constexpr int WARPS = BLOCK / WARP;

__device__ inline int64 global_thread() {
  return int64(blockIdx.x) * BLOCK + threadIdx.x;
}

__device__ inline int lane_id() {
  return threadIdx.x % WARP;
}

__device__ inline int warp_id() {
  return threadIdx.x / WARP;
}
