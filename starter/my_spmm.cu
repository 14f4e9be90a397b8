// out = A u, where A has the values e. A thread sums one column of one row, in a register.
// WIDTH and OFFSET are macros from my_spmm.py. A Python int arrives as int64.

#include "common/types.cuh"

extern "C" __global__ void spmm(int64 rows, const OFFSET* indptr, const int32* indices,
                                const float* u, const float* e, float* out) {
  const int64 place = global_thread();
  const int64 row = place / WIDTH;
  if (row >= rows) {
    return;
  }
  float sum = 0;
  for (OFFSET entry = indptr[row]; entry < indptr[row + 1]; ++entry) {
    sum += e[entry] * u[int64(indices[entry]) * WIDTH + place % WIDTH];
  }
  out[place] = sum;
}
