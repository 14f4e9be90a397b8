// Gives each row of a piece's matrices to one thread.
#pragma once

#include "clique/matrix.cuh"
#include "common/search.cuh"

// A thread past the piece's end gets a row of -1.
struct alignas(8) Row {
  int32 root;
  int32 row;
};

// Every thread of the block must call it.
__device__ inline Row own_row(const Piece& piece) {
  const int32* starts = piece.row_starts + piece.first_root;
  const int32 roots = piece.end_root - piece.first_root;
  const int64 first = starts[0] + int64(blockIdx.x) * BLOCK;
  const int64 last = min(first + BLOCK, int64(starts[roots])) - 1;
  const int2 range = block_segments(starts, roots, first, last);
  const int64 own = first + threadIdx.x;
  const int32 root = segment_of(starts, range.x, range.y, min(own, last));
  return Row{piece.first_root + root, own <= last ? int32(own - starts[root]) : -1};
}
