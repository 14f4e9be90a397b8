// Generalized SpMM and attention: reduces the messages of each row's entries.
//
// walk.cuh says who loads what. Reductions live in registers, and a team's groups merge theirs by
// shuffles. The generated operator and schedule come before this file.

#include "gsparse/results.cuh"
#include "gsparse/walk.cuh"

struct RowSink : IdleSink {
  const Place (&places)[SPAN];
  Result* out;
  Note* notes;
  Running* partials;
  Running running[ROWS][SPAN];

  __device__ void take(bool live, int, int, int row, int64 entry,
                       const Arguments (&arguments)[SPAN]) {
#pragma unroll
    for (int step = 0; step < SPAN; ++step) {
      if (live) {
        running[row][step].add(arguments[step], entry);
      }
    }
  }

  __device__ void finish(const Task& task) {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
#pragma unroll
      for (int step = 0; step < SPAN; ++step) {
        Running& own = running[row][step];
        merge_lanes(own, LANES, TEAM);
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

#if SHARING > 1
struct Highest {
  float score = Running::LOWEST;

  __device__ void merge(Highest other) {
    score = fmaxf(score, other.score);
  }
};

// For a softmax, where each SHARING adjacent lanes are in one head. They divide a batch's scores
// among them, and hand the weights round by shuffle.
struct Sink : RowSink {
  static constexpr int PARTS = LANES / SHARING;
  Arguments scored[PARTS][SPAN];
  float weights[ROWS][SPAN][PARTS];

  __device__ static int own_entry(int part) {
    return part * SHARING + threadIdx.x % SHARING;
  }

  __device__ void begin_batch(const Cursor& cursor, const int32* tile) {
#pragma unroll
    for (int part = 0; part < PARTS; ++part) {
      gather(cursor.work, tile, cursor.index(own_entry(part)), places, scored[part]);
    }
  }

  __device__ void begin_taking(const Cursor& cursor) {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
#pragma unroll
      for (int part = 0; part < PARTS; ++part) {
        cursor.complete(own_entry(part), row, scored[part]);
#pragma unroll
        for (int step = 0; step < SPAN; ++step) {
          const bool live = cursor.has(own_entry(part), row);
          weights[row][step][part] = live ? score(scored[part][step].at[0]) : Running::LOWEST;
        }
      }
#pragma unroll
      for (int step = 0; step < SPAN; ++step) {
        weigh(running[row][step], weights[row][step]);
      }
    }
  }

  __device__ static void weigh(Running& own, float (&scores)[PARTS]) {
    Highest top{scores[0]};
#pragma unroll
    for (int part = 1; part < PARTS; ++part) {
      top.merge({scores[part]});
    }
    merge_lanes(top, 1, SHARING);
    own.admit(top.score);
#pragma unroll
    for (float& one : scores) {
      one = own.weight_of(one);
    }
  }

  __device__ void take(bool live, int flight, int k, int row, int64,
                       const Arguments (&arguments)[SPAN]) {
    k += flight * UNROLL;
#pragma unroll
    for (int step = 0; step < SPAN; ++step) {
      const float weight =
          __shfl_sync(ALL_LANES, weights[row][step][k / SHARING], k % SHARING, SHARING);
      if (live) {
        running[row][step].add_weighted(arguments[step], weight);
      }
    }
  }
};
#else
struct Sink : RowSink {};
#endif

extern "C" __global__ void __launch_bounds__(BLOCK, MIN_BLOCKS)
    reduce_rows(WORK_PARAMETERS, Result* out, Note* notes, uint4* partials) {
  const Work work = WORK(SLICES);
  Place places[SPAN];
  find_places<WIDTH>(work.slice * SLICE, WIDTH, places);
  walk_panel(work, places,
             [&] { return Sink{{{}, places, out, notes, reinterpret_cast<Running*>(partials)}}; });
}
