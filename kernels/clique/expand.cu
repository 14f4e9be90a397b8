// Grows embeddings by one vertex, after GAMMA (Hu, Zou and Özsu, ICDE 2023).
//
// A batch is one level of a prefix tree: each embedding's last vertex, and its parent's place in
// the batch before. Siblings are adjacent and ascend. They are the common out-neighbours of their
// prefix, so an embedding's children are those of its earlier siblings that are in its last
// vertex's out-list. A warp takes an embedding, reads that list in order, wherever it is kept, and
// searches for each id among the siblings.
//
// Macros: PAGE, the ids of a page; PAGED, whether some pages have a copy in `cache`; SCORED_EVERY,
// so that pages are scored from a sample, as atomics on hot ones would take long.

#include "common/block.cuh"
#include "common/search.cuh"

// Of a launch.
struct Counts {
  uint64 children;
  uint64 reads;
  uint64 cached_reads;
};

enum Pass : int64 { COUNT, COUNT_EACH, WRITE };

// For the embeddings from `first` to `end`. COUNT_EACH leaves the numbers of their children in
// `ends`. WRITE needs the running sum of those there, and writes from child `first_child` on.
//
// Roots have no parents: their children are all out-neighbours of at least `least_degree`.
// Any other embedding is grown only if it has `least_siblings` earlier ones.
// No list is longer than `longest`, and so no run of siblings.
extern "C" __global__ void grow(const int32* __restrict__ starts, const int32* __restrict__ degrees,
                                const int32* __restrict__ targets, const int32* __restrict__ cache,
                                const int32* __restrict__ page_places, int64 longest,
                                int64 least_degree, int64 least_siblings, Counts* counts,
                                int64 roots, const int32* __restrict__ vertices,
                                const int32* __restrict__ parents, int64 first, int64 end,
                                int64 pass, int64* ends, int64 first_child, int32* new_vertices,
                                int32* new_parents) {
  Counts own{};
  for (int64 item = first + global_thread() / WARP; item < end; item += gridDim.x * WARPS) {
    const int32 vertex = vertices[item];
    int32 eldest = 0;
    if (!roots) {
      const int32 parent = parents[item];
      const int32 before = max(item - longest, 0ll) - 1;
      eldest = 1 + segment_of(parents, before, item - 1, parent - 1);
    }
    const int64 place = pass == WRITE && item > 0 ? ends[item - 1] : 0;
    const bool barren =
        (!roots && item - eldest < least_siblings) || (pass == WRITE && ends[item] == place);
    const int64 list_end = barren ? 0 : starts[vertex + 1];
    int32 children = 0;
    for (int64 base = barren ? 0 : starts[vertex]; base < list_end; base += WARP) {
      const int64 entry = base + lane_id();
      int32 id = 0;
      bool fits = false;
      if (entry < list_end) {
        const int64 page = PAGED ? page_places[entry / PAGE] : -1;
        id = page >= 0 ? cache[page * PAGE + entry % PAGE] : targets[entry];
        own.reads += 1;
        own.cached_reads += page >= 0;
        fits = roots ? degrees[id] >= least_degree
                     : vertices[segment_of(vertices, eldest, item - 1, id)] == id;
      }
      const uint32 fitting = __ballot_sync(ALL_LANES, fits);
      if (pass == WRITE && fits) {
        const int64 child = place - first_child + children + __popc(fitting & lanes_below());
        new_vertices[child] = id;
        new_parents[child] = item;
      }
      children += __popc(fitting);
    }
    if (pass != WRITE && lane_id() == 0) {
      own.children += children;
      if (pass == COUNT_EACH) {
        ends[item] = children;
      }
    }
  }
  add_block_sum(&counts->children, own.children);
  __syncthreads();
  add_block_sum(&counts->reads, own.reads);
  __syncthreads();
  add_block_sum(&counts->cached_reads, own.cached_reads);
}

// Adds to each page's score the ids that growing the embeddings will read from it.
extern "C" __global__ void score_pages(const int32* __restrict__ starts,
                                       const int32* __restrict__ vertices, int64 count,
                                       uint64* scores) {
  const int64 item = global_thread() * SCORED_EVERY + global_thread() % SCORED_EVERY;
  if (item >= count) {
    return;
  }
  const int64 end = starts[vertices[item] + 1];
  for (int64 entry = starts[vertices[item]]; entry < end; entry += PAGE - entry % PAGE) {
    atomicAdd(scores + entry / PAGE, uint64(min(end - entry, PAGE - entry % PAGE)));
  }
}

// Copies pages to their places in the cache, a block to a page.
extern "C" __global__ void copy_pages(const int32* __restrict__ targets, int64 entries,
                                      const int32* __restrict__ pages,
                                      const int32* __restrict__ page_places, int32* cache) {
  const int64 page = pages[blockIdx.x];
  const int64 place = page_places[page];
  for (int i = threadIdx.x; i < PAGE; i += BLOCK) {
    const int64 entry = page * PAGE + i;
    if (entry < entries) {
      cache[place * PAGE + i] = targets[entry];
    }
  }
}
