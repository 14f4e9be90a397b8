// The `sort` accumulator for rows of any size, whose columns are too far apart for a bitmap.
//
// A block sorts a window of columns at a time. The products of the last window tell how wide the
// next may be, and one that has too many is tried again.
#include "spgemm/gather.cuh"
#include "spgemm/windows.cuh"

// For a column that has more products than the block can hold.
__device__ inline void write_one_column(const Piece& piece, Output out) {
  __shared__ Value sum;
  if (threadIdx.x == 0) {
    sum = 0;
  }
  Value own = 0;
  piece.visit_window<true, true>(team_memory<Batch>(), 1,
                                 [&](int32, Value value) { own += value; });
  atomicAdd(&sum, own);
  __syncthreads();
  if (threadIdx.x == 0) {
    out.store(0, piece.left.low, sum);
  }
}

// Returns the piece's size.
template <bool VALUES>
__device__ inline int32 sort_piece(Piece& piece, Output out) {
  RadixMemory& memory = team_memory<RadixMemory>();
  int32 size = 0;
  for (int64 wanted = piece.span(); !piece.done();) {
    const int32 width = max(min(wanted, int64(piece.span())), 1ll);
    const auto trim = [&](Entries list) {
      list = piece.in_window(list, width);
      return Entries{list.first, list.first + min(list.end - list.first, Offset(WIDEST_WINDOW))};
    };
    const Terms terms = gather<VALUES>(piece.factors, piece.entries, team_memory<Batch>(), trim);
    wanted = int64(width) * (MOST_TERMS / 8 * 7) / max(terms.count, MOST_TERMS / 8);
    const bool fits = terms.count <= MOST_TERMS;
    if (!fits && width > 1) {
      continue;
    }
    int32 found = terms.count > 0;
    if (fits && found > 0) {
      found = VALUES ? write_sorted(terms, memory, out + size)
                     : place<true>(terms, memory.set).distinct;
    } else if (!fits && VALUES) {
      write_one_column(piece, out + size);
    }
    __syncthreads();
    size += found;
    piece.advance(width, found);
  }
  return size;
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) count(COUNT_PARAMETERS) {
  Piece piece(FACTORS, rows, cols, pieces);
  piece.note_size(sort_piece<false>(piece, {}), c_offsets, pieces, notes);
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) fill(FILL_PARAMETERS) {
  Piece piece(FACTORS, rows, cols, pieces);
  sort_piece<true>(piece,
                   Output{c_columns, c_values} + piece.first_place(c_offsets, pieces, notes));
}
