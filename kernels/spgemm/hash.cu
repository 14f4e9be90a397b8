// The `hash` accumulator, for rows whose products fall on at most WARP * ITEMS columns.
//
// A warp has a row, and a table in shared memory. Only the distinct columns are sorted.
#include "spgemm/lists.cuh"
#include "spgemm/radix.cuh"

constexpr int SLOTS = 2 * MOST_TERMS;

static_assert((SLOTS & (SLOTS - 1)) == 0);

struct Keys {
  Rest rests[WARP];
  int32 columns[SLOTS];
};

struct Table : Keys {
  Value values[SLOTS];
};

// The column's slot, which it takes if it is new. When the table is full, -1.
__device__ inline int32 slot_of(int32* columns, int32 column, int32& inserted) {
  int32 slot = uint32(column) * 0x9e3779b1u / ((1ull << 32) / SLOTS);
  int32 found = columns[slot];
  for (int32 step = 1; found != column; ++step) {
    if (found == NO_COLUMN && atomicCAS(&columns[slot], NO_COLUMN, column) == NO_COLUMN) {
      ++inserted;
      break;
    }
    if (step == SLOTS) {
      inserted = SLOTS;
      return -1;
    }
    slot = (slot + step) % SLOTS;  // Triangular steps reach every slot.
    found = columns[slot];
  }
  return slot;
}

#if FILLING
// The table's entries, which it moves to its front on the way.
__device__ inline Terms take_terms(Table& table) {
  Terms terms;
  terms.count = 0;
  for (int slot = lane_id(); slot < SLOTS; slot += WARP) {
    const int32 column = table.columns[slot];
    const Value value = table.values[slot];
    const uint32 taken = __ballot_sync(ALL_LANES, column != NO_COLUMN);
    const int32 to = terms.count + __popc(taken & lanes_below());
    __syncwarp();
    if (column != NO_COLUMN) {
      table.columns[to] = column;
      table.values[to] = value;
    }
    terms.count += __popc(taken);
  }
  __syncwarp();
#pragma unroll
  for (int i = 0; i < ITEMS; ++i) {
    const int32 slot = i * WARP + lane_id();
    terms.columns[i] = slot < terms.count ? table.columns[slot] : NO_COLUMN;
    terms.values[i] = slot < terms.count ? table.values[slot] : 0;
  }
  __syncwarp();
  return terms;
}

extern "C" __global__ void __launch_bounds__(BLOCK) fill(FILL_PARAMETERS) {
  const int32 row = row_of_warp(rows, row_count);
  if (row == NO_ROW || c_offsets[row] == c_offsets[row + 1]) {
    return;
  }
  Table& table = team_memory<Table>();
  team_fill(table.columns, sizeof(table.columns), NO_COLUMN, NO_COLUMN);
  team_fill(table.values, sizeof(table.values));
  visit_lists<true>(FACTORS, FACTORS.a.row(row), table.rests, [&](int32 column, Value value) {
    int32 inserted = 0;
    if (column != NO_COLUMN) {
      table.values[slot_of(table.columns, column, inserted)] += value;
    }
  });
  const Output out = Output{c_columns, c_values} + c_offsets[row];
  write_sorted(take_terms(table), team_memory<RadixMemory>(), out);
}
#else
extern "C" __global__ void __launch_bounds__(BLOCK) count(COUNT_PARAMETERS) {
  const int32 row = row_of_warp(rows, row_count);
  if (row == NO_ROW) {
    return;
  }
  Keys& keys = team_memory<Keys>();
  team_fill(keys.columns, sizeof(keys.columns), NO_COLUMN, NO_COLUMN);
  int32 inserted = 0;
  const auto insert = [&](int32 column, Value) {
    if (column != NO_COLUMN) {
      slot_of(keys.columns, column, inserted);
    }
  };
  const auto fits = [&] { return warp_add(inserted) <= MOST_TERMS; };
  visit_lists<false>(FACTORS, FACTORS.a.row(row), keys.rests, insert, fits);
  const int32 size = warp_add(inserted);
  note_size(size, size <= MOST_TERMS, c_offsets, rows, notes);
}
#endif
