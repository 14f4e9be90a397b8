// The `sort` accumulator, for rows of at most TEAM * ITEMS products.
//
// A team reads all products of its row into registers, once, and sorts them there (radix.cuh).
// Time and memory go by the products, however wide the row is.
#include "spgemm/products.cuh"
#include "spgemm/radix.cuh"

template <bool VALUES>
__device__ inline Terms gather(const Factors& factors, Entries row, Batch& batch) {
  Flight<VALUES, ITEMS> flight{};
#pragma unroll
  for (int32& column : flight.columns) {
    column = NO_COLUMN;
  }
  Terms terms{};
  for (int64 first = row.first; first < row.end; first += TEAM) {
    batch.load<VALUES>(factors, row, first, [](Entries list) { return list; });
    const int32 own = member_id() / WARP * WARP * ITEMS + lane_id() - terms.count;
    Cursor cursor(batch, row, first);
    flight.load(factors.b, cursor, own, batch.products());
    terms.count += batch.products();
    team_sync();
  }
#pragma unroll
  for (int i = 0; i < ITEMS; ++i) {
    terms.columns[i] = flight.columns[i];
    terms.values[i] = flight.product(i);
  }
  return terms;
}

#if !FILLING
extern "C" __global__ void __launch_bounds__(BLOCK) count(COUNT_PARAMETERS) {
  if (global_team() >= row_count) {
    return;
  }
  const int32 row = rows[global_team()];
  const Terms terms = gather<false>(FACTORS, FACTORS.a.row(row), team_memory<Batch>());
  const int32 distinct = place<true>(terms, team_memory<uint4[SET_WORDS / 4]>()).distinct;
  if (member_id() == 0) {
    c_offsets[row + 1] = distinct;
  }
}
#else
extern "C" __global__ void __launch_bounds__(BLOCK) fill(FILL_PARAMETERS) {
  if (global_team() >= row_count) {
    return;
  }
  const int32 row = rows[global_team()];
  const Output out = Output{c_columns, c_values} + c_offsets[row];
  const Terms terms = gather<true>(FACTORS, FACTORS.a.row(row), team_memory<Batch>());
  write_sorted(terms, team_memory<RadixMemory>(), out);
}
#endif
