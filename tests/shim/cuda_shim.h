// Enough of CUDA to run kernels on the CPU: blocks run one after another, and a block's threads
// are fibers that run in shuffled order from one barrier to the next.
//
// It catches wrong logic, overruns, misaligned vectors and missing barriers. It cannot catch a
// missing atomic or fence, and warp operations must name all lanes.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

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
inline struct { unsigned x; } threadIdx, blockIdx, gridDim;
// clang-format on

namespace shim {

[[noreturn]] inline void fail(const char* message) {
  std::fprintf(stderr, "%s\n", message);
  std::exit(1);
}

struct Barrier {
  int members = 0;
  int waiting = 0;
  unsigned round = 0;

  void release_if_full() {
    if (waiting == members) {
      waiting = 0;
      ++round;
    }
  }
};

struct Fiber {
  ucontext_t context;
  bool done;
  const Barrier* awaited;
  unsigned awaited_round;
  unsigned exchanges;
};

constexpr size_t STACK_BYTES = 32 << 10;
inline Fiber fibers[BLOCK];
inline Barrier block_barrier, warp_barriers[BLOCK / 32];
inline ucontext_t scheduler;
inline std::function<void()> body;

inline void wait_at(Barrier& barrier) {
  Fiber& self = fibers[threadIdx.x];
  self.awaited = &barrier;
  self.awaited_round = barrier.round;
  ++barrier.waiting;
  barrier.release_if_full();
  swapcontext(&self.context, &scheduler);
}

inline void run_thread() {
  body();
  fibers[threadIdx.x].done = true;
  for (Barrier* barrier : {&block_barrier, &warp_barriers[threadIdx.x / 32]}) {
    --barrier->members;
    barrier->release_if_full();
  }
}

inline void run_block(std::mt19937& random) {
  static std::vector<char> stacks(BLOCK * STACK_BYTES);
  block_barrier = {BLOCK};
  std::fill_n(warp_barriers, BLOCK / 32, Barrier{32});
  for (int thread = 0; thread < BLOCK; ++thread) {
    Fiber& fiber = fibers[thread] = {};
    getcontext(&fiber.context);
    fiber.context.uc_stack = {&stacks[thread * STACK_BYTES], 0, STACK_BYTES};
    fiber.context.uc_link = &scheduler;
    makecontext(&fiber.context, run_thread, 0);
    fiber.context.uc_stack = {};  // Or ASan clears the stack's shadow at every switch.
  }
  std::vector<int> warps(BLOCK / 32), lanes(32);
  std::iota(warps.begin(), warps.end(), 0);
  std::iota(lanes.begin(), lanes.end(), 0);
  while (block_barrier.members > 0) {
    bool progress = false;
    std::shuffle(warps.begin(), warps.end(), random);
    std::shuffle(lanes.begin(), lanes.end(), random);
    for (int warp : warps) {
      // A warp runs as far ahead of the others as the barriers let it.
      for (bool moved = true; moved; progress |= moved) {
        moved = false;
        for (int lane : lanes) {
          Fiber& fiber = fibers[threadIdx.x = 32 * warp + lane];
          if (!fiber.done && (!fiber.awaited || fiber.awaited->round != fiber.awaited_round)) {
            swapcontext(&scheduler, &fiber.context);
            moved = true;
          }
        }
      }
    }
    if (!progress) {
      fail("deadlock: threads wait at different barriers");
    }
  }
}

inline void run_grid(unsigned blocks) {
  std::mt19937 random(blocks);
  std::vector<unsigned> order(gridDim.x = blocks);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  for (unsigned block : order) {
    blockIdx.x = block;
    run_block(random);
  }
}

// The values that the warp's 32 lanes pass. They last until the warp's next exchange is over.
template <class T>
const T* exchange(unsigned mask, T value) {
  static T values[2][BLOCK];
  Barrier& barrier = warp_barriers[threadIdx.x / 32];
  if (mask != ~0u || barrier.members != 32) {
    fail("a warp operation without all 32 lanes");
  }
  T* side = values[fibers[threadIdx.x].exchanges++ % 2];
  side[threadIdx.x] = value;
  wait_at(barrier);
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
inline void __syncthreads() { shim::wait_at(shim::block_barrier); }
inline void __syncwarp() { shim::wait_at(shim::warp_barriers[threadIdx.x / 32]); }
template <class T> T __shfl_sync(unsigned mask, T value, int lane, int width = 32) { return shim::exchange(mask, value)[threadIdx.x % 32 / width * width + lane % width]; }
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits) { return __shfl_sync(mask, value, threadIdx.x ^ bits); }
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned by) { return __shfl_sync(mask, value, threadIdx.x - (threadIdx.x % 32 < by ? 0 : by)); }
template <class T> unsigned __match_any_sync(unsigned mask, T value) { return shim::lanes_with(shim::exchange(mask, value), value); }
inline unsigned __ballot_sync(unsigned mask, bool vote) { return shim::lanes_with(shim::exchange(mask, vote), true); }
inline unsigned __reduce_or_sync(unsigned mask, unsigned value) {
  const unsigned* values = shim::exchange(mask, value);
  return std::accumulate(values, values + 32, 0u, std::bit_or<>());
}
inline unsigned __reduce_max_sync(unsigned mask, unsigned value) {
  const unsigned* values = shim::exchange(mask, value);
  return *std::max_element(values, values + 32);
}

template <class T, class U> T atomicAdd(T* address, U value) { return shim::update(address, T(*address + value)); }
template <class T, class U> T atomicOr(T* address, U value) { return shim::update(address, T(*address | value)); }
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
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ull * a * b >> 32; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return (1ull * high << 32 | low) >> by % 32; }
inline unsigned __vminu2(unsigned a, unsigned b) { return min(a >> 16, b >> 16) << 16 | min(a & 0xffff, b & 0xffff); }
// clang-format on
