// Single instructions that CUDA C++ has no plain way to ask for.
#pragma once

#include "common/types.cuh"

__device__ inline float half_to_float(uint16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

__device__ inline uint16 float_to_half(float value) {
  uint16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

// Unlike fmaxf, it gives NaN if either is NaN.
__device__ inline float max_or_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a > b || a != a ? a : b;
#endif
}

// A load from a sequence that is read once, front to back: it has the L2 cache fetch ahead.
__device__ inline uint32 load_streaming(const uint32* address) {
  uint32 bits;
  asm("ld.global.nc.L2::128B.u32 %0, [%1];" : "=r"(bits) : "l"(address));
  return bits;
}

__device__ inline uint16 load_streaming(const uint16* address) {
  return __ldg(address);
}

// The address must be a multiple of 16.
__device__ inline void atomic_add_four(float* address, const float (&values)[4]) {
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};"
               :
               : "l"(address), "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3])
               : "memory");
#else
  for (int i = 0; i < 4; ++i) {
    atomicAdd(address + i, values[i]);
  }
#endif
}

// The block's SHARED_BYTES of shared memory, which may pass the 48 KiB that a declaration can.
__device__ inline uint4* large_shared() {
  extern __shared__ uint4 large_shared_memory[];
  return large_shared_memory;
}
