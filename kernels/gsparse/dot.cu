// SDDMM with a dot product: for each entry and head, the sum of its message over the columns.
//
// walk.cuh says who loads what; here a block's slice lies in one head. A group sums its UNROLL
// entries in flight together. Each lane ends a batch with one entry's sum, and the team stores them
// side by side.
//
// A head wider than a slice takes a launch for each `pass`, with the sums so far in fp32 in
// `carry`. The generated operator and schedule come before this file.

#include "gsparse/walk.cuh"

constexpr int PASSES = (COLUMNS + SLICE - 1) / SLICE;

struct DotSink : IdleSink {
  const Place (&places)[SPAN];
  Result* out;  // Both begin at the block's head.
  float* carry;
  int pass;
  float parts[ROWS][UNROLL] = {};
  float kept[ROWS] = {};

  __device__ void take(bool, int, int k, int row, int64, const Arguments (&arguments)[SPAN]) {
    float sum = 0;
#pragma unroll
    for (int step = 0; step < SPAN; ++step) {
#pragma unroll
      for (int i = 0; i < VECTOR; ++i) {
        if (places[step].real && i < places[step].count) {
          sum += message(arguments[step].at[i]);
        }
      }
    }
    parts[row][k] = sum;
  }

  // A part without an entry holds a stray value, which ends at a lane that stores nothing.
  __device__ void end_flight(int flight) {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      const float sum = sum_each<LANES>(parts[row]);
      if (group_lane() / UNROLL == flight) {
        kept[row] = sum;
      }
    }
  }

  __device__ void end_batch(const Task& task, uint32 base) {
    const uint32 position = base + group_lane() * WAYS + way();
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      if (position < uint32(task.length) && row < task.rows()) {
        const int64 at = (task.first() + (row * task.length + position)) * HEADS;
        const float sum = PASSES > 1 && pass > 0 ? carry[at] + kept[row] : kept[row];
        if (PASSES > 1 && pass < PASSES - 1) {
          carry[at] = sum;
        } else {
          narrow(sum, out[at]);
        }
      }
    }
  }
};

extern "C" __global__ void __launch_bounds__(BLOCK, MIN_BLOCKS)
    dot_edges(WORK_PARAMETERS, Result* out, float* carry, int64 pass) {
  const Work work = WORK(HEADS);
  const int head = work.slice;
  Place places[SPAN];
  find_places<COLUMNS>(head * COLUMNS + pass * SLICE, (head + 1) * COLUMNS, places);
  walk_panel(work, places,
             [&] { return DotSink{{}, places, out + head, carry + head, int(pass)}; });
}
