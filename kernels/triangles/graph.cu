// Recognises a simple graph, and lists its edges. A thread takes an entry or an edge.
//
// Macros: OFFSET, the type of `indptr`; SPAN, the entries of one block.

#include "common/block.cuh"
#include "common/search.cuh"

// Whether a matrix is a simple graph as it stands: valid, with ascending rows, no diagonal, and the
// mirror image of each entry. Entries above the diagonal seek their images; if those found are half
// of the entries, there are no others. Nothing is read out of bounds, whatever the arrays hold.
// found[0] counts the entries whose image was found, and found[1] is set if anything is amiss.
extern "C" __global__ void find_images(const OFFSET* __restrict__ indptr,
                                       const int32* __restrict__ indices, int64 rows, int64 entries,
                                       uint64* found) {
  bool amiss = indptr[0] != 0 || indptr[rows] != entries;
  for (int64 row = global_thread(); row < rows; row += int64(gridDim.x) * BLOCK) {
    amiss |= indptr[row] > indptr[row + 1];
  }
  const int64 first = int64(blockIdx.x) * SPAN;
  const int64 end = min(first + SPAN, entries);
  const int2 range = block_segments(indptr, rows, first, end - 1);
  uint32 images = 0;
  for (int64 entry = first + threadIdx.x; entry < end && !amiss; entry += BLOCK) {
    const int32 u = segment_of(indptr, range.x, range.y, entry);
    const int32 v = indices[entry];
    amiss = v >= rows || (entry > 0 && entry > indptr[u] && indices[entry - 1] >= v);
    if (!amiss && u < v) {
      const int64 start = indptr[v];
      const int64 stop = indptr[v + 1];
      amiss = start < 0 || stop <= start || stop > entries || stop - start > rows;
      const int32* list = indices + (amiss ? 0 : start);
      images += !amiss && list[segment_of(list, 0, stop - start - 1, u)] == u;
    }
  }
  if (amiss) {
    found[1] = 1;
  }
  add_block_sum(found, images);
}

// Each vertex's larger neighbours, one place on: their running sums are offsets.
extern "C" __global__ void count_upper(const OFFSET* indptr, const int32* indices, int64 vertices,
                                       int32* counts) {
  const int64 u = global_thread() - 1;
  if (u < 0) {
    counts[0] = 0;
  } else if (u < vertices) {
    const int32 degree = indptr[u + 1] - indptr[u];
    counts[u + 1] = degree - 1 - segment_of(indices + indptr[u], -1, degree - 1, u);
  }
}

extern "C" __global__ void list_ends(const OFFSET* __restrict__ indptr,
                                     const int32* __restrict__ indices, int64 vertices,
                                     const int32* __restrict__ starts, int64 edges, int2* ends) {
  const int64 first = int64(blockIdx.x) * SPAN;
  const int64 end = min(first + SPAN, edges);
  const int2 range = block_segments(starts, vertices, first, end - 1);
  for (int64 edge = first + threadIdx.x; edge < end; edge += BLOCK) {
    const int32 u = segment_of(starts, range.x, range.y, edge);
    ends[edge] = make_int2(u, indices[indptr[u + 1] - (starts[u + 1] - edge)]);
  }
}
