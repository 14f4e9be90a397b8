// The `sort` accumulator, for rows of at most TEAM * ITEMS products.
//
// A team reads all products of its row into registers, once, and sorts them there (radix.cuh).
// Time and memory go by the products, however wide the row is.
#include "spgemm/gather.cuh"

template <bool VALUES>
__device__ inline Terms terms_of(const Factors& factors, int32 row) {
  const auto whole = [](Entries list) { return list; };
  return gather<VALUES>(factors, factors.a.row(row), team_memory<Batch>(), whole);
}

#if !FILLING
extern "C" __global__ void __launch_bounds__(BLOCK) count(COUNT_PARAMETERS) {
  if (global_team() >= row_count) {
    return;
  }
  const int32 row = rows[global_team()];
  const Terms terms = terms_of<false>(FACTORS, row);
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
  const Terms terms = terms_of<true>(FACTORS, row);
  write_sorted(terms, team_memory<RadixMemory>(), out);
}
#endif
