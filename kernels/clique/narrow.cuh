// Up to 64 candidates, renumbered so that a row or a set is one word, with the rows in shared
// memory. Their cliques of up to four vertices have closed forms.
//
// Those work on the missing edges where they are fewer: a set of n with m edges missing, in which p
// pairs of those meet and t triples close, has C(n, 3) - m (n - 2) + p - t triangles.
#pragma once

#include "clique/frames.cuh"

constexpr int NARROW = 64;

__device__ inline int highest(uint64 bits) {
  return 63 - __clzll(bits);
}

// The above, but for t, from the sums of the vertices' missing degrees and of their squares.
__device__ inline int32 triangles_but_closed(int32 n, int32 ends, int32 squares) {
  return n * (n - 1) * (n - 2) / 6 - ends / 2 * (n - 2) + (squares - ends) / 2;
}

// All ones if the missing edges are the fewer, to turn rows into theirs.
__device__ inline uint64 flip_for(int32 n, int32 ends) {
  return 9 * ends > 5 * n * (n - 1) ? ~0ull : 0;
}

// The rows of the `count` listed members. Lanes take two members each, and read one row at a time.
__device__ inline const uint64* renumber(const Stack& stack, int32 count) {
  __shared__ uint64 all_rows[WARPS][NARROW];
  const int32 low = stack.members[min(lane_id(), count - 1)];
  const int32 high = stack.members[min(WARP + lane_id(), count - 1)];
  const auto half_of = [&](int32 column) {
    return reinterpret_cast<const uint32*>(&stack.matrix.at(0, column / 64)) + column / 32 % 2;
  };
  const uint32* low_column = half_of(low);
  const uint32* high_column = half_of(high);
  const int stride = 2 * stack.matrix.row_words();
  uint32 own[2][2] = {};
#pragma unroll 4
  for (int j = 0; j < min(count, WARP); ++j) {
    const uint32 row = __shfl_sync(ALL_LANES, low, j) * stride;
    const bool met = lane_id() < j & low_column[row] >> low % 32;
    const uint32 earlier = __ballot_sync(ALL_LANES, met);
    own[0][0] |= lane_id() == j ? earlier : uint32(met) << j;
  }
#pragma unroll 4
  for (int j = 0; j < count - WARP; ++j) {
    const uint32 row = __shfl_sync(ALL_LANES, high, j) * stride;
    const bool met_low = low_column[row] >> low % 32 & 1;
    const bool met = lane_id() < j & high_column[row] >> high % 32;
    const uint32 first = __ballot_sync(ALL_LANES, met_low);
    const uint32 earlier = __ballot_sync(ALL_LANES, met);
    own[0][1] |= uint32(met_low) << j;
    own[1][0] = lane_id() == j ? first : own[1][0];
    own[1][1] |= lane_id() == j ? earlier : uint32(met) << j;
  }
  uint64* rows = all_rows[warp_id()];
  rows[lane_id()] = uint64(own[0][1]) << 32 | own[0][0];
  rows[WARP + lane_id()] = uint64(own[1][1]) << 32 | own[1][0];
  __syncwarp();
  return rows;
}

// The numbers of cliques of each size in a set.
struct Small {
  uint64 vertices;
  uint64 edges;
  uint64 triangles;
  uint64 fours;

  __device__ uint64 of(int size) const {
    return size == 0 ? 1 : size == 1 ? vertices : size == 2 ? edges : size == 3 ? triangles : fours;
  }
};

// Adds the cliques of at most four vertices among a set and some pivots. The whole warp calls it.
__device__ inline void add_small(Sum& sum, const Small& small, int32 pivots, int32 needed) {
  if (lane_id() <= needed) {
    sum.add_choices(pivots, needed - lane_id(), small.of(lane_id()));
  }
}

// A lane takes the cliques whose last vertex is its own, as triangles of the earlier neighbours.
// The term t is summed the other way round: over the triples, each with the vertices that see it.
template <class Word>
__device__ inline void count_at(const uint64* rows, int count, int vertex, uint64 flip,
                                bool fours_too, int32& triangles, int32& fours) {
  const Word before = columns_before(vertex, 0);
  const uint64 own = rows[vertex];
  if (flip != 0) {
    const Word set = own & before;
    int32 ends = 0;
    int32 squares = 0;
#pragma unroll 4
    for (int u = 0; u < min(count, int(8 * sizeof(Word))); ++u) {
      const int missing = set >> u & 1 ? __popcll(Word(~rows[u] & set)) - 1 : 0;
      ends += missing;
      squares += missing * missing;
    }
    const int n = __popcll(set);
    triangles += (n * (n - 1) - ends) / 2;
    fours += triangles_but_closed(n, ends, squares);
  }
  const uint64 later = own & ~columns_before(vertex, 0);
  int32 closed = 0;
  for (Word left = vertex < count && (fours_too || flip == 0) ? (own ^ flip) & before : 0; left;) {
    const int second = highest(left);
    left ^= Word(1) << second;
    const uint64 row = rows[second];
    const Word thirds = (row ^ flip) & left;
    triangles += flip == 0 ? __popcll(thirds) : 0;
    for (Word rest = fours_too && (later & row) != 0 ? thirds : 0; rest != 0;) {
      const int third = highest(rest);
      rest ^= Word(1) << third;
      closed += __popcll(later & row & rows[third]);
    }
  }
  fours += flip == 0 ? closed : -closed;
}

// Of all `count` rows.
__device__ inline Small count_small(const uint64* rows, int count, int needed) {
  const uint32 ends = warp_add(__popcll(rows[lane_id()]) + __popcll(rows[WARP + lane_id()]));
  int32 triangles = 0;
  int32 fours = 0;
  if (needed > 2) {
    const uint64 flip = flip_for(count, ends);
    count_at<uint32>(rows, count, lane_id(), flip, needed > 3, triangles, fours);
    if (count > WARP) {
      count_at<uint64>(rows, count, WARP + lane_id(), flip, needed > 3, triangles, fours);
    }
  }
  return Small{uint64(count), ends / 2, warp_add(triangles), warp_add(fours)};
}
