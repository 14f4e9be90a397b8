// Searches in ascending sequences.
#pragma once

#include "common/types.cuh"

// The last i in [low, high] with value_at(i) <= key. That is assumed of `low`, which is not read.
template <class ValueAt, class Key>
__device__ inline int32 last_not_above(ValueAt value_at, int32 low, int32 high, Key key) {
  while (low < high) {
    const int32 middle = high - (high - low) / 2;
    if (value_at(middle) <= key) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

// The segment in [low, high] that holds `item`: offsets[segment] <= item < offsets[segment + 1].
template <class Offset>
__device__ inline int32 segment_of(const Offset* offsets, int32 low, int32 high, int64 item) {
  return last_not_above([=](int32 i) { return offsets[i]; }, low, high, Offset(item));
}

// The segments of a block's first and last item, to narrow its threads' own searches.
// Every thread of the block must call it.
template <class Offset>
__device__ inline int2 block_segments(const Offset* offsets, int32 segments, int64 first_item,
                                      int64 last_item) {
  __shared__ int32 ends[2];
  if (threadIdx.x < 2) {
    const int64 item = threadIdx.x == 0 ? first_item : last_item;
    ends[threadIdx.x] = segment_of(offsets, 0, segments - 1, item);
  }
  __syncthreads();
  return make_int2(ends[0], ends[1]);
}

// Merges two ascending lists, and calls on_common(a, b) at each id that both hold, until that
// returns false. Negative ids may stand anywhere; they may be reported, and hide nothing.
template <class OnCommon>
__device__ inline void merge_lists(const int32* a, const int32* a_end, const int32* b,
                                   const int32* b_end, OnCommon on_common) {
  while (a < a_end && b < b_end) {
    const int32 x = *a;
    const int32 y = *b;
    if (x == y && !on_common(a, b)) {
      return;
    }
    a += x <= y;
    b += y <= x;
  }
}
