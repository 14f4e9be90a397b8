// SpMM of width 1, where a row is too little work for a team of its own.
//
// A warp takes a run of adjacent rows as one sequence of entries, with UNROLL of them in flight for
// each lane, and leaves their messages in shared memory. Its lanes then share the rows. The piece
// of a long row is reduced in registers. A run has fewer than 2 * SPLIT entries, and no operand may
// be the destination's. The generated operator and schedule come before this file.

#include "gsparse/results.cuh"
#include "gsparse/task.cuh"

constexpr Place ONLY{0, 1, true};

// A gap after every 32, so that rows of even length do not meet in one bank.
__device__ inline int slot_of(int position) {
  return position + position / WARP;
}

// Calls take(position, message) for the lane's entries.
template <class Take>
__device__ inline void visit(const Task& task, const uint32* indices, const Pointers& pointers,
                             Take take) {
  for (uint32 base = lane_id(); base < uint32(task.length); base += UNROLL * WARP) {
    int64 entries[UNROLL];
    uint32 sources[UNROLL];
    Arguments arguments[UNROLL];
#pragma unroll
    for (int k = 0; k < UNROLL; ++k) {
      entries[k] = task.first() + min(base + k * WARP, uint32(task.length - 1));
      sources[k] = __ldcs(indices + entries[k]);
    }
#pragma unroll
    for (int k = 0; k < UNROLL; ++k) {
      for_each_operand([&](auto i, auto op) {
        using Single = Packed<typename decltype(op)::Element, 1>;
        const auto* values = static_cast<const typename Single::Bits*>(pointers.of[i.value]);
        const Single value{decltype(op)::side == EDGE ? __ldcs(values + entries[k])
                                                      : __ldg(values + sources[k])};
        arguments[k].at[0][i.value] = widen(value.at[0]);
      });
    }
#pragma unroll
    for (int k = 0; k < UNROLL; ++k) {
      if (base + k * WARP < uint32(task.length)) {
        take(base + k * WARP, arguments[k]);
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, MIN_BLOCKS)
    reduce_runs(const Task* __restrict__ tasks, const uint32* __restrict__ indices,
                const OFFSET* __restrict__ indptr, int64 task_count, OPERAND_PARAMETERS,
                Result* out, Note* notes, uint4* partials) {
  static_assert(WIDTH == 1 && sizeof(Running) == sizeof(float));
  __shared__ float all_messages[WARPS][2 * SPLIT + 2 * SPLIT / WARP];
  const int64 number = global_thread() / WARP;
  if (number >= task_count) {
    return;
  }
  const Task task = tasks[number];
  const Pointers pointers{{OPERAND_POINTERS}};
  if (task.target < 0) {
    Running running;
    visit(task, indices, pointers, [&](int, const Arguments& one) { running.add(one, 0); });
    merge_lanes(running);
    if (lane_id() == 0) {
      reinterpret_cast<Running*>(partials)[~task.target] = running;
    }
    return;
  }

  const int shift = max(0, __clz(max(task.rows() - 1, 0)) - __clz(WARP - 1));
  const int team = 1 << shift;
  const auto bounds_of = [&](int row) {
    const OFFSET* own = indptr + task.target;
    return make_int2(own[min(row, task.rows())] - task.first(),
                     own[min(row + 1, task.rows())] - task.first());
  };
  int2 bounds = bounds_of(lane_id() >> shift);
  Running* messages = reinterpret_cast<Running*>(all_messages[warp_id()]);
  visit(task, indices, pointers, [&](int position, const Arguments& one) {
    Running alone;
    alone.add(one, 0);
    messages[slot_of(position)] = alone;
  });
  __syncwarp();

  const int member = lane_id() & (team - 1);
  for (int first = 0; first < task.rows(); first += WARP) {
    const int row = first + (lane_id() >> shift);
    const int2 upcoming = bounds_of(row + WARP);
    Running running;
#pragma unroll 2
    for (int position = bounds.x + member; position < bounds.y; position += team) {
      running.merge(messages[slot_of(position)]);
    }
    merge_lanes(running, 1, team);
    if (member == 0 && row < task.rows()) {
      write_row(running, task.target + row, bounds.y - bounds.x, ONLY, out, notes);
    }
    bounds = upcoming;
  }
}
