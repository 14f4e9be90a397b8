// The `merge` accumulator, for rows of A with at most WAYS entries and few products.
//
// A thread has a row, and the heads of its lists in registers. A warp collects TILE entries of each
// of its rows in shared memory, so that it writes whole sectors of C.
#include "common/warp.cuh"
#include "spgemm/factors.cuh"

constexpr int TILE = 16;

template <bool VALUES>
struct Merge {
  Matrix b;
  Entries lists[WAYS];
  int32 heads[WAYS];
  Value scales[WAYS];

  __device__ Merge(const Factors& factors, Entries row) : b(factors.b) {
#pragma unroll
    for (int way = 0; way < WAYS; ++way) {
      const int64 entry = int64(row.first) + way;
      lists[way] = factors.list(row, entry);
      scales[way] = VALUES && entry < row.end ? factors.a.value(entry) : 0;
    }
#pragma unroll
    for (int way = 0; way < WAYS; ++way) {
      heads[way] = head_of(lists[way]);
    }
  }

  __device__ int32 head_of(Entries list) const {
    return list.first < list.end ? b.column(list.first) : NO_COLUMN;
  }

  __device__ int32 least() const {
    int32 column = NO_COLUMN;
#pragma unroll
    for (const int32 head : heads) {
      column = min(column, head);
    }
    return column;
  }

  // Moves past the least column, and returns the sum of its products.
  __device__ Value take(int32 column) {
    Value terms[WAYS];
    bool taken[WAYS];
#pragma unroll
    for (int way = 0; way < WAYS; ++way) {
      taken[way] = heads[way] == column;
      terms[way] = VALUES && taken[way] ? b.value(lists[way].first) : 0;
      if (taken[way]) {
        ++lists[way].first;
        heads[way] = head_of(lists[way]);
      }
    }
    Value sum = 0;
#pragma unroll
    for (int way = 0; way < WAYS; ++way) {
      if (taken[way]) {  // An infinite scale times 0 would be NaN.
        sum += scales[way] * terms[way];
      }
    }
    return sum;
  }
};

extern "C" __global__ void __launch_bounds__(BLOCK) count(COUNT_PARAMETERS) {
  if (global_thread() >= row_count) {
    return;
  }
  const int32 row = rows[global_thread()];
  Merge<false> merge(FACTORS, FACTORS.a.row(row));
  int32 size = 0;
  for (int32 column; (column = merge.least()) != NO_COLUMN; ++size) {
    merge.take(column);
  }
  c_offsets[row + 1] = size;
}

extern "C" __global__ void __launch_bounds__(BLOCK) fill(FILL_PARAMETERS) {
  __shared__ int32 columns[BLOCK][TILE + 1];
  __shared__ Value values[BLOCK][TILE + 1];
  const bool has_row = global_thread() < row_count;
  const int32 row = has_row ? rows[global_thread()] : 0;
  int64 next = c_offsets[row];
  int32 left = has_row ? c_offsets[row + 1] - next : 0;
  Merge<true> merge(FACTORS, has_row ? FACTORS.a.row(row) : Entries{0, 0});
  while (__ballot_sync(ALL_LANES, left > 0) != 0) {
    for (int i = 0; i < min(left, TILE); ++i) {
      const int32 column = merge.least();
      columns[threadIdx.x][i] = column;
      values[threadIdx.x][i] = merge.take(column);
    }
    __syncwarp();
    const int i = lane_id() % TILE;
    for (int lane = lane_id() / TILE; lane < WARP; lane += WARP / TILE) {
      const int64 first = __shfl_sync(ALL_LANES, next, lane);
      const int owner = warp_id() * WARP + lane;
      if (i < __shfl_sync(ALL_LANES, left, lane)) {
        Output{c_columns, c_values}.store(first + i, columns[owner][i], values[owner][i]);
      }
    }
    __syncwarp();
    next += TILE;
    left -= TILE;
  }
}
