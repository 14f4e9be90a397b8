// The backward pass of out[v] = sum over u of weight(u, v) x[u], where the weights are the softmax
// of score(source_scores[u], target_scores[v]). It gathers each entry's row once.
//
// With g the gradient of `out`, that of an entry's score is weight * (g[v].x[u] - g[v].out[v]).
// A team of LANES lanes takes one head of a task of the transpose, and keeps x[u] and its gradient
// in registers. Each lane works out the weight of one entry of a batch, and is handed that entry's
// dot product. Sums by target, and over the pieces of a split row, are atomic.
//
// The generated score(), by_source() and by_target() come before this file.

#include "common/vectors.cuh"
#include "common/warp.cuh"
#include "gsparse/task.cuh"

constexpr int TEAMS = BLOCK / LANES;
constexpr int WIDTH = HEADS * COLUMNS;

using Vector = Floats<VECTOR>;

struct alignas(16) Note {
  float score;
  float level;
  float mean;  // g[v].out[v]
};

__device__ inline int column_of(int step) {
  return (step * LANES + threadIdx.x % LANES) * VECTOR;
}

// The lane's vector of a head. Lanes past the end get zeros.
__device__ inline Vector own_part(const float* head, int step) {
  return column_of(step) < COLUMNS ? Vector::load(head + column_of(step)) : Vector{};
}

// A team for each target and head. Notes and sums are by head, and then by target.
extern "C" __global__ void note_targets(const float* out, const float* upstream,
                                        const float* target_scores, const float* levels,
                                        int64 targets, Note* notes, float* sums) {
  const int64 wanted = global_thread() / LANES;
  const int64 item = min(wanted, targets * HEADS - 1);
  float mean[1] = {};
#pragma unroll
  for (int step = 0; step < SPAN; ++step) {
    mean[0] += own_part(out + item * COLUMNS, step).dot(own_part(upstream + item * COLUMNS, step));
  }
  const float sum = sum_each<LANES>(mean);
  if (wanted == item && threadIdx.x % LANES == 0) {
    const int64 place = item % HEADS * targets + item / HEADS;
    notes[place] = Note{target_scores[item], levels[item], sum};
    sums[place] = 0;
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, SPAN > 1 ? 1 : 1024 / BLOCK)
    pass_back(const Task* tasks, const int32* indices, const int32* piece_rows, int64 task_count,
              int64 sliced, const float* x, const float* source_scores,
              const float* __restrict__ upstream, const Note* __restrict__ notes, int64 targets,
              float* by_x, float* by_sources, float* by_targets) {
  const uint32 panels = gridDim.x / HEADS;
  const int head = sliced ? blockIdx.x / panels : blockIdx.x % HEADS;
  const int64 panel = sliced ? blockIdx.x % panels : blockIdx.x / HEADS;
  const int64 number = panel * TEAMS + threadIdx.x / LANES;
  const Task task = number < task_count ? tasks[number] : Task{};
  const int64 item = int64(task.target < 0 ? piece_rows[~task.target] : task.target) * HEADS + head;
  const uint32 lane = threadIdx.x % LANES;
  const uint32 length = task.length;
  const uint32 longest = warp_max(length);
  const uint32* own_indices = reinterpret_cast<const uint32*>(indices) + task.first();
  const auto index_at = [&](uint32 i) { return i < length ? load_streaming(own_indices + i) : 0; };
  notes += head * targets;
  by_targets += head * targets;

  const float source_score = source_scores[item];
  float by_score[1] = {};
  Vector own[SPAN];
  Vector sums[SPAN] = {};
  const float* columns[SPAN];
#pragma unroll
  for (int step = 0; step < SPAN; ++step) {
    own[step] = own_part(x + item * COLUMNS, step);
    columns[step] = upstream + head * COLUMNS + min(column_of(step), COLUMNS - VECTOR);
  }

  uint32 index = index_at(lane);
  for (uint32 base = 0; base < longest; base += LANES) {
    const uint32 upcoming = index_at(base + LANES + lane);
    const bool live = base + lane < length;
    const Note note = notes[index];
    const float ends[2] = {source_score, note.score};
    const float weight = __expf(score(ends) - note.level);
    float dot = 0;
#pragma unroll
    for (int flight = 0; flight < LANES / UNROLL; ++flight) {
      if (base + flight * UNROLL >= longest) {
        break;
      }
      Vector gathered[UNROLL][SPAN];
#pragma unroll
      for (int k = 0; k < UNROLL; ++k) {
        const uint32 target = __shfl_sync(ALL_LANES, index, flight * UNROLL + k, LANES);
#pragma unroll
        for (int step = 0; step < SPAN; ++step) {
          gathered[k][step] = Vector::load(columns[step] + uint64(target) * WIDTH);
        }
      }
      float parts[UNROLL] = {};
#pragma unroll
      for (int k = 0; k < UNROLL; ++k) {
        const float its_weight = __shfl_sync(ALL_LANES, weight, flight * UNROLL + k, LANES);
#pragma unroll
        for (int step = 0; step < SPAN; ++step) {
          parts[k] += gathered[k][step].dot(own[step]);
          if (base + flight * UNROLL + k < length) {
            sums[step].add(gathered[k][step], its_weight);
          }
        }
      }
      const float sum = sum_each<LANES>(parts);
      dot = lane / UNROLL == flight ? sum : dot;
    }
    if (live && weight != 0) {
      const float change = weight * (dot - note.mean);
      by_score[0] += change * by_source(ends);
      atomicAdd(by_targets + index, change * by_target(ends));
    }
    index = upcoming;
  }

  const float by_own_score = sum_each<LANES>(by_score);
  if (number >= task_count) {
    return;
  }
  if (lane == 0) {
    atomicAdd(by_sources + item, by_own_score);
  }
#pragma unroll
  for (int step = 0; step < SPAN; ++step) {
    float* place = by_x + item * COLUMNS + column_of(step);
    if (column_of(step) < COLUMNS && task.target < 0) {
      sums[step].add_atomically_to(place);
    } else if (column_of(step) < COLUMNS) {
      sums[step].store(place);
    }
  }
}
