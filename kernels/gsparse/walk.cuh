// The loop that all generated operators share: it brings each entry's operands to a sink.
//
// A block takes a panel of consecutive tasks for one slice of the width. A team of TEAM lanes takes
// a task, and loads its indices TEAM at a time. The team is WAYS groups of LANES lanes; each group
// takes every WAYS-th entry, and has the gathers of UNROLL entries in flight. A task of several
// rows (up to ROWS) gathers once for all of them.
//
// A panel's tasks are alike in cluster and length, so they pass through the columns in step and
// meet each other's gathers in the L1 cache. A panel may also have a tile: TILE_ROWS rows of
// operand CACHED, for this slice, in shared memory. The plan has then replaced the indices that
// the tile holds by the complements of their slots.
#pragma once

#include "common/warp.cuh"
#include "gsparse/gather.cuh"
#include "gsparse/task.cuh"

constexpr int WAYS = TEAM / LANES;
constexpr int TEAMS = BLOCK / TEAM;
constexpr int SLICES = (WIDTH + SLICE - 1) / SLICE;

struct Work {
  const Task* __restrict__ tasks;
  const int32* __restrict__ indices;
  const int32* __restrict__ piece_rows;
  const int32* __restrict__ tile_starts;   // For each panel, in `tile_sources`.
  const int32* __restrict__ tile_sources;  // All columns of the matrix, in the order of tiles.
  int64 task_count;
  int32 panel;
  int32 slice;
  Pointers pointers;
};

// What every generated kernel takes first, and the Work that it makes of it. With `sliced`, all
// panels finish one slice before any starts the next, so that a slice can stay in the L2 cache.
#define WORK_PARAMETERS                                                                       \
  const Task *tasks, const int32 *indices, const int32 *piece_rows, const int32 *tile_starts, \
      const int32 *tile_sources, int64 task_count, int64 sliced, OPERAND_PARAMETERS
#define WORK(slices)                                                               \
  Work {                                                                           \
    tasks, indices, piece_rows, tile_starts, tile_sources, task_count,             \
        int32(sliced ? blockIdx.x % (gridDim.x / slices) : blockIdx.x / slices),   \
        int32(sliced ? blockIdx.x / (gridDim.x / slices) : blockIdx.x % slices), { \
      OPERAND_POINTERS                                                             \
    }                                                                              \
  }

__device__ inline int group_lane() {
  return threadIdx.x % LANES;
}

__device__ inline int way() {
  return threadIdx.x % TEAM / LANES;
}

// The lane's vectors of the slice from `first`, in COUNT columns that stop at `end`.
template <int COUNT>
__device__ inline void find_places(int first, int end, Place (&places)[SPAN]) {
#pragma unroll
  for (int step = 0; step < SPAN; ++step) {
    places[step] = place_of<COUNT % SLICE == 0>(first, end, step, group_lane());
  }
}

using CachedOperand = OperandAt<CACHED>;
using CachedBits = Packed<CachedOperand::Element, CachedOperand::by_column ? VECTOR : 1>::Bits;

__device__ inline CachedBits* tile_word(int slot, int step) {
  return reinterpret_cast<CachedBits*>(large_shared()) + (slot * SPAN + step) * LANES +
         group_lane();
}

__device__ inline void fill_tile(const Work& work, const int32* sources,
                                 const Place (&places)[SPAN]) {
#pragma unroll 4
  for (int slot = threadIdx.x / LANES; slot < TILE_ROWS; slot += BLOCK / LANES) {
#pragma unroll
    for (int step = 0; step < SPAN; ++step) {
      const auto* address =
          address_of<CachedOperand>(work.pointers.of[CACHED], sources[slot], places[step]);
      *tile_word(slot, step) = __ldg(reinterpret_cast<const CachedBits*>(address));
    }
  }
  __syncthreads();
}

// What one lane loads of TEAM consecutive entries.
struct Batch {
  int32 index;
  float scalars[ROWS][OPERANDS];
};

__device__ inline Batch load_batch(const Work& work, const Task& task, uint32 base) {
  Batch batch{};
  const uint32 position = base + threadIdx.x % TEAM;
  if (position < uint32(task.length)) {
    const int64 entry = task.first() + position;
    batch.index = load_streaming(reinterpret_cast<const uint32*>(work.indices) + entry);
    for_each_operand([&](auto i, auto op) {
      if constexpr (IS_EDGE_SCALAR<decltype(op)>) {
        using Single = Packed<typename decltype(op)::Element, 1>;
        const auto* values = static_cast<const typename Single::Bits*>(work.pointers.of[i.value]);
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
          if (row == 0 || row < task.rows()) {
            const Single value{load_streaming(values + entry + row * task.length)};
            batch.scalars[row][i.value] = widen(value.at[0]);
          }
        }
      }
    });
  }
  return batch;
}

// Loads the source operands of one entry.
__device__ inline void gather(const Work& work, const int32* tile, int32 index,
                              const Place (&places)[SPAN], Arguments (&arguments)[SPAN]) {
  const bool in_tile = TILE_ROWS > 0 && index < 0;
  for_each_operand([&](auto i, auto op) {
    constexpr int I = decltype(i)::value;
    if constexpr (TILE_ROWS > 0 && I == CACHED) {
#pragma unroll
      for (int step = 0; step < SPAN; ++step) {
        // One load for either memory, and so no branch between the loads in flight.
        const auto* far =
            address_of<CachedOperand>(work.pointers.of[I], uint32(index), places[step]);
        const CachedBits* word =
            in_tile ? tile_word(~index, step) : reinterpret_cast<const CachedBits*>(far);
        unpack<I>(*word, arguments[step]);
      }
    } else if constexpr (decltype(op)::side == SOURCE) {
      const uint32 source = in_tile ? __ldg(tile + ~index) : index;
#pragma unroll
      for (int step = 0; step < SPAN; ++step) {
        load<I>(work.pointers, source, places[step], arguments[step]);
      }
    }
  });
}

// A team's place in a task.
struct Cursor {
  const Work& work;
  const Task& task;
  const Place (&places)[SPAN];
  const Arguments (&own)[ROWS][SPAN];  // The destination's operands.
  const Batch& batch;
  uint32 base;

  // The batch's entries are held by the team's lanes. This is the holder of the group's k-th.
  __device__ static int holder(int k) {
    return k * WAYS + way();
  }

  __device__ bool has(int k, int row) const {
    return k * WAYS < int(task.length - base) - way() && (row == 0 || row < task.rows());
  }

  __device__ int64 entry(int k, int row) const {
    return task.first() + (row * uint32(task.length) + base + holder(k));
  }

  // A lane without an entry holds index 0, which is safe to gather and stays cached.
  __device__ int32 index(int k) const {
    return __shfl_sync(ALL_LANES, batch.index, holder(k), TEAM);
  }

  // Adds the operands of the edge and the destination to those of the source.
  __device__ void complete(int k, int row, Arguments (&arguments)[SPAN]) const {
    for_each_operand([&](auto i, auto op) {
      using Op = decltype(op);
      constexpr int I = decltype(i)::value;
      float scalar = 0;
      if constexpr (IS_EDGE_SCALAR<Op>) {
        scalar = __shfl_sync(ALL_LANES, batch.scalars[row][I], holder(k), TEAM);
      }
#pragma unroll
      for (int step = 0; step < SPAN; ++step) {
        if constexpr (IS_EDGE_SCALAR<Op>) {
          broadcast<I>(scalar, arguments[step]);
        } else if constexpr (Op::side == EDGE) {
          load<I>(work.pointers, has(k, row) ? entry(k, row) : 0, places[step], arguments[step]);
        } else if constexpr (Op::side == DESTINATION) {
#pragma unroll
          for (int element = 0; element < VECTOR; ++element) {
            arguments[step].at[element][I] = own[row][step].at[element][I];
          }
        }
      }
    });
  }
};

// A sink gets each entry's operands, and may want to know of these moments too.
struct IdleSink {
  __device__ void begin_batch(const Cursor&, const int32* tile) {}

  // The batch's first gathers are under way.
  __device__ void begin_taking(const Cursor&) {}

  __device__ void end_flight(int flight) {}

  __device__ void end_batch(const Task&, uint32 base) {}

  __device__ void finish(const Task&) {}
};

// Runs one task on each team of the warp, from its first batch. A sink has
// take(live, flight, k, row, entry, arguments) for the k-th entry in flight; `live` if there is
// one.
template <class Sink>
__device__ inline void walk(const Work& work, const int32* tile, const Task& task, Batch batch,
                            const Place (&places)[SPAN], Sink& sink) {
  const uint32 length = task.length;
  const uint32 longest = TEAM == WARP ? length : warp_max(length);
  Arguments own[ROWS][SPAN] = {};
  for_each_operand([&](auto i, auto op) {
    if constexpr (decltype(op)::side == DESTINATION) {
      const int32 first_row = task.target < 0 ? work.piece_rows[~task.target] : task.target;
#pragma unroll
      for (int row = 0; row < ROWS; ++row) {
#pragma unroll
        for (int step = 0; step < SPAN; ++step) {
          if (row < task.rows()) {
            load<decltype(i)::value>(work.pointers, first_row + row, places[step], own[row][step]);
          }
        }
      }
    }
  });

  for (uint32 base = 0; base < longest; base += TEAM) {
    const Batch upcoming = load_batch(work, task, base + TEAM);
    const Cursor cursor{work, task, places, own, batch, base};
    sink.begin_batch(cursor, tile);
#pragma unroll UNROLLED_FLIGHTS
    for (int flight = 0; flight < LANES / UNROLL; ++flight) {
      if (base + flight * UNROLL * WAYS >= longest) {
        break;
      }
      const int first = flight * UNROLL;
      Arguments gathered[UNROLL][SPAN];
#pragma unroll
      for (int k = 0; k < UNROLL; ++k) {
        gather(work, tile, cursor.index(first + k), places, gathered[k]);
      }
      if (flight == 0) {
        sink.begin_taking(cursor);
      }
#pragma unroll
      for (int k = 0; k < UNROLL; ++k) {
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
          cursor.complete(first + k, row, gathered[k]);
          sink.take(cursor.has(first + k, row), flight, k, row, cursor.entry(first + k, row),
                    gathered[k]);
        }
      }
      sink.end_flight(flight);
    }
    sink.end_batch(task, base);
    batch = upcoming;
  }
}

// Runs the block's panel. `make_sink()` gives a fresh sink, and its `finish(task)` ends a task.
// A panel is ROUNDS tasks for each team.
// A team past the panel's end gets an empty task of no rows.
template <class MakeSink>
__device__ inline void walk_panel(const Work& work, const Place (&places)[SPAN],
                                  MakeSink make_sink) {
  const auto fetch = [&](int round) {
    const int64 number = (int64(work.panel) * ROUNDS + round) * TEAMS + threadIdx.x / TEAM;
    return round < ROUNDS && number < work.task_count ? work.tasks[number] : Task{};
  };
  Task task = fetch(0);
  const int32* tile = nullptr;
  if constexpr (TILE_ROWS > 0) {
    tile = work.tile_sources + work.tile_starts[work.panel];
    fill_tile(work, tile, places);
  }
#pragma unroll 1
  for (int round = 0; round < ROUNDS; ++round) {
    const Task next = fetch(round + 1);
    auto sink = make_sink();
    walk(work, tile, task, load_batch(work, task, 0), places, sink);
    sink.finish(task);
    task = next;
  }
}
