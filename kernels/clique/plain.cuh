// Plain search: each candidate in turn joins the clique, with its earlier neighbours as the new
// candidates. The last three levels are one masked product on the tensor cores; or the last four
// a closed form, for few candidates.
//
// It needs matrices with no bits above the diagonal, and frames with no pivots.
#pragma once

#include "clique/narrow.cuh"
#include "common/binary_mma.cuh"

constexpr int CLIQUE_TEST_SIZE =
    128;  // Beyond so many candidates, a test is cheap beside a search.

// This lane's share of the set's triangles b > c > d, for b among the 8 * GROUPS members before
// `end`. Their rows are multiplied with the rows of all c, and the sums kept where b meets c.
template <int GROUPS>
__device__ inline uint64 triangles_below(const Stack& stack, int32 end) {
  const Matrix matrix = stack.matrix;
  const uint64* set = stack.set();
  const int group = lane_id() / 4;
  const int member = lane_id() % 4;
  const int32 last = stack.members[end - 1];
  int32 rows[GROUPS];
#pragma unroll
  for (int h = 0; h < GROUPS; ++h) {
    const int32 place = end - 1 - 8 * h - group;
    rows[h] = place >= 0 ? stack.members[place] : 0;  // Row 0 is empty.
  }
  const auto halves = [](uint64 bits) { return uint2{uint32(bits), uint32(bits >> 32)}; };

  uint64 found = 0;
  for (int first_word = 0; 64 * first_word < last; first_word += SLAB_WORDS) {
    const int word = min(first_word + member, matrix.width() - 1);
    const uint64 candidates = word == first_word + member ? set[word] : 0;
    uint2 a[GROUPS];
#pragma unroll
    for (int h = 0; h < GROUPS; ++h) {
      a[h] = halves(matrix.at(rows[h], word) & candidates);
    }
    const uint64* slab = &matrix.at(0, word);
    uint32 in_slab = 0;
    for (int32 first_c = 64 * first_word; first_c < last; first_c += 32) {
      const uint32 wanted = set[first_c / 64] >> first_c % 64;
      if (wanted == 0) {
        continue;
      }
      uint32 meets[GROUPS];
#pragma unroll
      for (int h = 0; h < GROUPS; ++h) {
        meets[h] =
            (uint32(matrix.at(rows[h], first_c / 64) >> first_c % 64) & wanted) >> 2 * member;
      }
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const uint2 b = halves(slab[min(first_c + 8 * j + group, last) * matrix.row_words()]);
#pragma unroll
        for (int h = 0; h < GROUPS; h += 2) {
          int32 sums[4] = {};
          mma_and_popcount(sums, a[h], a[h + 1], b);
#pragma unroll
          for (int i = 0; i < 4; ++i) {
            if (meets[h + i / 2] >> (8 * j + i % 2) & 1) {
              in_slab += sums[i];
            }
          }
        }
      }
    }
    found += in_slab;
  }
  return found;
}

// Whether the `count` listed members are all adjacent. Mostly the last 32 tell that they are not.
__device__ inline bool is_clique(const Stack& stack, int32 count) {
  for (int32 end = count; end > 0; end -= WARP) {
    const int32 place = max(end - 1 - lane_id(), 0);
    const int32 member = stack.members[place];
    int32 earlier = 0;
    for (int word = 0; 64 * word < member; ++word) {
      earlier += __popcll(stack.matrix.at(member, word) & stack.set()[word]);
    }
    if (__ballot_sync(ALL_LANES, earlier != place) != 0) {
      return false;
    }
  }
  return true;
}

__device__ inline void search_plainly(Stack& stack, Sum& sum, Spills& spills) {
  while (stack.top >= 0) {
    const int32 count = stack.list_members();
    if (count > CLIQUE_TEST_SIZE && is_clique(stack, count)) {
      sum.add_choices(count, stack.needed, lane_id() == 0);
    } else if (stack.needed == 3) {
      for (int32 end = count; end > 2; end -= 32) {
        sum.add(end > 18 ? triangles_below<4>(stack, end) : triangles_below<2>(stack, end));
      }
    } else if (stack.needed == 4 && count >= 4 && count <= NARROW) {
      const Small small = count_small(renumber(stack, count), count, 4);
      sum.add(lane_id() == 0 ? small.fours : 0);
    } else if (count >= stack.needed) {
      stack.branch(stack.members[count - 1]);
      if (spills.due_after(1) && stack.top > 1) {
        stack.spill(spills);
      }
      continue;
    }
    stack.pop();
  }
}
