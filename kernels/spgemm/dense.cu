// The `dense` accumulator, for rows of any size that have about as many products as they are wide.
//
// A block has a sum in shared memory for each column of a window, and reads its products once.
#include "spgemm/dense_sums.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) fill(FILL_PARAMETERS) {
  WindowMemory& memory = team_memory<WindowMemory>();
  Value* sums = reinterpret_cast<Value*>(memory.room);
  Piece piece(FACTORS, rows, cols, pieces);
  Output out = Output{c_columns, c_values} + piece.first_place(c_offsets, pieces, notes);
  while (!piece.done()) {
    const int32 width = piece.even_width(ROOM_BYTES / sizeof(Value));
    team_fill(sums, width * sizeof(Value), UNTOUCHED_LOW, UNTOUCHED_HIGH);
    piece.visit_window<true, true>(
        memory.batch, width, [&](int32 column, Value value) { add_to(&sums[column], value); });
    const int32 found = write_touched(sums, piece.left.low, width, out);
    __syncthreads();
    out = out + found;
    piece.advance(width, found);
  }
}
