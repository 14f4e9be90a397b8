// Counts the triangles among the first `core` vertices on the tensor cores.
//
// The hubs of a skewed graph are densely joined. With their out-lists as the rows of a bit matrix
// L, their triangles are the sum of L * L^T over the entries of L. Every count builds the matrix
// anew, a warp to a row. A block then takes one TILE x TILE piece of the product, and each of its
// warps 64 x 32 sums in registers.
//
// The matrix is stored in slabs of 512 columns, so that a warp loads eight rows as 512 adjacent
// bytes. Only slabs that reach below the diagonal are written or read.
//
// Macros: CHUNK; TILE, which divides `core`; MAX_CORE. Needs compute capability 8.0.

#include "common/binary_mma.cuh"
#include "common/warp.cuh"

constexpr int SLAB = 512;
constexpr int SLAB_WORDS = SLAB / 32;
constexpr int ROW_GROUPS = 8;  // of eight rows, in a warp's piece
constexpr int COLUMN_GROUPS = 4;
constexpr int WARPS_ACROSS = TILE / (8 * COLUMN_GROUPS);
static_assert(WARPS == WARPS_ACROSS * TILE / (8 * ROW_GROUPS) && SLAB % TILE == 0);

__device__ inline int64 word_at(int64 core, int32 row, int32 word) {
  return (word / SLAB_WORDS * core + row) * SLAB_WORDS + word % SLAB_WORDS;
}

extern "C" __global__ void build_core(const int32* __restrict__ starts,
                                      const int32* __restrict__ targets, int64 vertices, int64 core,
                                      uint32* bits) {
  __shared__ uint32 rows[WARPS][MAX_CORE / 32];
  uint32* row = rows[warp_id()];
  const int32 u = global_thread() / WARP;
  const int words = (u / SLAB + 1) * SLAB_WORDS;
  for (int word = lane_id(); word < words; word += WARP) {
    row[word] = 0;
  }
  __syncwarp();
  if (u < vertices) {
    const int4* quads = reinterpret_cast<const int4*>(targets);
    const int32 end = starts[u + 1] * (CHUNK / 4);
    for (int32 quad = starts[u] * (CHUNK / 4) + lane_id(); quad < end; quad += WARP) {
      const int4 loaded = quads[quad];
      const int32 ids[] = {loaded.x, loaded.y, loaded.z, loaded.w};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (ids[i] != u) {
          atomicOr(&row[ids[i] / 32], 1u << ids[i] % 32);
        }
      }
    }
  }
  __syncwarp();
  for (int word = lane_id(); word < words; word += WARP) {
    bits[word_at(core, u, word)] = row[word];
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    count_core(const uint32* __restrict__ bits, int64 core, uint64* total) {
  // Blocks take the tiles on and below the diagonal, the longest products first.
  const int tiles = core / TILE;
  int back = (sqrtf(8.0f * blockIdx.x + 1.5f) - 1) / 2;
  const int tile_v = tiles - 1 - back;
  const int tile_u = tile_v + blockIdx.x - back * (back + 1) / 2;
  const int32 first_u = tile_u * TILE + warp_id() / WARPS_ACROSS * 8 * ROW_GROUPS;
  const int32 first_v = tile_v * TILE + warp_id() % WARPS_ACROSS * 8 * COLUMN_GROUPS;

  int32 sums[ROW_GROUPS / 2][COLUMN_GROUPS][4] = {};
  for (int slab = 0; slab <= first_v / SLAB; ++slab) {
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

  uint32 found = 0;
#pragma unroll
  for (int group = 0; group < ROW_GROUPS; ++group) {
    const int32 u = first_u + 8 * group + lane_id() / 4;
    const uint32 edges = bits[word_at(core, u, first_v / 32)] >> 2 * (lane_id() % 4);
#pragma unroll
    for (int j = 0; j < COLUMN_GROUPS; ++j) {
#pragma unroll
      for (int c = 0; c < 2; ++c) {
        if (edges >> (8 * j + c) & 1) {
          found += sums[group / 2][j][group % 2 * 2 + c];
        }
      }
    }
  }
  add_block_sum(total, found);
}
