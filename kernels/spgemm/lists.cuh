// A warp takes its row's products a list at a time. No column repeats in a list, so sums need no
// atomics. It suits lists of about a warp's length or more.
//
// Its accumulators have room for the usual row of their bin. `count` spills a row that needs more:
// it moves it from `rows` to `notes`, whose first element is their number.
#pragma once

#include "spgemm/factors.cuh"
#include "spgemm/team.cuh"

static_assert(TEAM == WARP && WARP % FLIGHT == 0);

constexpr int32 NO_ROW = -1;

__device__ inline int32 row_of_warp(const int32* rows, int64 row_count) {
  return global_team() < row_count ? rows[global_team()] : NO_ROW;
}

__device__ inline void note_size(int32 size, bool fits, int64* c_offsets, int32* rows,
                                 int32* notes) {
  if (lane_id() != 0) {
    return;
  }
  int32& row = rows[global_team()];
  if (fits) {
    c_offsets[row + 1] = size;
  } else {
    notes[1 + atomicAdd(notes, 1)] = row;
    row = NO_ROW;
  }
}

// What is left of a list.
struct alignas(16) Rest {
  Offset first;
  int32 length;
  Value factor;
};

// All lanes call visit(column, value), with NO_COLUMN if they have none, for as long as `go_on`
// says.
template <bool VALUES, class Visit, class GoOn>
__device__ inline void visit_lists(const Factors& factors, Entries row, Rest* rests, Visit visit,
                                   GoOn go_on) {
  for (int64 first = row.first; first < row.end; first += WARP) {
    const int64 entry = first + lane_id();
    const Value factor = VALUES && entry < row.end ? factors.a.value(entry) : 0;
    Entries own = factors.list(row, entry);
    while (const uint32 open = __ballot_sync(ALL_LANES, own.first < own.end)) {
      const int32 length = own.end - own.first;
      const int earlier = __popc(open & lanes_below());
      rests[length > 0 ? earlier : __popc(open) + lane_id() - earlier] = {own.first, length,
                                                                          factor};
      own.first += min(length, WARP);
      __syncwarp();
      for (int start = 0; start < __popc(open); start += FLIGHT) {
        int32 columns[FLIGHT];
        Value values[FLIGHT];
        Value scales[FLIGHT];
#pragma unroll
        for (int i = 0; i < FLIGHT; ++i) {
          const Rest rest = rests[start + i];
          const bool active = lane_id() < rest.length;
          columns[i] = active ? factors.b.column(rest.first + lane_id()) : NO_COLUMN;
          values[i] = VALUES && active ? factors.b.value(rest.first + lane_id()) : 0;
          scales[i] = rest.factor;
        }
#pragma unroll
        for (int i = 0; i < FLIGHT; ++i) {
          visit(columns[i], scales[i] * values[i]);
          __syncwarp();
        }
        if (!go_on()) {
          return;
        }
      }
    }
  }
}

template <bool VALUES, class Visit>
__device__ inline void visit_lists(const Factors& factors, Entries row, Rest* rests, Visit visit) {
  visit_lists<VALUES>(factors, row, rests, visit, [] { return true; });
}
