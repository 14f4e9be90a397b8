// Common neighbours among the first `core` vertices, on the tensor cores.
//
// The hubs of a skewed graph are densely joined. With their lists as the rows of a bit matrix B,
// an entry of B * B^T counts the ids that two lists share. A block takes one TILE x TILE piece of
// the product on or below the diagonal, and each of its warps 64 x 32 sums in registers.
//
// Macros: TILE, which divides `core`.
#pragma once

#include "common/binary_mma.cuh"
#include "common/warp.cuh"
#include "triangles/slabs.cuh"

constexpr int ROW_GROUPS = 8;  // of eight rows, in a warp's piece
constexpr int COLUMN_GROUPS = 4;
constexpr int WARPS_ACROSS = TILE / (8 * COLUMN_GROUPS);
static_assert(WARPS == WARPS_ACROSS * TILE / (8 * ROW_GROUPS) && SLAB % TILE == 0);

// A warp's piece of the product.
struct Piece {
  int32 first_u;
  int32 first_v;
  int32 sums[ROW_GROUPS / 2][COLUMN_GROUPS][4] = {};

  // Blocks take the tiles from the right, where a triangular matrix has the longest products.
  __device__ explicit Piece(int64 core) {
    const int back = (sqrtf(8.0f * blockIdx.x + 1.5f) - 1) / 2;
    const int tile_v = core / TILE - 1 - back;
    const int tile_u = tile_v + blockIdx.x - back * (back + 1) / 2;
    first_u = tile_u * TILE + warp_id() / WARPS_ACROSS * 8 * ROW_GROUPS;
    first_v = tile_v * TILE + warp_id() % WARPS_ACROSS * 8 * COLUMN_GROUPS;
  }

  __device__ void multiply(const uint32* __restrict__ bits, int64 core, int slabs) {
    for (int slab = 0; slab < slabs; ++slab) {
      const auto eight_rows = [&](int32 first) {
        const uint32* start = bits + word_at(core, first, slab * SLAB_WORDS);
        return reinterpret_cast<const uint4*>(start)[lane_id()];
      };
      uint4 columns[COLUMN_GROUPS];
#pragma unroll
      for (int j = 0; j < COLUMN_GROUPS; ++j) {
        columns[j] = eight_rows(first_v + 8 * j);
      }
#pragma unroll
      for (int i = 0; i < ROW_GROUPS / 2; ++i) {
        const uint4 low = eight_rows(first_u + 16 * i);
        const uint4 high = eight_rows(first_u + 16 * i + 8);
#pragma unroll
        for (int j = 0; j < COLUMN_GROUPS; ++j) {
          const uint4 b = columns[j];
          mma_and_popcount(sums[i][j], {low.x, low.y}, {high.x, high.y}, {b.x, b.y});
          mma_and_popcount(sums[i][j], {low.z, low.w}, {high.z, high.w}, {b.z, b.w});
        }
      }
    }
  }

  // Calls take(u, v, sum) for this lane's sums at the set bits of B.
  template <class Take>
  __device__ void for_each_edge(const uint32* __restrict__ bits, int64 core, Take take) const {
#pragma unroll
    for (int group = 0; group < ROW_GROUPS; ++group) {
      const int32 u = first_u + 8 * group + lane_id() / 4;
      const uint32 edges = bits[word_at(core, u, first_v / 32)] >> 2 * (lane_id() % 4);
#pragma unroll
      for (int j = 0; j < COLUMN_GROUPS; ++j) {
#pragma unroll
        for (int c = 0; c < 2; ++c) {
          if (edges >> (8 * j + c) & 1) {
            take(u, first_v + 8 * j + 2 * (lane_id() % 4) + c,
                 sums[group / 2][j][group % 2 * 2 + c]);
          }
        }
      }
    }
  }
};
