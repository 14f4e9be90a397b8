// Counts the cliques of the tasks that sift.cu left, or of the records that a launch spilled.
// A warp takes a run of tasks at a time, which often share a matrix, and solves each alone.
//
// Macros: PIVOTING, or else plain search.

#include "clique/pivot.cuh"
#include "clique/plain.cuh"
#include "clique/rows.cuh"

constexpr int MIN_BLOCKS = 3;
constexpr uint64 LONGEST_RUN = 4;
constexpr uint64 RUNS_A_WARP = 32;

__device__ inline void start_row(Stack& stack, const Piece& piece, Row task, int32 k) {
  const Matrix matrix = piece.of(task.root);
  const bool whole = task.row == matrix.size;
  stack = Stack{stack.frames, stack.members, task.root, matrix, 0, k - 2 + whole};
  for (int word = lane_id(); word <= matrix.width(); word += WARP) {
    const uint64 before = columns_before(task.row, word);
    stack.frames[word] = whole || before == 0 ? before : before & matrix.at(task.row, word);
  }
}

__device__ inline void start_record(Stack& stack, const Piece& piece, const uint64* record) {
  const RecordHead head = *reinterpret_cast<const RecordHead*>(record);
  stack = Stack{stack.frames, stack.members, head.root, piece.of(head.root), 0, head.needed};
  for (int word = lane_id(); word <= stack.matrix.width(); word += WARP) {
    stack.frames[word] = word < stack.matrix.width() ? record[HEAD_WORDS + word] : head.pivots;
  }
}

// With no `record_count`, it takes the rows. Each warp has `warp_words` of `scratch`: some for its
// lanes' branches, some for its frames, and the rest for its list of members.
extern "C" __global__ void __launch_bounds__(BLOCK, MIN_BLOCKS)
    search(PIECE_PARAMETERS, SUM_PARAMETERS, const Row* rows, uint64* scratch, int64 warp_words,
           int64 branch_words, int64 frame_words, int64 record_words, int64 capacity,
           const uint64* records, int64 record_count, uint64* new_records) {
  const Piece piece = PIECE;
  Sum sum = SUM;
  const uint64 count = record_count != 0 ? record_count : control->tasks;
  const uint64 run = min(count / (gridDim.x * WARPS * RUNS_A_WARP) + 1, LONGEST_RUN);
  uint64* own = scratch + global_thread() / WARP * warp_words;
  Stack stack{own + branch_words, reinterpret_cast<int32*>(own + branch_words + frame_words)};

  // A warp's first run is fixed, so that a launch with few tasks costs no atomics.
  const uint64 fixed = gridDim.x * WARPS * run;
  Spills spills{control, new_records, capacity, int32(record_words),
                count > fixed ? count - fixed : 0};
  for (uint64 first = (warp_id() * gridDim.x + blockIdx.x) * run; first < count;) {
    for (uint64 task = first; task < min(first + run, count); ++task) {
      __syncwarp();
      if (record_count != 0) {
        start_record(stack, piece, records + task * record_words);
      } else {
        start_row(stack, piece, rows[task], k);
      }
      __syncwarp();
      spills.steps = 0;
      if (PIVOTING) {
        search_by_pivots(stack, reinterpret_cast<Branch*>(own), sum, spills);
      } else {
        search_plainly(stack, sum, spills);
      }
    }
    first = lane_id() == 0 ? atomicAdd(&control->taken, run) : 0;
    first = fixed + __shfl_sync(ALL_LANES, first, 0);
  }
  sum.finish();
}
