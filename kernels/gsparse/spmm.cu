// Generalized SpMM and attention: reduces the messages of each row's entries.
//
// walk.cuh says who loads what. Reductions live in registers. A team's groups merge theirs by
// shuffles; the pieces of a split row leave theirs in `partials` for merge_pieces.
// An empty row gives 0. `notes` may get the winning edges (or -1), or a softmax's levels.
//
// The generated operator and schedule come before this file.

#include "gsparse/reducers.cuh"
#include "gsparse/walk.cuh"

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

struct RowSink {
  const Place (&places)[SPAN];
  Result* out;
  Note* notes;
  Running* partials;
  Running running[ROWS][SPAN];

  __device__ void take(bool live, int, int row, int64 entry, const Arguments (&arguments)[SPAN]) {
#pragma unroll
    for (int step = 0; step < SPAN; ++step) {
      if (live) {
        running[row][step].add(arguments[step], entry);
      }
    }
  }

  __device__ void end_flight(int) {}

  __device__ void end_batch(const Task&, uint32) {}

  __device__ void finish(const Task& task) {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
#pragma unroll
      for (int step = 0; step < SPAN; ++step) {
        Running& own = running[row][step];
#pragma unroll
        for (int distance = LANES; distance < TEAM; distance *= 2) {
          own.merge(shuffle_xor(own, distance));
        }
        if (way() != 0 || row >= task.rows()) {
          continue;
        }
        if (task.target >= 0) {
          write_row(own, task.target + row, task.length, places[step], out, notes);
        } else if (places[step].real) {
          partials[int64(~task.target) * VECTORS + places[step].column / VECTOR] = own;
        }
      }
    }
  }
};

extern "C" __global__ void __launch_bounds__(BLOCK, MIN_BLOCKS)
    reduce_rows(WORK_PARAMETERS, Result* out, Note* notes, uint4* partials) {
  const Work work = WORK(SLICES);
  Place places[SPAN];
  find_places<WIDTH>(work.slice * SLICE, WIDTH, places);
  walk_panel(work, places,
             [&] { return RowSink{places, out, notes, reinterpret_cast<Running*>(partials)}; });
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
#pragma unroll
  for (int distance = ACROSS; distance < WARP; distance *= 2) {
    running.merge(shuffle_xor(running, distance));
  }
  const Place place{vector * VECTOR, min(VECTOR, WIDTH - vector * VECTOR),
                    wanted == item && lane_id() < ACROSS};
  write_row(running, row, length, place, out, notes);
}
