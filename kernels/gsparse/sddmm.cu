// Generalized SDDMM: writes each entry's message, in the order of the entries.
//
// walk.cuh says who loads what. The generated operator and schedule come before this file.

#include "gsparse/walk.cuh"

struct EdgeSink : IdleSink {
  const Place (&places)[SPAN];
  Result* out;

  __device__ void take(bool live, int, int, int, int64 entry, const Arguments (&arguments)[SPAN]) {
#pragma unroll
    for (int step = 0; step < SPAN; ++step) {
      float values[VECTOR];
#pragma unroll
      for (int i = 0; i < VECTOR; ++i) {
        values[i] = message(arguments[step].at[i]);
      }
      if (live) {
        store(out, entry, places[step], values);
      }
    }
  }
};

extern "C" __global__ void __launch_bounds__(BLOCK, MIN_BLOCKS)
    map_edges(WORK_PARAMETERS, Result* out) {
  const Work work = WORK(SLICES);
  Place places[SPAN];
  find_places<WIDTH>(work.slice * SLICE, WIDTH, places);
  walk_panel(work, places, [&] { return EdgeSink{{}, places, out}; });
}
