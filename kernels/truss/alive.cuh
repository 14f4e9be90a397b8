// What the peeling kernel knows of the edges that are left.
#pragma once

#include "common/types.cuh"

// Ascending undirected lists, and each entry's edge as its slot in the oriented lists.
// They hold every edge that is alive, and perhaps others.
struct Adjacency {
  const uint32* offsets;
  const int32* neighbours;
  const int32* slots;
};

// An edge's stamp is ALIVE, or the round in which it leaves. Rounds count from 1 to LAST_ROUND, and
// then all stamps are renumbered. A byte an edge keeps most of them in the caches.
constexpr uint8 ALIVE = 0;
constexpr int LAST_ROUND = 254;

// Negative for an edge that left before `round`, 0 for one that leaves in it.
__device__ inline int rounds_left(uint8 stamp, int round) {
  return uint8(stamp - 1) + 1 - round;
}
