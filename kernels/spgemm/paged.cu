// The `paged` accumulator, for rows whose columns lie in a few clusters, as a mesh's do.
//
// A warp has a row. A table with a byte for every 32 columns of the row's span leads to a page of
// dense sums, which is handed out at its first product. So nothing is probed, and only the pages
// are sorted. `count` sets a bit for each column, and checks that `fill` will have room.
#include "spgemm/lists.cuh"

constexpr int PAGE = 32;
constexpr int PAGE_STRIDE = PAGE + 3;  // The clusters of a mesh may be a power of two apart.
constexpr int MOST_PAGES = 255;

struct Memory {
  Rest rests[WARP];
  uint4 room[(TEAM_BYTES - sizeof(rests)) / sizeof(uint4)];
};

struct alignas(4) Page {
  uint16 index;  // In the table.
  uint16 size;
};

// Where `fill` keeps what, in bytes of its room. The pages' sums fill all that is left.
struct Layout {
  int32 pages_at;
  int32 sums_at;
  int32 capacity;

  // The table's place later holds two bytes for each entry of the row.
  __device__ Layout(int32 table_size, int32 entries) {
    constexpr int32 ROOM = FILL_BYTES - sizeof(Memory::rests) - 2 * sizeof(uint4);
    constexpr int32 EACH = sizeof(Page) + PAGE_STRIDE * sizeof(Value);
    pages_at = (max(table_size, 2 * entries) + 15) / 16 * 16;
    capacity = min((ROOM - pages_at) / EACH, MOST_PAGES);
    sums_at = pages_at + (capacity * int32(sizeof(Page)) + 15) / 16 * 16;
  }
};

__device__ inline Bounds bounds_of(const Factors& factors, Entries row) {
  Bounds own;
#pragma unroll 1
  for (int64 entry = int64(row.first) + lane_id(); entry < row.end; entry += WARP) {
    const Entries list = factors.list(row, entry);
    if (list.first < list.end) {
      own.add(factors.b.column(list.first), factors.b.column(list.end - 1));
    }
  }
  return warp_bounds(own);
}

#if FILLING
// Writes the touched sums in the order of their columns, by way of a list of their places.
__device__ inline void write_pages(const Value* sums, Page* pages, int32 used, uint16* places,
                                   int32 low, int32 size, Output out) {
  const auto touched_in = [&](int32 page) {
    uint32 bits = 0;
#pragma unroll
    for (int i = 0; i < PAGE; ++i) {
      bits |= uint32(is_touched(sums[page * PAGE_STRIDE + i])) << i;
    }
    return bits;
  };
  uint32 bits = 0;
  int32 page = lane_id();
#pragma unroll 1
  for (; page < used; page += WARP) {
    pages[page].size = __popc(bits = touched_in(page));
  }
  __syncwarp();
  for (bool known = true; (page -= WARP) >= 0; known = false) {
    const int32 index = pages[page].index;
    int32 place = 0;
#pragma unroll 4
    for (int32 other = 0; other < used; ++other) {
      const Page before = pages[other];
      place += before.index < index ? before.size : 0;
    }
    for (bits = known ? bits : touched_in(page); bits != 0; bits &= bits - 1) {
      places[place++] = page * PAGE + __ffs(bits) - 1;
    }
  }
  __syncwarp();
#pragma unroll 1
  for (int32 i = lane_id(); i < size; i += WARP) {
    const uint32 place = places[i];
    const int32 column = low + pages[place / PAGE].index * PAGE + place % PAGE;
    out.store(i, column, sums[place / PAGE * PAGE_STRIDE + place % PAGE]);
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK) fill(FILL_PARAMETERS) {
  const int32 row = row_of_warp(rows, row_count);
  if (row == NO_ROW) {
    return;
  }
  const Entries entries = FACTORS.a.row(row);
  const int32 size = c_offsets[row + 1] - c_offsets[row];
  const Bounds bounds = bounds_of(FACTORS, entries);
  const Layout layout((bounds.high - bounds.low) / PAGE + 1, size);
  Memory& memory = team_memory<Memory>();
  uint8* table = reinterpret_cast<uint8*>(memory.room);  // A page's number plus 1, or 0.
  Page* pages = reinterpret_cast<Page*>(table + layout.pages_at);
  Value* sums = reinterpret_cast<Value*>(table + layout.sums_at);
  team_fill(table, layout.pages_at);
  team_fill(sums, layout.capacity * PAGE_STRIDE * sizeof(Value), UNTOUCHED_LOW, UNTOUCHED_HIGH);

  int32 used = 0;
  visit_lists<true>(FACTORS, entries, memory.rests, [&](int32 column, Value value) {
    const uint32 relative = column - bounds.low;
    const uint32 index = relative / PAGE;
    int32 number = column != NO_COLUMN ? table[index] : 1;
    if (__ballot_sync(ALL_LANES, number == 0) != 0) {
      const bool follows = __shfl_up_sync(ALL_LANES, index, 1) == index && lane_id() > 0;
      const bool opens = number == 0 && !follows;
      const uint32 opening = __ballot_sync(ALL_LANES, opens);
      number = number == 0 ? used + __popc(opening & lanes_below()) + opens : number;
      used += __popc(opening);
      __syncwarp();
      if (opens) {
        table[index] = number;
        pages[number - 1].index = index;
      }
    }
    if (column != NO_COLUMN) {
      Value& sum = sums[(number - 1) * PAGE_STRIDE + relative % PAGE];
      sum = sum + value + Value(0);  // Adding 0 turns -0 into 0.
    }
  });
  const Output out = Output{c_columns, c_values} + c_offsets[row];
  write_pages(sums, pages, used, reinterpret_cast<uint16*>(table), bounds.low, size, out);
}
#else
extern "C" __global__ void __launch_bounds__(BLOCK) count(COUNT_PARAMETERS) {
  const int32 row = row_of_warp(rows, row_count);
  if (row == NO_ROW) {
    return;
  }
  const Entries entries = FACTORS.a.row(row);
  const Bounds bounds = bounds_of(FACTORS, entries);
  const int32 table_size = (bounds.high - bounds.low) / PAGE + 1;
  Memory& memory = team_memory<Memory>();
  uint32* words = reinterpret_cast<uint32*>(memory.room);
  if (table_size > sizeof(memory.room) / sizeof(uint32)) {
    note_size(0, false, c_offsets, rows, notes);
    return;
  }
  team_fill(words, table_size * sizeof(uint32));
  int32 size = 0;
  int32 pages = 0;
  visit_lists<false>(FACTORS, entries, memory.rests, [&](int32 column, Value) {
    const uint32 relative = column - bounds.low;
    const uint32 bit = 1u << relative % PAGE;
    if (column != NO_COLUMN && (words[relative / PAGE] & bit) == 0) {
      pages += atomicOr(&words[relative / PAGE], bit) == 0;
      ++size;
    }
  });
  size = warp_add(size);
  pages = warp_add(pages);
  note_size(size, pages <= Layout(table_size, size).capacity, c_offsets, rows, notes);
}
#endif
