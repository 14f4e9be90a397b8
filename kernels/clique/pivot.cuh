// Pivoting, after Jain and Seshadhri's Pivoter (WSDM 2020), as a binary search tree.
//
// A candidate that is adjacent to all the others becomes a pivot: cliques may hold it or not, which
// binomial coefficients count. One with too few neighbours is dropped. Else the candidate of least
// degree splits the cliques into those with it and those without.
//
// Here a warp takes one step at a time, until 64 candidates or fewer are left for lanes.cuh.
// It needs matrices with both triangles.
#pragma once

#include "clique/lanes.cuh"

// Of the members of a set.
struct Degrees {
  uint64 sum = 0;
  uint64 least = ~0ull;  // above the member that has it
  int32 weak = 0;
  int32 full = 0;

  __device__ void merge(const Degrees& other) {
    sum += other.sum;
    least = min(least, other.least);
    weak += other.weak;
    full += other.full;
  }
};

// Takes the weak and the full members out of the top frame, whose `count` members are listed.
__device__ inline Degrees strip(Stack& stack, int32 count, int32 pivots) {
  uint64* set = stack.set();
  Degrees degrees;
  for (int32 i = lane_id(); i < count; i += WARP) {
    const int32 member = stack.members[i];
    int32 degree = 0;
    for (int word = 0; word < stack.matrix.width(); ++word) {
      degree += set[word] == 0 ? 0 : __popcll(stack.matrix.at(member, word) & set[word]);
    }
    const bool weak = degree + 1 + pivots < stack.needed;
    const bool full = !weak && degree == count - 1;
    degrees.merge(Degrees{uint64(degree), uint64(degree) << 32 | member, weak, full});
    stack.members[i] = weak || full ? member : -1;
  }
  merge_lanes(degrees);
  __syncwarp();
  for (int32 i = lane_id(); i < count && degrees.weak + degrees.full != 0; i += WARP) {
    if (const int32 member = stack.members[i]; member >= 0) {
      atomicAnd(set + member / 64, ~(1ull << member % 64));
    }
  }
  if (lane_id() == 0) {
    set[stack.matrix.width()] = pivots + degrees.full;
  }
  __syncwarp();
  return degrees;
}

__device__ inline void search_by_pivots(Stack& stack, Branch* scratch, Sum& sum, Spills& spills) {
  while (stack.top >= 0) {
    const int32 count = stack.list_members();
    const int32 pivots = stack.pivots();
    bool spilling = false;
    if (count == 0 || count + pivots < stack.needed) {
      sum.add_choices(pivots, stack.needed, lane_id() == 0);
      stack.pop();
    } else if (count <= NARROW) {
      const uint64* rows = renumber(stack, count);
      if (stack.needed <= 4) {
        add_small(sum, count_small(rows, count, stack.needed), pivots, stack.needed);
      } else {
        spilling = search_by_lanes(stack, rows, count, scratch, sum, spills);
      }
      stack.pop();
    } else if (const Degrees degrees = strip(stack, count, pivots); stack.needed < 3) {
      add_small(sum, Small{uint64(count), degrees.sum / 2}, pivots, stack.needed);
      stack.pop();
    } else if (degrees.weak == 0 && degrees.full < count) {
      stack.branch(uint32(degrees.least));
      spilling = spills.due_after(2);
    }
    if (spilling) {
      stack.spill(spills);
    }
  }
}
