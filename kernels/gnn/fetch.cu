// Finds which nodes of a sample are not cached, and reads their rows of WIDTH floats from pinned
// host memory. The misses stay nearly in ascending order, in which the bus is fastest.

#include "common/block.cuh"
#include "common/vectors.cuh"

constexpr int VECTORS = WIDTH / VECTOR;

// A thread for each node of the last level. A miss gets a row of the table from `cached` on.
extern "C" __global__ void list_misses(const int32* nodes, int32* counts, int64 level, int64 cached,
                                       int64 room, int32* places, int32* missed) {
  __shared__ int32 start;
  const int32 node = global_thread() < counts[level] ? nodes[global_thread()] : -1;
  const bool missing = node >= 0 && places[node] >= cached;
  const int32 through = block_inclusive_sum(missing);
  if (threadIdx.x == BLOCK - 1 && through > 0) {
    start = atomicAdd(counts + level + 1, through);
  }
  __syncthreads();
  if (missing && start + through <= room) {
    missed[start + through - 1] = node;
    places[node] = cached + start + through - 1;
  }
}

// A warp takes IN_FLIGHT rows at a time.
extern "C" __global__ void fetch(const int32* nodes, const int32* counts, int64 number,
                                 const float* features, float* rows) {
  const int64 count = counts[number];
  const int64 stride = int64(gridDim.x) * WARPS * IN_FLIGHT;
  for (int64 first = global_thread() / WARP * IN_FLIGHT; first < count; first += stride) {
    const float* sources[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; ++k) {
      sources[k] = features + int64(nodes[min(first + k, count - 1)]) * WIDTH;
    }
    for (int vector = lane_id(); vector < VECTORS; vector += WARP) {
      Floats<VECTOR> loaded[IN_FLIGHT];
#pragma unroll
      for (int k = 0; k < IN_FLIGHT; ++k) {
        loaded[k] = Floats<VECTOR>::load(sources[k] + vector * VECTOR);
      }
#pragma unroll
      for (int k = 0; k < IN_FLIGHT; ++k) {
        if (first + k < count) {
          loaded[k].store(rows + (first + k) * WIDTH + vector * VECTOR);
        }
      }
    }
  }
}
