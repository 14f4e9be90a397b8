// Enough of CUDA to run kernels on the CPU, with a fiber for each thread: see fibers.cpp.
//
// It catches wrong logic, overruns, misaligned vectors and missing barriers. It cannot catch a
// missing atomic or fence, and warp operations must name all lanes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

#include "fibers.h"

#define __CUDA_ARCH__ 900
#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)

// clang-format off
struct alignas(8) int2 { int x, y; };
struct alignas(8) uint2 { unsigned x, y; };
struct alignas(16) int4 { int x, y, z, w; };
struct alignas(16) uint4 { unsigned x, y, z, w; };
inline int2 make_int2(int x, int y) { return {x, y}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
// clang-format on

namespace shim {

// The values that the warp's 32 lanes pass. They last until the warp's next exchange is over.
template <class T>
const T* exchange(unsigned mask, T value) {
  static T values[2][BLOCK];
  T* side = values[begin_exchange(mask) % 2];
  side[threadIdx.x] = value;
  wait_for_warp();
  return side + threadIdx.x / 32 * 32;
}

template <class T>
unsigned lanes_with(const T* values, T value) {
  unsigned lanes = 0;
  for (int lane = 0; lane < 32; ++lane) {
    lanes |= unsigned(values[lane] == value) << lane;
  }
  return lanes;
}

template <class To, class From>
To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
T update(T* address, T value) {
  std::swap(*address, value);
  return value;
}

}  // namespace shim

// clang-format off
inline void __syncthreads() { shim::wait_for_block(); }
inline void __syncwarp() { shim::wait_for_warp(); }
template <class T> T __shfl_sync(unsigned mask, T value, int lane, int width = 32) { return shim::exchange(mask, value)[threadIdx.x % 32 / width * width + lane % width]; }
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits) { return __shfl_sync(mask, value, threadIdx.x ^ bits); }
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned by) { return __shfl_sync(mask, value, threadIdx.x - (threadIdx.x % 32 < by ? 0 : by)); }
template <class T> unsigned __match_any_sync(unsigned mask, T value) { return shim::lanes_with(shim::exchange(mask, value), value); }
inline unsigned __ballot_sync(unsigned mask, bool vote) { return shim::lanes_with(shim::exchange(mask, vote), true); }
inline unsigned __reduce_or_sync(unsigned mask, unsigned value) {
  const unsigned* values = shim::exchange(mask, value);
  return std::accumulate(values, values + 32, 0u, std::bit_or<>());
}
inline unsigned __reduce_add_sync(unsigned mask, unsigned value) {
  const unsigned* values = shim::exchange(mask, value);
  return std::accumulate(values, values + 32, 0u);
}
inline unsigned __reduce_max_sync(unsigned mask, unsigned value) {
  const unsigned* values = shim::exchange(mask, value);
  return *std::max_element(values, values + 32);
}

template <class T, class U> T atomicAdd(T* address, U value) { return shim::update(address, T(*address + value)); }
template <class T, class U> T atomicOr(T* address, U value) { return shim::update(address, T(*address | value)); }
template <class T, class U> T atomicAnd(T* address, U value) { return shim::update(address, T(*address & value)); }
template <class T> T atomicMax(T* address, T value) { return shim::update(address, std::max(*address, value)); }
template <class T> T atomicCAS(T* address, T expected, T value) { return shim::update(address, *address == expected ? value : *address); }

template <class T> T __ldg(const T* address) { return *address; }
template <class T> T __ldcs(const T* address) { return *address; }
template <class T> void __stcs(T* address, T value) { *address = value; }
inline float __uint_as_float(unsigned bits) { return shim::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float value) { return shim::bit_cast<unsigned>(value); }
#define __expf expf
template <class T> T min(T a, T b) { return std::min(a, b); }
template <class T> T max(T a, T b) { return std::max(a, b); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __clzll(unsigned long long bits) { return bits ? __builtin_clzll(bits) : 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __ffsll(unsigned long long bits) { return __builtin_ffsll(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ull * a * b >> 32; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return (1ull * high << 32 | low) >> by % 32; }
inline unsigned __vminu2(unsigned a, unsigned b) { return min(a >> 16, b >> 16) << 16 | min(a & 0xffff, b & 0xffff); }
// clang-format on
