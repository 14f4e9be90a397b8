// Shares a row's products evenly among a team, whatever the lengths of its lists.
//
// The lists of TEAM entries of A form a batch, whose products are numbered one list after another.
// A warp takes a run of these numbers, so that its loads are coalesced, and a lane searches for its
// list only when it has left the last one.
#pragma once

#include "common/search.cuh"
#include "spgemm/factors.cuh"
#include "spgemm/team.cuh"

// The first entry of a list whose column is above `column`, or the list's end.
__device__ inline Offset first_above(const Matrix& b, Entries list, int32 column) {
  const auto column_before = [&](int32 count) { return b.column(list.first + count - 1); };
  return list.first + last_not_above(column_before, 0, list.end - list.first, column);
}

// It lives in shared memory, and has fewer than 2^31 products.
struct alignas(16) Batch {
  struct alignas(8) List {
    Offset shift;  // From a product's number to its entry of B.
    Value factor;
  };

  List lists[TEAM];
  int32 starts[TEAM + 1];

  // Takes the lists of the entries from `first` on, each as `trim` leaves it.
  template <bool VALUES, class Trim>
  __device__ void load(const Factors& factors, Entries row, int64 first, Trim trim) {
    const int64 entry = first + member_id();
    const Value factor = VALUES && entry < row.end ? factors.a.value(entry) : 0;
    const Entries list = trim(factors.list(row, entry));
    const Sums sums = team_scan(list.end - list.first);
    lists[member_id()] = {list.first - sums.before, factor};
    starts[member_id()] = sums.before;
    if (member_id() == 0) {
      starts[TEAM] = sums.total;
    }
    team_sync();
  }

  __device__ int32 products() const {
    return starts[TEAM];
  }
};

// A lane's place in a batch. It only moves forward.
struct Cursor {
  const Batch& batch;
  int32 last_list;
  int32 index = -1;
  int32 end = 0;
  Batch::List list = {};

  __device__ Cursor(const Batch& batch, Entries row, int64 first)
      : batch(batch), last_list(min(row.end - first, int64(TEAM)) - 1) {}

  // Returns the product's entry of B.
  __device__ Offset seek(int32 product) {
    if (product >= end) {
      end = batch.starts[++index + 1];
      if (product >= end) {
        index = segment_of(batch.starts, index + 1, last_list, product);
        end = batch.starts[index + 1];
      }
      list = batch.lists[index];
    }
    return list.shift + product;
  }
};

// COUNT products of a lane, a warp apart, whose loads are under way together.
template <bool VALUES, int COUNT>
struct Flight {
  int32 columns[COUNT];
  Value values[COUNT];
  Value scales[COUNT];

  // Loads those from `first` on whose numbers are 0 to `end` - 1, and leaves the others. It is
  // quick, and returns true, if each lane of the warp has all of its in one list.
  __device__ bool load(const Matrix& b, Cursor& cursor, int32 first, uint32 end) {
    const Offset entry = uint32(first) < end ? cursor.seek(first) : 0;
    const bool in_one_list =
        uint32(first) < end && first + (COUNT - 1) * WARP < min(cursor.end, int32(end));
    if (__ballot_sync(ALL_LANES, in_one_list) == ALL_LANES) {
      const Matrix rest{nullptr, b.columns + entry, b.values + entry};
#pragma unroll
      for (int i = 0; i < COUNT; ++i) {
        take(i, rest, i * WARP, cursor);
      }
      return true;
    }
#pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      if (uint32(first + i * WARP) < end) {
        take(i, b, i == 0 ? entry : cursor.seek(first + i * WARP), cursor);
      }
    }
    return false;
  }

  __device__ void take(int i, const Matrix& b, Offset entry, const Cursor& cursor) {
    columns[i] = b.column(entry);
    values[i] = VALUES ? b.value(entry) : 0;
    scales[i] = cursor.list.factor;
  }

  __device__ Value product(int i) const {
    return scales[i] * values[i];
  }
};

// Calls visit(column, value) for the first `products` of a batch.
template <bool VALUES, class Visit>
__device__ inline void visit_products(const Matrix& b, Cursor cursor, int32 products, Visit visit) {
  const int32 share = (products + TEAM - 1) / TEAM * WARP;
  const int32 end = min((member_id() / WARP + 1) * share, products);
  for (int32 start = member_id() / WARP * share; start < end; start += FLIGHT * WARP) {
    const int32 first = start + lane_id();
    Flight<VALUES, FLIGHT> flight;
    if (flight.load(b, cursor, first, end)) {
#pragma unroll
      for (int i = 0; i < FLIGHT; ++i) {
        visit(flight.columns[i], flight.product(i));
      }
      continue;
    }
#pragma unroll
    for (int i = 0; i < FLIGHT; ++i) {
      if (first + i * WARP < end) {
        visit(flight.columns[i], flight.product(i));
      }
    }
  }
}
