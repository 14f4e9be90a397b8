// The `bitmap` accumulator, for rows of any size.
//
// A block reads a window's products twice. The first time it puts their columns into a ranked set,
// and the second time it adds each value at its column's rank. The set and the sums share the
// block's shared memory. If a window has more columns than there is room for, it ends early.
#include "spgemm/ranks.cuh"
#include "spgemm/windows.cuh"

constexpr int32 COLUMNS_A_BYTE = WORD_NUMBERS / sizeof(uint32);

static_assert(ROOM_BYTES >= 8 * 2 * QUAD_NUMBERS * sizeof(Value), "a window must make progress");
static_assert(ROOM_BYTES / sizeof(Value) < 1 << WORD_NUMBERS);
static_assert(ROOM_BYTES * COLUMNS_A_BYTE <= WIDEST_WINDOW);

// All that is left if that fits, and else a window that should fill 7/8 of the room.
__device__ inline int32 window_width(int32 span, int32 size) {
  const int64 bytes = span / COLUMNS_A_BYTE + sizeof(uint4) + int64(size) * sizeof(Value);
  return bytes <= ROOM_BYTES ? span : (span - 1) / int32(bytes / (ROOM_BYTES / 8 * 7) + 1) + 1;
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) fill(FILL_PARAMETERS) {
  __shared__ int2 early_end;  // Its width and its size.
  WindowMemory& memory = team_memory<WindowMemory>();
  Piece piece(FACTORS, rows, cols, pieces);
  Output out = Output{c_columns, c_values} + piece.first_place(c_offsets, pieces, notes);
  int32 left = pieces > 1 ? notes[blockIdx.x] : c_offsets[piece.row + 1] - c_offsets[piece.row];
  for (int32 widest = WIDEST_WINDOW; left > 0;) {
    const int32 width = min(window_width(piece.span(), left), widest);
    const RankedSet set(memory.room, width - 1);
    Value* sums = reinterpret_cast<Value*>(memory.room + set.quad_count);
    const int32 capacity = (ROOM_BYTES - set.quad_count * sizeof(uint4)) / sizeof(Value);
    set.clear();
    piece.visit_window<true, false>(memory.batch, width, [&](uint32 column, Value) {
      set_bit(set.word_of(column), set.bit_of(column));
    });

    // The columns pass through the place of the sums, so that they leave in whole sectors.
    const auto column_at = [&](int32 rank) -> int32& {
      return *reinterpret_cast<int32*>(sums + rank);
    };
    const int32 found = set.count([&](int32 first, uint64 bits, int32 rank) {
      if (rank + __popcll(bits) <= capacity) {
        for (; bits != 0; bits &= bits - 1) {
          column_at(rank++) = piece.left.low + first + __ffsll(bits) - 1;
        }
      } else if (rank <= capacity) {
        early_end = make_int2(first, rank);
      }
    });
    __syncthreads();
    const int32 done_width = found > capacity ? early_end.x : width;
    const int32 size = found > capacity ? early_end.y : found;
#pragma unroll 2
    for (int32 i = threadIdx.x; i < size; i += BLOCK) {
      __stcs(out.columns + i, column_at(i));
      memset(&sums[i], 0, sizeof(Value));
    }

    piece.visit_window<true, true, true>(memory.batch, width, [&](int32 column, Value value) {
      if (column < done_width) {
        atomicAdd(&sums[set.rank(column)], value);
      }
    });
#pragma unroll 2
    for (int32 i = threadIdx.x; i < size; i += BLOCK) {
      __stcs(out.values + i, sums[i]);
    }
    __syncthreads();
    out = out + size;
    left -= size;
    widest = 2 * done_width;
    piece.advance(done_width, size);
  }
}
