// Counts supports where all out-lists are short: LANES threads share a chunk of one, and merge the
// lists of each edge's ends.
//
// Macros: CHUNK; LANES; MARKING (see credit.cuh); MASKED, whether only the edges marked in `mask`
// count.

#include "common/search.cuh"
#include "truss/credit.cuh"

extern "C" __global__ void credit_merged(const int32* __restrict__ starts,
                                         const int32* __restrict__ targets,
                                         const int32* __restrict__ owners, int64 chunks,
                                         const uint32* __restrict__ mask, uint32* results) {
  const int64 chunk = global_thread() / LANES;
  if (chunk >= chunks) {
    return;
  }
  const auto counts = [=](uint32 slot) { return !MASKED || is_marked(mask, slot); };
  const int32 u = owners[chunk];
  const int32* own = targets + starts[u] * CHUNK;
  for (int place = threadIdx.x % LANES; place < CHUNK; place += LANES) {
    const int32* edge = targets + chunk * CHUNK + place;
    const int32 v = *edge;
    if (v == u) {
      break;
    }
    if (edge == own || !counts(edge - targets)) {
      continue;
    }
    int32 found = 0;
    merge_lists(own, edge, targets + starts[v] * CHUNK, targets + starts[v + 1] * CHUNK,
                [&](const int32* a, const int32* b) {
                  const int32 triangle = counts(a - targets) && counts(b - targets);
                  credit(results, a - targets, triangle);
                  credit(results, b - targets, triangle);
                  found += triangle;
                  return true;
                });
    credit(results, edge - targets, found);
  }
}
