// A few fp32 values that move as one word. Their address must be a multiple of their size.
#pragma once

#include "common/floats.cuh"

template <int N>
struct Floats {
  using Word = Packed<float, N>;
  float at[N];

  // The memory must not change during the launch.
  __device__ static Floats load(const float* address) {
    return of(Word{__ldg(reinterpret_cast<const typename Word::Bits*>(address))});
  }

  __device__ static Floats load_changing(const float* address) {
    return of(Word{*reinterpret_cast<const typename Word::Bits*>(address)});
  }

  __device__ static Floats of(const Word& word) {
    Floats floats;
    memcpy(floats.at, &word, sizeof(at));
    return floats;
  }

  __device__ void store(float* address) const {
    Word word;
    memcpy(&word, at, sizeof(at));
    *reinterpret_cast<typename Word::Bits*>(address) = word.bits;
  }

  __device__ void add_atomically_to(float* address) const {
    if constexpr (N == 4) {
      atomic_add_four(address, at);
    } else {
#pragma unroll
      for (int i = 0; i < N; ++i) {
        atomicAdd(address + i, at[i]);
      }
    }
  }

  __device__ void add(const Floats& other, float weight) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      at[i] += weight * other.at[i];
    }
  }

  __device__ float dot(const Floats& other) const {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      sum += at[i] * other.at[i];
    }
    return sum;
  }
};
