// The work lists that wedge_plan.cu writes and stream.cuh reads.
//
// A triangle u > v > w is found at its middle vertex v: w lies in the out-list of v, and in that
// of u before v. So each edge u -> v is a task of v: to look that prefix up in v's list.
#pragma once

#include "common/types.cuh"

static_assert(CHUNK == 8, "a chunk is one 16-byte load of short ids, or one sector of full ones");

// The copy of the lists in 16 bits holds this for every larger id.
constexpr int32 LARGEST_SHORT_ID = 0xffff;

struct alignas(8) Task {
  int32 first_chunk;  // of u's list
  uint16 chunks;      // that cover the prefix
  uint16 middle;      // the low bits of v, which tell it from its tile's other vertices
};

// One block's work: consecutive tasks, and the middle vertices that they belong to.
struct alignas(8) Tile {
  uint32 first_task;
  uint32 end_task;
  int32 first_vertex;
  int32 last_vertex;
  int32 first_chunk;
  int32 end_chunk;
};
