// Fills the matrices with no help but the out-lists, which may be in host memory: a thread takes
// the row of v in the matrix of u, and merges their lists.

#include "clique/rows.cuh"

// The matrices start as zeros.
extern "C" __global__ void build_by_merging(PIECE_PARAMETERS, const int32* __restrict__ targets) {
  const Piece piece = PIECE;
  const Row own = own_row(piece);
  if (own.row <= 0) {
    return;
  }
  const Matrix matrix = piece.of(own.root);
  const int32* list = targets + row_starts[own.root];
  const int32 v = list[own.row];
  merge_lists(list, list + own.row, targets + row_starts[v], targets + row_starts[v + 1],
              [&](const int32* common, const int32*) {
                matrix.at(own.row, (common - list) / 64) |= 1ull << (common - list) % 64;
                return true;
              });
}
