// A block's share of a row of any size: one of `pieces` ranges of its columns, which it takes in
// windows that fit shared memory. A window's part of each list is found by binary search.
#pragma once

#include "spgemm/products.cuh"

static_assert(TEAM == BLOCK);

// A batch has then fewer than 2^31 products.
constexpr int32 WIDEST_WINDOW = 1 << 20;

struct WindowMemory {
  Batch batch;
  uint4 room[(SHARED_BYTES - sizeof(Batch)) / sizeof(uint4)];
};

constexpr int32 ROOM_BYTES = sizeof(WindowMemory::room);

// With `cols` at 0, a block first finds its row's own bounds. With more than one piece, `count`
// leaves the size of each in `notes`.
struct Piece {
  Factors factors;
  int32 row;
  Entries entries;
  Bounds whole;  // Of the row.
  Bounds left;   // What is still to be done of the piece.

  __device__ Piece(const Factors& factors, const int32* rows, int32 cols, uint32 pieces)
      : factors(factors), row(rows[blockIdx.x / pieces]), entries(factors.a.row(row)) {
    left = whole = cols > 0 ? Bounds{0, cols - 1} : bounds_from(0);
    if (pieces > 1) {
      const int64 span = whole.high - whole.low + 1;
      const int64 index = blockIdx.x % pieces;
      left.low = whole.low + span * index / pieces;
      left.high = whole.low + span * (index + 1) / pieces - 1;
    }
  }

  // All columns of one row.
  __device__ Piece(const Factors& factors, const int32* row, int32 cols)
      : factors(factors),
        row(*row),
        entries(factors.a.row(*row)),
        whole{0, cols - 1},
        left(whole) {}

  // Of the row's columns from `column` on.
  __device__ Bounds bounds_from(int32 column) const {
    Bounds own;
#pragma unroll 1
    for (int64 entry = int64(entries.first) + threadIdx.x; entry < entries.end; entry += BLOCK) {
      const Entries list = factors.list(entries, entry);
      const Offset first = column > 0 ? first_above(factors.b, list, column - 1) : list.first;
      if (first < list.end) {
        own.add(factors.b.column(first), factors.b.column(list.end - 1));
      }
    }
    own = team_bounds(own);
    __syncthreads();
    return own;
  }

  __device__ int32 span() const {
    return left.high - left.low + 1;
  }

  __device__ bool done() const {
    return left.low > left.high;
  }

  // The width of the next of as few equal windows as will do.
  __device__ int32 even_width(int32 widest) const {
    return (span() - 1) / ((span() - 1) / widest + 1) + 1;
  }

  // Moves past a window in which `found` columns were. After an empty one it skips the whole gap.
  __device__ void advance(int32 width, int32 found) {
    left.low += width;
    if (found == 0 && !done()) {
      left.low = bounds_from(left.low).low;
    }
  }

  __device__ Entries in_window(Entries list, int32 width) const {
    const int32 high = left.low + (width - 1);
    list.first = left.low > whole.low ? first_above(factors.b, list, left.low - 1) : list.first;
    list.end = high < whole.high ? first_above(factors.b, list, high) : list.end;
    return list;
  }

  // Calls visit(column - first column, value) for the products in the next `width` columns, between
  // two barriers. With AGAIN, the last call was for the same window.
  template <bool FACTORS_TOO, bool VALUES, bool AGAIN = false, class Visit>
  __device__ void visit_window(Batch& batch, int32 width, Visit visit) const {
    const int32 low = left.low;
    const auto trim = [&](Entries list) { return in_window(list, width); };
    const auto visit_relative = [&](int32 column, Value value) { visit(column - low, value); };
    const bool loaded = AGAIN && entries.end - entries.first <= BLOCK;
    __syncthreads();
    for (int64 first = entries.first; first < entries.end; first += BLOCK) {
      if (!loaded) {
        batch.load<FACTORS_TOO>(factors, entries, first, trim);
      }
      const Cursor cursor(batch, entries, first);
      visit_products<VALUES>(factors.b, cursor, batch.products(), visit_relative);
      __syncthreads();
    }
  }

  __device__ void note_size(int32 size, int64* c_offsets, uint32 pieces, int32* sizes) const {
    if (threadIdx.x == 0) {
      atomicAdd(reinterpret_cast<uint64*>(&c_offsets[row + 1]), uint64(size));
      if (pieces > 1) {
        sizes[blockIdx.x] = size;
      }
    }
  }

  __device__ int64 first_place(const int64* c_offsets, uint32 pieces, const int32* sizes) const {
    int64 place = c_offsets[row];
#pragma unroll 1
    for (uint32 before = blockIdx.x % pieces; before > 0; --before) {
      place += sizes[blockIdx.x - before];
    }
    return place;
  }
};

// Most bits are set already where products collide, and a load costs less than an atomic.
__device__ inline void set_bit(uint32* word, uint32 bit) {
  if (!COLLIDING || (*word & bit) == 0) {
    atomicOr(word, bit);
  }
}
