// Numbers a simple undirected graph's vertices by falling degree, and points each edge at its
// smaller end. No out-list is then longer than about sqrt(2 * edges).
//
// The passes over edges give a thread to an entry and find its row by search, so a hub costs no
// more than its share. Out-lists are stored in chunks of CHUNK ids; the last chunk is filled up
// with the list's own vertex, which is larger than any of its targets.
//
// Macros: OFFSET, the type of the input's offsets; CHUNK; IN_LISTS; SPAN, the entries of one block.

#include "common/block.cuh"
#include "common/search.cuh"
#include "triangles/oriented.cuh"

constexpr int CLASS_BITS = 1;  // Degrees that agree in this many bits after the first are tied.
constexpr int LABEL_BITS = 24;
constexpr int LABEL_HOPS = 2;

extern "C" __global__ void count_hubs(const OFFSET* indptr, int64 vertices, int64 degree,
                                      uint64* hubs) {
  uint32 own = 0;
  for (int64 vertex = global_thread(); vertex < vertices; vertex += int64(gridDim.x) * BLOCK) {
    own += indptr[vertex + 1] - indptr[vertex] > degree;
  }
  add_block_sum(hubs, own);
}

// A vertex's sort key: its degree class, then its least neighbour. Vertices that share a
// neighbour so become close in the order, and find each other's lists in the cache.
extern "C" __global__ void order_keys(const OFFSET* indptr, const int32* indices, int64 vertices,
                                      uint32* keys) {
  const int64 vertex = global_thread();
  if (vertex >= vertices) {
    return;
  }
  const uint32 degree = indptr[vertex + 1] - indptr[vertex];
  if (degree == 0) {
    keys[vertex] = 0xffffffffu;
    return;
  }
  int32 label = vertex;
  for (int hop = 0; hop < LABEL_HOPS; ++hop) {
    label = min(label, indices[indptr[label]]);
  }
  const int zeros = __clz(degree);
  const uint32 fraction = (~degree << zeros) >> (31 - CLASS_BITS);
  const uint32 degree_class = ((zeros - 1) << CLASS_BITS) + fraction;
  const int excess_bits = max(0, 32 - __clz(int32(vertices)) - LABEL_BITS);
  keys[vertex] = (degree_class << LABEL_BITS) + (label >> excess_bits);
}

extern "C" __global__ void invert_order(const int64* order, int64 vertices, int32* rank) {
  const int64 position = global_thread();
  if (position < vertices) {
    rank[order[position]] = position;
  }
}

// Rewrites each row in ranks: its out-neighbours from the front and, if IN_LISTS, its
// in-neighbours from the back. Counts the former in sides[2 * row].
extern "C" __global__ void split_rows(const OFFSET* __restrict__ indptr,
                                      const int32* __restrict__ indices,
                                      const int32* __restrict__ rank, int64 vertices, int64 entries,
                                      int32* sides, int32* split) {
  const int64 first = int64(blockIdx.x) * SPAN;
  const int64 end = min(first + SPAN, entries);
  const int2 rows = block_segments(indptr, vertices, first, end - 1);
  for (int64 base = first; base < end; base += BLOCK) {
    const int64 entry = min(base + threadIdx.x, end - 1);
    const int32 neighbour = rank[indices[entry]];
    const uint32 row = segment_of(indptr, rows.x, rows.y, entry);
    const bool inward = neighbour > rank[row];
    const bool wanted = base + threadIdx.x < end && (IN_LISTS || !inward);
    const int32 place = take_ticket(sides, wanted ? 2 * row + inward : NO_TICKET);
    if (wanted) {
      split[inward ? indptr[row + 1] - 1 - place : indptr[row] + place] = neighbour;
    }
  }
}

// Each vertex's chunks and in-degree, one place on: their running sums are offsets.
extern "C" __global__ void list_sizes(const OFFSET* indptr, const int64* order, const int2* sides,
                                      int64 vertices, int32* chunks, int32* in_degrees,
                                      Place* places) {
  const int64 vertex = global_thread();
  if (vertex == 0) {
    chunks[0] = 0;
    in_degrees[0] = 0;
  }
  if (vertex < vertices) {
    const int64 row = order[vertex];
    const int2 degrees = sides[row];
    chunks[vertex + 1] = (degrees.x + CHUNK - 1) / CHUNK;
    in_degrees[vertex + 1] = degrees.y;
    places[vertex] = Place{uint32(indptr[row]), degrees.x};
  }
}

// Writes the out-lists in ascending order. An id's place is the number of smaller ids in its list:
// quadratic, but no more work than any search for triangles does afterwards.
extern "C" __global__ void sort_lists(const int32* __restrict__ split,
                                      const Place* __restrict__ places,
                                      const int32* __restrict__ starts, int64 vertices, int64 slots,
                                      int32* targets, int32* owners) {
  const int64 first = int64(blockIdx.x) * SPAN;
  const int64 end = min(first + SPAN, slots);
  const int2 range = block_segments(starts, vertices, first / CHUNK, (end - 1) / CHUNK);
  for (int64 slot = first + threadIdx.x; slot < end; slot += BLOCK) {
    const int32 vertex = segment_of(starts, range.x, range.y, slot / CHUNK);
    if (slot % CHUNK == 0) {
      owners[slot / CHUNK] = vertex;
    }
    const auto [first_entry, length] = places[vertex];
    const int64 start = int64(starts[vertex]) * CHUNK;
    if (slot - start >= length) {
      targets[slot] = vertex;
      continue;
    }
    const int32* list = split + first_entry;
    const int32 target = list[slot - start];
    int32 place = 0;
#pragma unroll 4
    for (int32 i = 0; i < length; ++i) {
      place += list[i] < target;
    }
    targets[start + place] = target;
  }
}
