// Fills the matrices with no help but the out-lists, which may be in host memory. A warp takes its
// lanes' rows in turn. For the row of v in the matrix of u, it reads v's list in order, as the bus
// needs it, and searches for each id in u's.

#include "clique/rows.cuh"
#include "common/warp.cuh"

// The matrices start as zeros.
extern "C" __global__ void build_by_searching(PIECE_PARAMETERS, const int32* __restrict__ targets) {
  const Piece piece = PIECE;
  const Row own = own_row(piece);
  int32 own_first = 0;
  int32 own_end = 0;
  if (own.row > 0) {
    const int32 v = targets[row_starts[own.root] + own.row];
    own_first = row_starts[v];
    own_end = row_starts[v + 1];
  }
  for (uint32 left = __ballot_sync(ALL_LANES, own_first < own_end); left != 0; left &= left - 1) {
    const int holder = __ffs(left) - 1;
    const int32 root = __shfl_sync(ALL_LANES, own.root, holder);
    const int32 row = __shfl_sync(ALL_LANES, own.row, holder);
    const int64 first = __shfl_sync(ALL_LANES, own_first, holder);
    const int64 end = __shfl_sync(ALL_LANES, own_end, holder);
    const int32* list = targets + row_starts[root];
    for (int64 entry = first + lane_id(); entry < end; entry += WARP) {
      const int32 column = segment_of(list, 0, row - 1, targets[entry]);
      if (list[column] == targets[entry]) {
        atomicOr(&piece.of(root).at(row, column / 64), 1ull << column % 64);
      }
    }
  }
}
