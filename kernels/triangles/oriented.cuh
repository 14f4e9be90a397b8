// What orient.cu leaves for other kernels, beside its plain arrays.
#pragma once

#include "common/types.cuh"

// Where a vertex's row is in `split`: its out-neighbours, and right after them its in-neighbours.
// A graph has fewer than 2^31 edges, so an unsigned offset reaches all its entries.
struct alignas(8) Place {
  uint32 first_entry;
  int32 out_degree;
};
