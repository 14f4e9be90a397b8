// Pivoting among up to 64 candidates (see pivot.cuh), with a search of its own on each lane.
//
// All lanes take a step at a time. A lane keeps the branches that wait in a stack, in the warp's
// scratch memory, and a lane without work takes the oldest branch of another. A branch loses at
// least two candidates, so no stack holds more than 32.
#pragma once

#include "clique/narrow.cuh"

struct alignas(16) Branch {
  uint64 set;
  int32 pivots;
  int32 needed;

  __device__ bool possible() const {
    return __popcll(set) + pivots >= needed;
  }
};

// The triples in which all edges are there or, flipped, missing.
__device__ inline int32 closed_triples(const uint64* rows, uint64 left, uint64 flip) {
  int32 found = 0;
  for (uint64 seconds = 0; (left | seconds) != 0;) {
    const bool fresh = seconds == 0;
    const int vertex = highest(fresh ? left : seconds);
    const uint64 row = rows[vertex] ^ flip;
    left ^= uint64(fresh) << vertex;
    seconds = fresh ? row & left : seconds ^ 1ull << vertex;
    found += fresh ? 0 : __popcll(row & seconds);
  }
  return found;
}

struct Lane {
  const uint64* rows;
  Branch* waiting;  // Every WARP-th is this lane's.
  int bottom = 0;
  int top = 0;
  Branch own{};
  bool busy = false;

  // Takes the branch on, and lets any that it has wait.
  __device__ void start(Branch branch) {
    if (branch.possible()) {
      if (busy) {
        waiting[top++ * WARP] = own;
      }
      own = branch;
      busy = true;
    }
  }

  __device__ void step(Sum& sum) {
    const uint64 set = own.set;
    const int size = __popcll(set);
    const int most_missing = size - own.needed + own.pivots;
    uint32 full[2] = {};
    uint32 weak[2] = {};
    int32 worst = 0;  // The most missing edges of a vertex, above that vertex.
    int32 ends = 0;
    int32 squares = 0;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      for (uint32 left = set >> 32 * half; left != 0;) {
        const int place = 31 - __clz(left);
        const uint32 bit = 1u << place;
        left ^= bit;
        const int missing = size - 1 - __popcll(rows[32 * half + place] & set);
        full[half] |= missing == 0 ? bit : 0;
        weak[half] |= missing > most_missing ? bit : 0;
        worst = max(worst, missing * NARROW + 32 * half + place);
        ends += missing;
        squares += missing * missing;
      }
    }

    if (const bool paired = worst < 2 * NARROW; paired || own.needed <= 3) {
      // Where only disjoint pairs lack their edge, a clique takes one vertex each of some pairs.
      const int pairs = ends / 2;
      Small small{uint64(size), uint64(size * (size - 1) - ends) / 2};
      if (!paired && own.needed == 3) {
        const uint64 flip = flip_for(size, 2 * small.edges);
        const int32 closed = closed_triples(rows, set, flip);
        small.triangles = flip == 0 ? closed : triangles_but_closed(size, ends, squares) - closed;
      }
      const int32 pivots = own.pivots + (paired ? size - ends : 0);
      const int most = min(own.needed, paired ? pairs : 3);
      for (int taken = max(0, own.needed - pivots); taken <= most; ++taken) {
        const uint64 times = paired ? sum.choices(pairs, taken) << taken : small.of(taken);
        sum.add_choices(pivots, own.needed - taken, times);
      }
      busy = false;
      return;
    }

    own.set ^= uint64(full[1] | weak[1]) << 32 | full[0] | weak[0];
    own.pivots += __popc(full[0]) + __popc(full[1]);
    if ((weak[0] | weak[1]) != 0) {
      busy = own.possible();
      return;
    }
    own.set ^= 1ull << worst % NARROW;
    busy = own.possible();
    start(Branch{own.set & rows[worst % NARROW], own.pivots, own.needed - 1});
  }

  // Gives each lane without work a branch that waits, if there is one. The whole warp calls it.
  __device__ void find_work() {
    __shared__ Branch all_offers[WARPS][WARP];
    if (!busy && bottom < top) {
      own = waiting[--top * WARP];
      busy = true;
    }
    const uint32 idle = __ballot_sync(ALL_LANES, !busy);
    const uint32 givers = __ballot_sync(ALL_LANES, bottom < top);
    if (idle != 0 && givers != 0) {
      Branch* offers = all_offers[warp_id()];
      if (const int rank = __popc(givers & lanes_below()); bottom < top && rank < __popc(idle)) {
        offers[rank] = waiting[bottom++ * WARP];
      }
      __syncwarp();
      if (const int rank = __popc(idle & lanes_below()); !busy && rank < __popc(givers)) {
        own = offers[rank];
        busy = true;
      }
      __syncwarp();
    }
    if (bottom == top) {
      bottom = top = 0;
    }
  }

  // Hands its oldest branch to the next launch, if there is room.
  __device__ void spill(const Stack& stack, Spills& spills) {
    if (bottom == top) {
      return;
    }
    const Branch oldest = waiting[bottom * WARP];
    if (uint64* copy = spills.add(RecordHead{stack.root, oldest.pivots, oldest.needed})) {
      for (int word = 0; word < stack.matrix.width(); ++word) {
        copy[word] = 0;
      }
      for (uint64 left = oldest.set; left != 0; left ^= 1ull << highest(left)) {
        const int32 member = stack.members[highest(left)];
        copy[member / 64] |= 1ull << member % 64;
      }
      ++bottom;
    }
  }
};

// Solves the top frame, whose `count` members are renumbered. Returns whether it had to spill.
__device__ inline bool search_by_lanes(const Stack& stack, const uint64* rows, int32 count,
                                       Branch* scratch, Sum& sum, Spills& spills) {
  // So that all lanes start at once, each takes the cliques whose last candidate is its own.
  const auto is_full = [&](int vertex) { return __popcll(rows[vertex]) == count - 1; };
  const uint64 full = __ballot_sync(ALL_LANES, is_full(lane_id())) |
                      uint64(__ballot_sync(ALL_LANES, is_full(WARP + lane_id()))) << 32;
  const uint64 set = columns_before(count, 0) & ~full;
  const int32 pivots = stack.pivots() + count - __popcll(set);
  Lane lane{rows, scratch + lane_id()};
  for (int vertex = NARROW - 1 - lane_id(); vertex >= 0; vertex -= WARP) {
    if (set >> vertex & 1) {
      lane.start(Branch{set & rows[vertex] & columns_before(vertex, 0), pivots, stack.needed - 1});
    }
  }
  sum.add_choices(pivots, stack.needed, lane_id() == 0);

  bool spilled = false;
  while (__ballot_sync(ALL_LANES, lane.busy) != 0) {
    if (lane.busy) {
      lane.step(sum);
    }
    if (spills.due_after(1)) {
      lane.spill(stack, spills);
      spilled = true;
    }
    lane.find_work();
  }
  return spilled;
}
