// out = A * x the plain way: a warp takes a row, and its lanes take 32 columns of x at a time.
// Sums live in registers; nothing is shared, and a long row is not split.
//
// Macros: OFFSET, the type of `indptr`.

#include "common/types.cuh"

extern "C" __global__ void spmm_warp_per_row(const OFFSET* __restrict__ indptr,
                                             const int32* __restrict__ indices,
                                             const float* __restrict__ values,
                                             const float* __restrict__ x, int64 rows, int64 width,
                                             float* __restrict__ out) {
  const int64 row = global_thread() / WARP;
  if (row >= rows) {
    return;
  }
  const OFFSET first = indptr[row];
  const OFFSET end = indptr[row + 1];
  for (int64 column = lane_id(); column < width; column += WARP) {
    float sum = 0;
    for (OFFSET entry = first; entry < end; ++entry) {
      sum += values[entry] * x[indices[entry] * width + column];
    }
    out[row * width + column] = sum;
  }
}
