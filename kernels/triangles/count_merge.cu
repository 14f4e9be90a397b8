// Counts triangles the plain way: a thread takes one oriented edge and merges the out-lists of its
// two ends, both in global memory. Needs lists without padding (CHUNK = 1 in orient.cu).

#include "common/block.cuh"
#include "common/search.cuh"

extern "C" __global__ void count_by_merging(const int32* __restrict__ starts,
                                            const int32* __restrict__ targets,
                                            const int32* __restrict__ owners, int64 edges,
                                            uint64* total) {
  const int64 edge = global_thread();
  uint32 found = 0;
  if (edge < edges) {
    const int32 u = owners[edge];
    const int32 v = targets[edge];
    merge_lists(targets + starts[u], targets + edge, targets + starts[v], targets + starts[v + 1],
                [&](const int32*, const int32*) {
                  ++found;
                  return true;
                });
  }
  add_block_sum(total, found);
}
