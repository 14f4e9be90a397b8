// Writes the rows' reductions. The pieces of a split row leave theirs in `partials` for
// merge_pieces. An empty row gives 0. `notes` may get the winning edges (or -1), or a softmax's
// levels.
#pragma once

#include "common/warp.cuh"
#include "gsparse/reducers.cuh"

using Running = Reduction<REDUCER, WITH_EDGES>;
static_assert(sizeof(Running) <= PARTIAL_BYTES);

constexpr int VECTORS = (WIDTH + VECTOR - 1) / VECTOR;

template <class Finished>
__device__ inline void write_row(const Finished& running, int64 row, int64 length, Place place,
                                 Result* out, Note* notes) {
  float values[VECTOR];
#pragma unroll
  for (int i = 0; i < VECTOR; ++i) {
    values[i] = length == 0 ? 0 : running.result(i, length);
    if constexpr (WITH_EDGES) {
      if (place.real && i < place.count) {
        notes[row * WIDTH + place.column + i] = running.edges[i];
      }
    }
  }
  if constexpr (WITH_LEVELS) {
    if (place.real && place.column % COLUMNS == 0) {
      notes[row * HEADS + place.column / COLUMNS] = running.log_of_weights();
    }
  }
  store(out, row, place, values);
}

// MERGE_WAYS lanes share a row's pieces for one vector, and adjacent lanes take adjacent vectors.
extern "C" __global__ void merge_pieces(const OFFSET* indptr, const int32* piece_rows,
                                        const int32* piece_starts, int64 split_rows,
                                        const uint4* partials, Result* out, Note* notes) {
  constexpr int ACROSS = WARP / MERGE_WAYS;
  const int64 wanted = global_thread() / WARP * ACROSS + lane_id() % ACROSS;
  const int64 item = min(wanted, split_rows * VECTORS - 1);
  const int32 first = piece_starts[item / VECTORS];
  const int32 end = piece_starts[item / VECTORS + 1];
  const int vector = item % VECTORS;
  const int32 row = piece_rows[first];
  const int64 length = indptr[row + 1] - indptr[row];
  Running running;
#pragma unroll 8
  for (int32 piece = first + lane_id() / ACROSS; piece < end; piece += MERGE_WAYS) {
    running.merge(reinterpret_cast<const Running*>(partials)[int64(piece) * VECTORS + vector]);
  }
  merge_lanes(running, ACROSS);
  const Place place{vector * VECTOR, min(VECTOR, WIDTH - vector * VECTOR),
                    wanted == item && lane_id() < ACROSS};
  write_row(running, row, length, place, out, notes);
}
