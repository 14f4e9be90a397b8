// Reductions, scans and shared counters. Every lane of the warp must make the call.
#pragma once

#include "common/types.cuh"

constexpr uint32 ALL_LANES = 0xffffffffu;

__device__ inline uint32 lanes_below() {
  return (1u << lane_id()) - 1;
}

template <class T>
__device__ inline T warp_sum(T value) {
  for (int distance = WARP / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(ALL_LANES, value, distance);
  }
  return value;
}

// Sums COUNT values over each group of SIZE lanes, and returns the sum numbered lane % COUNT. Each
// shuffle halves both the lanes and the values that a lane is left with, so a sum costs about one.
template <int SIZE, int COUNT>
__device__ inline float sum_each(float (&parts)[COUNT]) {
#pragma unroll
  for (int distance = 1; distance < SIZE; distance *= 2) {
    const bool upper = distance < COUNT && (threadIdx.x & distance);
#pragma unroll
    for (int k = 0; k < COUNT; k += 2 * distance) {
      const float low = parts[k];
      const float high = distance < COUNT ? parts[(k + distance) % COUNT] : low;
      parts[k] = (upper ? high : low) + __shfl_xor_sync(ALL_LANES, upper ? low : high, distance);
    }
  }
  return parts[0];
}

__device__ inline uint32 warp_add(uint32 value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(ALL_LANES, value);
#else
  return warp_sum(value);
#endif
}

__device__ inline uint32 warp_or(uint32 value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_or_sync(ALL_LANES, value);
#else
  for (int distance = WARP / 2; distance > 0; distance /= 2) {
    value |= __shfl_xor_sync(ALL_LANES, value, distance);
  }
  return value;
#endif
}

__device__ inline uint32 warp_max(uint32 value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(ALL_LANES, value);
#else
  for (int distance = WARP / 2; distance > 0; distance /= 2) {
    value = max(value, __shfl_xor_sync(ALL_LANES, value, distance));
  }
  return value;
#endif
}

// Another lane's value of any type, a word at a time.
template <class T>
__device__ inline T shuffle_xor(T value, int distance) {
  uint32 words[sizeof(T) / sizeof(uint32)];
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (uint32& word : words) {
    word = __shfl_xor_sync(ALL_LANES, word, distance);
  }
  memcpy(&value, words, sizeof(T));
  return value;
}

// Merges the values of lanes that are `first`, 2 * `first`, ... and less than `end` apart.
// T{} is neutral, and a.merge(b) is associative and commutative.
template <class T>
__device__ inline void merge_lanes(T& value, int first = 1, int end = WARP) {
  for (int distance = first; distance < end; distance *= 2) {
    value.merge(shuffle_xor(value, distance));
  }
}

template <class T>
struct Total {
  T value = 0;

  __device__ void merge(Total other) {
    value += other.value;
  }
};

__device__ inline int warp_inclusive_sum(int value) {
  for (int distance = 1; distance < WARP; distance *= 2) {
    const int below = __shfl_up_sync(ALL_LANES, value, distance);
    if (lane_id() >= distance) {
      value += below;
    }
  }
  return value;
}

constexpr uint32 NO_TICKET = 0xffffffffu;

// Takes the next number from counters[key], with one atomic for all lanes that share a key.
__device__ inline int32 take_ticket(int32* counters, uint32 key) {
  const uint32 peers = __match_any_sync(ALL_LANES, key);
  const int leader = __ffs(peers) - 1;
  int32 first = 0;
  if (key != NO_TICKET && lane_id() == leader) {
    first = atomicAdd(&counters[key], __popc(peers));
  }
  return __shfl_sync(ALL_LANES, first, leader) + __popc(peers & lanes_below());
}
