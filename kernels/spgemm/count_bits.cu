// Counts the columns of rows of any size, for `bitmap`, `dense` and `sort`: a block sets a bit for
// each product of a window, in shared memory.
#include "spgemm/windows.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) count(COUNT_PARAMETERS) {
  WindowMemory& memory = team_memory<WindowMemory>();
  uint32* words = reinterpret_cast<uint32*>(memory.room);
  Piece piece(FACTORS, rows, cols, pieces);
  int32 size = 0;
  while (!piece.done()) {
    const int32 width = piece.even_width(min(8 * ROOM_BYTES, WIDEST_WINDOW));
    const int32 quads = (width + 127) / 128;
    team_fill(words, quads * sizeof(uint4));
    piece.visit_window<false, false>(memory.batch, width, [&](uint32 column, Value) {
      set_bit(&words[column / 32], 1u << column % 32);
    });
    int32 own = 0;
#pragma unroll 1
    for (int32 i = threadIdx.x; i < quads; i += BLOCK) {
      const uint4 quad = memory.room[i];
      own += __popc(quad.x) + __popc(quad.y) + __popc(quad.z) + __popc(quad.w);
    }
    const int32 found = team_scan(own).total;
    size += found;
    piece.advance(width, found);
  }
  piece.note_size(size, c_offsets, pieces, notes);
}
