// The `slab` accumulator, for a C so narrow that shared memory has a sum for each of its columns.
// It reads each product only once, and splits a row by its entries, so that no list is searched.
//
// A block of `count` sums one piece, and leaves all its sums in `notes`. That starts as zeros, with
// a bit for each column of each row before the sums. A row's first block of `fill` adds them up.

#include "spgemm/dense_sums.cuh"

// Where columns are so few that warps would meet at them, each has sums of its own.
constexpr int32 UNCROWDED = 2048;

__device__ inline Value* slab_of(int32* notes, int64 row_count, int32 cols) {
  const int64 words = row_count * ((cols + 63) / 64 * 2);
  return reinterpret_cast<Value*>(notes + words) + int64(blockIdx.x) * cols;
}

// A negative sum that is too small for its type is flushed to -0, which would read as untouched.
__device__ inline Value joined(Value a, Value b) {
  const Value sum = a + b;
  return is_touched(sum) || !(is_touched(a) || is_touched(b)) ? sum : 0;
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) count(COUNT_PARAMETERS) {
  WindowMemory& memory = team_memory<WindowMemory>();
  Value* sums = reinterpret_cast<Value*>(memory.room);
  const int32 width = cols;
  const int copies = max(1, min(WARPS, min(UNCROWDED, ROOM_BYTES / int(sizeof(Value))) / width));
  team_fill(sums, copies * width * sizeof(Value), UNTOUCHED_LOW, UNTOUCHED_HIGH);

  Piece piece(FACTORS, rows + blockIdx.x / pieces, width);
  const int64 length = piece.entries.end - piece.entries.first;
  const Offset first = piece.entries.first;
  const int64 number = blockIdx.x % pieces;
  piece.entries = {Offset(first + length * number / pieces),
                   Offset(first + length * (number + 1) / pieces)};
  Value* own = sums + warp_id() % copies * width;
  piece.visit_window<true, true>(memory.batch, width,
                                 [&](int32 column, Value value) { add_to(&own[column], value); });

  Value* slab = slab_of(notes, row_count, width);
  int32* bits = notes + blockIdx.x / pieces * ((width + 63) / 64 * 2);
  uint64 found = 0;
  for (int32 start = warp_id() * WARP; start < width; start += BLOCK) {
    const int32 column = min(start + lane_id(), width - 1);
    Value sum = sums[column];
    for (int copy = 1; copy < copies; ++copy) {
      sum = joined(sum, sums[copy * width + column]);
    }
    slab[column] = sum;
    const uint32 touched = __ballot_sync(ALL_LANES, start + lane_id() < width && is_touched(sum));
    if (lane_id() == 0) {
      found += __popc(touched & ~atomicOr(&bits[start / WARP], touched));
    }
  }
  if (found != 0) {
    atomicAdd(reinterpret_cast<uint64*>(&c_offsets[piece.row + 1]), found);
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) fill(FILL_PARAMETERS) {
  if (blockIdx.x % pieces != 0) {
    return;
  }
  Value* sums = reinterpret_cast<Value*>(team_memory<WindowMemory>().room);
  const Value* slabs = slab_of(notes, row_count, cols);
  for (int32 column = threadIdx.x; column < cols; column += BLOCK) {
    Value sum = slabs[column];
#pragma unroll 4
    for (int piece = 1; piece < pieces; ++piece) {
      sum = joined(sum, slabs[piece * cols + column]);
    }
    sums[column] = sum;
  }
  __syncthreads();
  write_touched(sums, 0, cols, Output{c_columns, c_values} + c_offsets[rows[blockIdx.x / pieces]]);
}
