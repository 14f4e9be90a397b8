// fp32, fp16 and bf16 in memory, and fp32 in registers.
#pragma once

#include "common/ptx.cuh"

struct fp16 {
  uint16 bits;
};

struct bf16 {
  uint16 bits;
};

using fp32 = float;

__device__ inline float widen(fp32 value) {
  return value;
}

__device__ inline float widen(fp16 value) {
  return half_to_float(value.bits);
}

__device__ inline float widen(bf16 value) {
  return __uint_as_float(uint32(value.bits) << 16);
}

__device__ inline void narrow(float value, fp32& out) {
  out = value;
}

__device__ inline void narrow(float value, fp16& out) {
  out.bits = float_to_half(value);
}

// Rounds to nearest, ties to even.
__device__ inline void narrow(float value, bf16& out) {
  const uint32 bits = __float_as_uint(value);
  out.bits = value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// clang-format off
template <int BYTES> struct Word;
template <> struct Word<2> { using Type = uint16; };
template <> struct Word<4> { using Type = uint32; };
template <> struct Word<8> { using Type = uint2; };
template <> struct Word<16> { using Type = uint4; };
// clang-format on

// N elements that move as one word. Their address must be a multiple of their size.
template <class Element, int N>
union Packed {
  using Bits = typename Word<N * sizeof(Element)>::Type;
  Bits bits;
  Element at[N];
};
