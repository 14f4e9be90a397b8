// KTrussExplorer's rounds (Diab, Olabi and El Hajj, HPEC 2020), over its whole design space.
//
// The entries of the graph, in one direction or in both, lie in TILES x TILES tiles, each sorted
// by row and column. One tile is COO with CSR offsets. PARALLEL threads take an entry (u, v), and
// share the tiles of columns in which they merge the lists of u and v. All is in global memory.
// A deleted entry has the column DELETED until the entries are compacted.
//
// Macros: DIRECTED; TILES; PARALLEL; AFFECTED, whether later rounds count only near deletions.

#include "common/block.cuh"
#include "common/search.cuh"

constexpr int32 DELETED = -1;

// Whether a round takes an entry. `marks` has a byte for each vertex, and is unread in the first.
__device__ inline bool at_either(const uint8* marks, int64 round, int32 u, int32 v) {
  return !AFFECTED || round == 0 || marks[u] || marks[v];
}

// Undirected, an entry counts its own triangles, up to the `needed` ones, and `marks` are the
// vertices that lost an edge. Directed, a triangle is found once and credited to its three edges;
// `marks` then take in their neighbours too, and hold both ends of any entry that finds one.
extern "C" __global__ void count_supports(const int32* __restrict__ rows,
                                          const int32* __restrict__ cols,
                                          const int32* __restrict__ starts, int64 entries,
                                          int64 side, const uint8* __restrict__ marks, int64 round,
                                          int64 needed, int32* supports) {
  const int64 entry = global_thread() / PARALLEL;
  if (entry >= entries || cols[entry] == DELETED) {
    return;
  }
  const int32 u = rows[entry];
  const int32 v = cols[entry];
  if (DIRECTED ? !at_either(marks, round, u, u) || !at_either(marks, round, v, v)
               : !at_either(marks, round, u, v)) {
    return;
  }
  const auto lists_of = [=](uint32 vertex) {
    const uint32 band = TILES == 1 ? 0 : vertex / uint32(side);
    return starts + band * (TILES - 1) * side + vertex;
  };
  const int32* of_u = lists_of(u);
  const int32* of_v = lists_of(v);
  int32 found = 0;
  const auto on_common = [&](const int32* a, const int32* b) {
    if (*a == DELETED) {
      return true;
    }
    ++found;
    if (DIRECTED) {
      atomicAdd(supports + (a - cols), 1);
      atomicAdd(supports + (b - cols), 1);
    }
    return DIRECTED || found < needed;
  };
  for (int tile = global_thread() % PARALLEL; tile < TILES && (DIRECTED || found < needed);
       tile += PARALLEL) {
    const int64 at = tile * side;
    merge_lists(cols + of_u[at], cols + of_u[at + 1], cols + of_v[at], cols + of_v[at + 1],
                on_common);
  }
  if (found != 0) {
    atomicAdd(supports + entry, found);
  }
}

// Writes the columns with the weak entries deleted, counts those, and marks their ends in `losing`.
// `lost` holds the marks of the round before. `cols` and `new_cols` may be one array.
extern "C" __global__ void delete_weak(const int32* rows, const int32* cols, const int32* supports,
                                       int64 entries, const uint8* lost, int64 round, int64 needed,
                                       int32* new_cols, uint8* losing, uint64* deleted) {
  const int64 entry = global_thread();
  bool weak = false;
  if (entry < entries) {
    const int32 v = cols[entry];
    weak = v != DELETED && supports[entry] < needed && at_either(lost, round, rows[entry], v);
    if (weak || round == 0) {
      new_cols[entry] = weak ? DELETED : v;
    }
    if (weak && AFFECTED) {
      losing[rows[entry]] = 1;
      losing[v] = 1;
    }
  }
  add_block_sum(deleted, weak);
}

extern "C" __global__ void mark_neighbours(const int32* rows, const int32* cols, int64 entries,
                                           const uint8* lost, uint8* near) {
  const int64 entry = global_thread();
  if (entry < entries && cols[entry] != DELETED && (lost[rows[entry]] || lost[cols[entry]])) {
    near[rows[entry]] = 1;
    near[cols[entry]] = 1;
  }
}

// `places` is the running count of the entries that are not deleted, from 0.
extern "C" __global__ void move_entries(const int32* rows, const int32* cols, const int32* edges,
                                        const int32* places, int64 entries, int32* new_rows,
                                        int32* new_cols, int32* new_edges) {
  const int64 entry = global_thread();
  if (entry < entries && cols[entry] != DELETED) {
    new_rows[places[entry]] = rows[entry];
    new_cols[places[entry]] = cols[entry];
    new_edges[places[entry]] = edges[entry];
  }
}

extern "C" __global__ void write_kept(const int32* cols, const int32* edges, int64 entries,
                                      uint8* kept) {
  const int64 entry = global_thread();
  if (entry < entries && cols[entry] != DELETED) {
    kept[edges[entry]] = 1;
  }
}
