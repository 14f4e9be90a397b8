// Reads a row's products into its team's registers.
#pragma once

#include "spgemm/products.cuh"
#include "spgemm/radix.cuh"

// Beyond MOST_TERMS, products are only counted, up to 2^30. It ends with a barrier.
template <bool VALUES, class Trim>
__device__ inline Terms gather(const Factors& factors, Entries row, Batch& batch, Trim trim) {
  Flight<VALUES, ITEMS> flight{};
#pragma unroll
  for (int32& column : flight.columns) {
    column = NO_COLUMN;
  }
  Terms terms{};
  for (int64 first = row.first; first < row.end; first += TEAM) {
    batch.load<VALUES>(factors, row, first, trim);
    const int32 own = member_id() / WARP * WARP * ITEMS + lane_id() - terms.count;
    Cursor cursor(batch, row, first);
    flight.load(factors.b, cursor, own, batch.products());
    terms.count = min(uint32(terms.count) + batch.products(), 1u << 30);
    team_sync();
  }
#pragma unroll
  for (int i = 0; i < ITEMS; ++i) {
    terms.columns[i] = flight.columns[i];
    terms.values[i] = flight.product(i);
  }
  return terms;
}
