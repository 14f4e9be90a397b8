// SDDMM with dot(u, v) on a matrix so dense that multiplying all pairs is less work than gathering.
//
// A block takes SIDE x SIDE pairs, STEP columns at a time through shared memory, and a thread has
// 8 x 8 sums in registers. `cells` gets them all, padded to whole tiles, and a second kernel picks
// the entries' own. The generated operator comes before this file.

#include "common/search.cuh"
#include "common/vectors.cuh"
#include "gsparse/gather.cuh"

constexpr int STEP = 8;
constexpr int ACROSS = 16;  // Threads along each side.
constexpr int LOADS = SIDE * STEP / BLOCK;
static_assert(BLOCK == ACROSS * ACROSS && SIDE == 8 * ACROSS && OPERANDS == 2);

struct alignas(16) Four : Floats<4> {};

// One operand's part of a step, by column and then by node.
struct Panel {
  Four at[STEP][SIDE / 4 + 1];

  __device__ void store(const float (&values)[LOADS]) {
#pragma unroll
    for (int i = 0; i < LOADS; ++i) {
      const int node = threadIdx.x / STEP + i * (BLOCK / STEP);
      at[threadIdx.x % STEP][node / 4].at[node % 4] = values[i];
    }
  }
};

template <class Element>
__device__ inline void load_step(const Element* __restrict__ features, int64 first, int64 count,
                                 int column, float (&values)[LOADS]) {
  column += threadIdx.x % STEP;
#pragma unroll
  for (int i = 0; i < LOADS; ++i) {
    const int64 node = min(first + threadIdx.x / STEP + i * (BLOCK / STEP), count - 1);
    values[i] = column < COLUMNS ? widen(features[node * COLUMNS + column]) : 0;
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    dot_pairs(int64 rows, int64 cols, OPERAND_PARAMETERS, Four* cells) {
  __shared__ Panel panels[2][2];
  const int64 tiles_across = (cols + SIDE - 1) / SIDE;
  const int64 first_row = blockIdx.x / tiles_across * SIDE;
  const int64 first_col = blockIdx.x % tiles_across * SIDE;
  float of_rows[LOADS];
  float of_cols[LOADS];
  const auto fetch = [&](int column) {
    if constexpr (OperandAt<0>::side == SOURCE) {
      load_step(p1, first_row, rows, column, of_rows);
      load_step(p0, first_col, cols, column, of_cols);
    } else {
      load_step(p0, first_row, rows, column, of_rows);
      load_step(p1, first_col, cols, column, of_cols);
    }
  };
  const int y = threadIdx.x / ACROSS;
  const int x = threadIdx.x % ACROSS;
  Four sums[8][2] = {};
  fetch(0);
#pragma unroll 1
  for (int column = 0; column < COLUMNS; column += STEP) {
    Panel* own = panels[column / STEP % 2];
    own[0].store(of_rows);
    own[1].store(of_cols);
    __syncthreads();
    fetch(column + STEP);
#pragma unroll
    for (int k = 0; k < STEP; ++k) {
      const Four left[2] = {own[0].at[k][y], own[0].at[k][y + ACROSS]};
      const Four right[2] = {own[1].at[k][x], own[1].at[k][x + ACROSS]};
#pragma unroll
      for (int i = 0; i < 64; ++i) {
        sums[i / 8][i / 4 % 2].at[i % 4] += left[i / 32].at[i / 8 % 4] * right[i / 4 % 2].at[i % 4];
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int64 row = first_row + 4 * (y + i / 8 * ACROSS) + i / 2 % 4;
    cells[(row * tiles_across * SIDE + first_col) / 4 + x + i % 2 * ACROSS] = sums[i / 2][i % 2];
  }
}

// A block takes PICKED entries.
extern "C" __global__ void pick_entries(const OFFSET* __restrict__ indptr,
                                        const int32* __restrict__ indices, int64 rows, int64 stride,
                                        int64 entries, const float* __restrict__ cells,
                                        Result* __restrict__ out) {
  const int64 first = int64(blockIdx.x) * PICKED;
  const int64 last = min(first + PICKED, entries) - 1;
  const int2 range = block_segments(indptr, rows, first, last);
  float values[PICKED / BLOCK];
#pragma unroll
  for (int i = 0; i < PICKED / BLOCK; ++i) {
    const int64 entry = min(first + i * BLOCK + threadIdx.x, last);
    values[i] = cells[segment_of(indptr, range.x, range.y, entry) * stride + indices[entry]];
  }
#pragma unroll
  for (int i = 0; i < PICKED / BLOCK; ++i) {
    if (first + i * BLOCK + threadIdx.x <= last) {
      narrow(values[i], out[first + i * BLOCK + threadIdx.x]);
    }
  }
}
