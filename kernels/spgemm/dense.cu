// The `dense` accumulator, for rows of any size that have about as many products as they are wide.
//
// A block has a sum in shared memory for each column of a window, and reads its products once.
#include "spgemm/windows.cuh"

// Returns how many there were.
__device__ inline int32 write_touched(const Value* sums, int32 low, int32 width, Output out) {
  const int32 share = (width + BLOCK - 1) / BLOCK * WARP;
  const int32 first = warp_id() * share;
  const int32 end = min(first + share, width);
  int32 own = 0;
  for (int32 i = first + lane_id(); i < end; i += WARP) {
    own += is_touched(sums[i]);
  }
  const Sums counts = team_scan(own);
  int32 place = __shfl_sync(ALL_LANES, counts.before, 0);
  for (int32 start = first; start < end; start += WARP) {
    const int32 i = start + lane_id();
    const Value sum = sums[min(i, end - 1)];
    const bool touched = i < end && is_touched(sum);
    const uint32 lanes = __ballot_sync(ALL_LANES, touched);
    if (touched) {
      out.store(place + __popc(lanes & lanes_below()), low + i, sum);
    }
    place += __popc(lanes);
  }
  return counts.total;
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) fill(FILL_PARAMETERS) {
  WindowMemory& memory = team_memory<WindowMemory>();
  Value* sums = reinterpret_cast<Value*>(memory.room);
  Piece piece(FACTORS, rows, cols, pieces);
  Output out = Output{c_columns, c_values} + piece.first_place(c_offsets, pieces, notes);
  while (!piece.done()) {
    const int32 width = piece.even_width(ROOM_BYTES / sizeof(Value));
    team_fill(sums, width * sizeof(Value), UNTOUCHED_LOW, UNTOUCHED_HIGH);
    piece.visit_window<true, true>(memory.batch, width, [&](int32 column, Value value) {
      atomicAdd(&sums[column], value == 0 ? 0 : value);  // Only -0 + -0 is -0.
    });
    const int32 found = write_touched(sums, piece.left.low, width, out);
    __syncthreads();
    out = out + found;
    piece.advance(width, found);
  }
}
