// Sorts and sums the terms that a team holds in its registers, ITEMS a thread, without moving them.
//
// A round puts the leading bits of each column into a ranked set, and replaces them by their rank.
// That keeps the order and makes room for more bits, until a column has become its place in C's row
// or no two share a rank. Two rounds serve most rows, and the time does not depend on clustering.
#pragma once

#include "spgemm/factors.cuh"
#include "spgemm/ranks.cuh"

constexpr int MOST_TERMS = TEAM * ITEMS;
constexpr int SET_NUMBERS = SET_WORDS * WORD_NUMBERS;

static_assert(ITEMS <= 32 && MOST_TERMS <= 1 << WORD_NUMBERS && SET_WORDS >= MOST_TERMS);

struct Terms {
  int32 columns[ITEMS];  // NO_COLUMN where there is none.
  Value values[ITEMS];
  int32 count;  // Of the whole team, and not 0.
};

struct Places {
  uint32 places[ITEMS];
  uint32 firsts;  // A bit for each item. Of the terms of one column, exactly one has it set.
  int32 distinct;
};

// With COUNT_ONLY the places are not finished. A barrier must come before the call.
template <bool COUNT_ONLY>
__device__ inline Places place(const Terms& terms, uint4* memory) {
  Bounds bounds;
#pragma unroll
  for (const int32 column : terms.columns) {
    bounds.add(column, column == NO_COLUMN ? 0 : column);
  }
  bounds = team_bounds(bounds);

  Places found;
  uint32(&keys)[ITEMS] = found.places;
#pragma unroll
  for (int i = 0; i < ITEMS; ++i) {
    keys[i] = terms.columns[i] - bounds.low;
  }
  for (uint32 greatest = bounds.high - bounds.low;;) {
    const int shift = 32 - __clz(greatest / SET_NUMBERS);
    const RankedSet set(memory, greatest >> shift);
    set.clear();
    team_sync();
    found.firsts = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
      if (terms.columns[i] != NO_COLUMN) {
        found.firsts |= uint32(set.insert(keys[i] >> shift)) << i;
      }
    }
    if (COUNT_ONLY && shift == 0) {
      found.distinct = team_scan(__popc(found.firsts)).total;
      return found;
    }
    team_sync();
    found.distinct = set.count([](int32, uint64, int32) {});
    const bool last = shift == 0 || found.distinct == terms.count;
    if (COUNT_ONLY && last) {
      return found;
    }
    team_sync();
    const int kept = last ? 0 : shift;
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
      if (terms.columns[i] != NO_COLUMN) {
        keys[i] = set.rank(keys[i] >> shift) << kept | (keys[i] & ((1u << kept) - 1));
      }
    }
    team_sync();
    if (last) {
      return found;
    }
    greatest = (uint32(found.distinct) << shift) - 1;
  }
}

union RadixMemory {
  uint4 set[SET_WORDS / 4];
  struct {
    Value values[MOST_TERMS];
    int32 columns[MOST_TERMS];
  } row;
};

// Returns how many it wrote. A barrier must come before the call.
__device__ inline int32 write_sorted(const Terms& terms, RadixMemory& memory, Output out) {
  const Places found = place<false>(terms, memory.set);
#pragma unroll
  for (int i = 0; i < ITEMS; ++i) {
    if (found.firsts >> i & 1) {
      memory.row.columns[found.places[i]] = terms.columns[i];
      memory.row.values[found.places[i]] = terms.values[i];
    }
  }
  team_sync();
  if (found.distinct < terms.count) {
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
      if (terms.columns[i] != NO_COLUMN && !(found.firsts >> i & 1)) {
        atomicAdd(&memory.row.values[found.places[i]], terms.values[i]);
      }
    }
    team_sync();
  }
#pragma unroll 1
  for (int32 i = member_id(); i < found.distinct; i += TEAM) {
    out.store(i, memory.row.columns[i], memory.row.values[i]);
  }
  return found.distinct;
}
