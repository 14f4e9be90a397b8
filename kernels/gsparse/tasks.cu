// Cuts a pattern into tasks: first the pieces of its long rows, and then all other rows.
//
// A thread takes one row or task. Macros: OFFSET, the type of `indptr`.

#include "common/search.cuh"
#include "gsparse/task.cuh"

// Beyond so many pieces of one row, merging them would take longer than summing them.
constexpr int32 MOST_PIECES = 1 << 12;

// Of the rows before one. Both are summed as one int64.
struct alignas(8) Before {
  int32 pieces;
  int32 split_rows;
};

// A long row gets a power of two of equal pieces, so that pieces of unlike rows line up.
extern "C" __global__ void count_pieces(const OFFSET* indptr, int64 rows, int64 split,
                                        Before* before) {
  const int64 row = global_thread() - 1;
  if (row < rows) {
    const int64 length = row < 0 ? 0 : indptr[row + 1] - indptr[row];
    int32 pieces = 1;
    while (pieces < MOST_PIECES && pieces * split < length) {
      pieces *= 2;
    }
    before[row + 1] = pieces > 1 ? Before{pieces, 1} : Before{};
  }
}

// Keys sort by cluster, then by the stretch of the columns that a piece covers, then longest first.
struct Table {
  Task* tasks;
  int32* rows;
  int64* keys;
  const int32* labels;

  __device__ void write(int64 number, Task task, int32 row, int32 stretch) const {
    tasks[number] = task;
    rows[number] = row;
    keys[number] =
        (labels ? int64(labels[row]) << 32 : 0) - (stretch << 16 | min(task.length, 0xffff));
  }
};

#define TABLE_PARAMETERS                                                                     \
  const OFFSET *indptr, int64 rows, const Before *before, int64 pieces, const int32 *labels, \
      int64 labelled, Task *tasks, int32 *task_rows, int64 *keys
#define TABLE (Table{tasks, task_rows, keys, labelled ? labels : nullptr})

extern "C" __global__ void write_pieces(TABLE_PARAMETERS, int32* piece_rows, int32* piece_starts) {
  const int64 piece = global_thread();
  if (piece >= pieces) {
    return;
  }
  const int32 row = last_not_above([=](int32 i) { return before[i].pieces; }, 0, rows - 1, piece);
  const int32 count = before[row + 1].pieces - before[row].pieces;
  const int32 number = piece - before[row].pieces;
  const int64 length = indptr[row + 1] - indptr[row];
  const int64 begin = length * number / count;
  const int64 end = length * (number + 1) / count;
  TABLE.write(piece, Task::of(indptr[row] + begin, 1, ~piece, end - begin), row, count + number);
  piece_rows[piece] = row;
  if (number == 0) {
    piece_starts[before[row].split_rows + 1] = piece + count;
  }
}

// A task for each group of rows that is not split. Unless `grouped`, each row is a group.
extern "C" __global__ void write_rows(TABLE_PARAMETERS, const int32* leaders, int64 grouped,
                                      int64 groups) {
  const int64 group = global_thread();
  if (group >= groups) {
    return;
  }
  const int32 row = grouped ? leaders[group] : group;
  const int32 end = !grouped ? row + 1 : group + 1 < groups ? leaders[group + 1] : rows;
  const int32 earlier = pieces ? before[row].split_rows : 0;
  if (!pieces || before[row + 1].split_rows == earlier) {
    const Task task = Task::of(indptr[row], end - row, row, indptr[row + 1] - indptr[row]);
    TABLE.write(pieces + group - earlier, task, row, 0);
  }
}

// For packed.cu. Think of all rows and entries in one line: a task has the rows that begin in one
// `window` of it. No split row is shorter than that, so only the last of them can be one.
extern "C" __global__ void write_runs(TABLE_PARAMETERS, int64 runs, int64 window) {
  const int64 run = global_thread();
  if (run >= runs) {
    return;
  }
  const auto rows_before = [=](int64 item) {
    return last_not_above([=](int32 i) { return int64(indptr[i - 1]) + i; }, 0, rows, item);
  };
  const int32 first = rows_before(run * window);
  int32 end = rows_before((run + 1) * window);
  end -= pieces && end > first && before[end].pieces != before[end - 1].pieces;
  tasks[pieces + run] = Task::of(indptr[first], end - first, first, indptr[end] - indptr[first]);
}
