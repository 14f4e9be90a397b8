// What a plan computes from the pattern: statistics, clusters, twin rows, and marked indices.
//
// Macros: OFFSET, the type of `indptr`.

#include "common/block.cuh"
#include "common/search.cuh"
#include "gsparse/task.cuh"

constexpr float FREE_SHARE = 1.0f / 32;  // A cluster may hold this share of entries unpunished.
constexpr float CROWDING = 2;
constexpr int RESTING = 4;         // One row in so many sits a round out, which ends oscillations.
constexpr float NEAR = 1.0f / 16;  // Of the columns: an entry so close to the diagonal is local.
constexpr int LONGEST_TWIN = 1024;

__device__ inline uint32 scramble(uint32 x) {
  x = (x ^ x >> 16) * 0x7feb352du;
  x = (x ^ x >> 15) * 0x846ca68bu;
  return x ^ x >> 16;
}

// One round of label propagation. A warp polls up to 32 of a row's neighbours, and the row takes
// their commonest label. Ties go by a fixed ranking of labels, which speeds up the first rounds,
// and large clusters lose votes, so that hubs do not flood the graph with one label.
extern "C" __global__ void propagate_labels(const OFFSET* __restrict__ indptr,
                                            const int32* __restrict__ indices, int64 rows,
                                            int64 round, const int32* __restrict__ labels,
                                            const uint64* __restrict__ volumes, int32* new_labels) {
  const int64 row = global_thread() / WARP;
  if (row >= rows) {
    return;
  }
  const uint32 length = indptr[row + 1] - indptr[row];
  const uint32 draw = scramble(uint32(row) * 64 + uint32(round));
  int32 label = labels[row];
  if (length != 0 && draw % RESTING != 0) {
    const uint32 polled = min(length, uint32(WARP));
    const bool polls = lane_id() < polled;
    label = polls ? labels[indices[indptr[row] + (draw / RESTING + lane_id()) % length]] : -1;
    const int votes = __popc(__match_any_sync(ALL_LANES, label));
    uint32 merit = 0;
    if (polls) {
      const float excess = fmaxf(0, float(volumes[label]) / indptr[rows] - FREE_SHARE);
      const float standing = votes + CROWDING * (WARP - polled * excess);
      merit = (uint32(standing * (1 << 19)) + (scramble(label) >> 15)) * WARP + lane_id();
    }
    label = __shfl_sync(ALL_LANES, label, warp_max(merit) % WARP);
  }
  if (lane_id() == 0) {
    new_labels[row] = label;
  }
}

// Adds each row's entries to its label's volume. A hub may give its label to all rows.
extern "C" __global__ void sum_volumes(const OFFSET* indptr, const int32* labels, int64 rows,
                                       uint64* volumes) {
  const int64 row = min(global_thread(), rows - 1);
  uint64 length = global_thread() < rows ? indptr[row + 1] - indptr[row] : 0;
  const uint32 peers = __match_any_sync(ALL_LANES, labels[row]);
  for (uint32 crowd = __ballot_sync(ALL_LANES, __popc(peers) >= WARP / 8); crowd != 0;) {
    const int leader = __ffs(crowd) - 1;
    const bool joins = peers >> leader & 1;
    const uint64 sum = warp_sum(joins ? length : 0);
    length = lane_id() == leader ? sum : joins ? 0 : length;
    crowd &= ~__ballot_sync(ALL_LANES, joins);
  }
  if (length != 0) {
    atomicAdd(&volumes[labels[row]], length);
  }
}

// Whether a row is not empty and has the pattern of the one before, if it is short enough.
__device__ inline bool is_twin(const OFFSET* indptr, const int32* indices, int64 row) {
  const OFFSET first = indptr[row];
  const OFFSET length = indptr[row + 1] - first;
  bool same = row > 0 && length > 0 && length <= LONGEST_TWIN && length == first - indptr[row - 1];
  for (OFFSET i = 0; same && i < length; ++i) {
    same = indices[first + i] == indices[first - length + i];
  }
  return same;
}

extern "C" __global__ void find_twins(const OFFSET* indptr, const int32* indices, int64 rows,
                                      bool* twins) {
  if (global_thread() < rows) {
    twins[global_thread()] = is_twin(indptr, indices, global_thread());
  }
}

// The row and the column of the thread's entry. Those of all threads are spread over the matrix.
__device__ inline int2 sampled(const OFFSET* indptr, const int32* indices, int64 rows) {
  const int64 entry = global_thread() * 0x7fffffff % indptr[rows];
  return make_int2(segment_of(indptr, 0, rows - 1, entry), indices[entry]);
}

// Finds the longest row, and how many sampled entries are local, and in a twin row.
extern "C" __global__ void survey_rows(const OFFSET* indptr, const int32* indices, int64 rows,
                                       int64 cols, uint64* found) {
  uint32 longest = 0;
  for (int64 row = global_thread(); row < rows; row += int64(gridDim.x) * BLOCK) {
    longest = max(longest, uint32(indptr[row + 1] - indptr[row]));
  }
  longest = warp_max(longest);
  if (lane_id() == 0) {
    atomicMax(found, uint64(longest));
  }
  const auto [row, column] = sampled(indptr, indices, rows);
  add_block_sum(found + 1, fabsf(float(row) / rows - float(column) / cols) <= NEAR);
  __syncthreads();
  add_block_sum(found + 2, is_twin(indptr, indices, row));
}

// Counts the sampled entries that stay in their row's cluster, and sums those clusters' volumes.
extern "C" __global__ void survey_clusters(const OFFSET* indptr, const int32* indices, int64 rows,
                                           const int32* labels, const uint64* volumes,
                                           uint64* found) {
  const auto [row, column] = sampled(indptr, indices, rows);
  add_block_sum(found, labels[row] == labels[column]);
  __syncthreads();
  add_block_sum(found + 1, volumes[labels[row]]);
}

// Replaces the indices that their panel's tile holds by the complements of their slots. A tile is
// a range of the columns' positions. Eight lanes take a task.
extern "C" __global__ void mark_indices(const Task* tasks, int64 task_count, int64 panel_tasks,
                                        const int32* indices, const int32* positions,
                                        const int32* tile_starts, int64 tile_rows, int32* marked) {
  const int64 number = global_thread() / 8;
  if (number >= task_count) {
    return;
  }
  const Task task = tasks[number];
  const int32 start = tile_starts[number / panel_tasks];
  for (int64 entry = task.first() + threadIdx.x % 8; entry < task.first() + task.length;
       entry += 8) {
    const int32 index = indices[entry];
    const int32 slot = positions[index] - start;
    marked[entry] = slot >= 0 && slot < tile_rows ? ~slot : index;
  }
}
