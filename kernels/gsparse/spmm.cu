// Generalized SpMM and attention: reduces the messages of each row's entries.
//
// walk.cuh says who loads what. Reductions live in registers, and a team's groups merge theirs by
// shuffles. The generated operator and schedule come before this file.

#include "gsparse/results.cuh"
#include "gsparse/walk.cuh"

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
