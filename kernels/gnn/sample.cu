// Neighbour sampling, uniform and without replacement, and the blocks that layers read.
//
// A level is a set of nodes; the seeds are level 0. In a hop, a thread draws for one node of a
// level, and marks it and what it drew in a bitmap. Listing that bitmap gives the next level, in
// ascending order, and a node's place in it is the number of bits before its own. The levels' sizes
// stay on the GPU, in `counts`, and launches are sized for the largest possible.

#include "common/block.cuh"

constexpr uint64 GOLDEN = 0x9e3779b97f4a7c15ull;

// SplitMix64's hash.
__device__ inline uint64 mixed(uint64 state, uint64 number) {
  uint64 z = state + (number + 1) * GOLDEN;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ z >> 27) * 0x94d049bb133111ebull;
  return z ^ z >> 31;
}

extern "C" __global__ void begin(const int32* seeds, int64 count, int64 hops, int64 words,
                                 int32* nodes, int32* counts, uint32* bits) {
  const int64 i = global_thread();
  if (i < count) {
    nodes[i] = seeds[i];
  }
  if (i < words) {
    bits[i] = 0;
  }
  if (i == 0) {
    counts[0] = count;
    counts[hops + 1] = 0;
  }
}

// Floyd's algorithm. A row of `picks` gets the node, its draws, and then -1.
extern "C" __global__ void draw(const OFFSET* indptr, const int32* __restrict__ indices, int64 seed,
                                int64 step, int64 hop, int64 fanout, const int32* nodes,
                                const int32* counts, int32* picks, uint32* bits) {
  if (global_thread() >= counts[hop]) {
    return;
  }
  const int32 node = nodes[global_thread()];
  const OFFSET first = indptr[node];
  const int32 degree = indptr[node + 1] - first;
  const int count = min(degree, int32(fanout));
  const uint64 state = mixed(mixed(mixed(mixed(0, seed), step), hop), node);
  int32 drawn[MOST_FANOUT];
  for (int turn = 0; turn < count; ++turn) {
    const int32 highest = degree - count + turn;
    const int32 place = degree == count ? turn : __umul64hi(mixed(state, turn), highest + 1);
    bool taken = false;
    for (int earlier = 0; earlier < turn; ++earlier) {
      taken |= drawn[earlier] == place;
    }
    drawn[turn] = taken ? highest : place;
  }
  // Do not ask for unrolling by 5 here: NVRTC 13.0 then runs past `count`.
  for (int turn = 0; turn < count; ++turn) {
    drawn[turn] = indices[first + drawn[turn]];
  }
  int32* row = picks + global_thread() * (1 + fanout);
  for (int slot = 0; slot <= fanout; ++slot) {
    const int32 pick = slot == 0 ? node : slot <= count ? drawn[slot - 1] : -1;
    row[slot] = pick;
    if (pick >= 0) {
      atomicOr(bits + pick / 32, 1u << pick % 32);
    }
  }
}

// A thread for each word, and a total for each block.
extern "C" __global__ void count_bits(const uint32* bits, int64 words, int32* totals) {
  const int32 sum =
      block_inclusive_sum(global_thread() < words ? __popc(bits[global_thread()]) : 0);
  if (threadIdx.x == BLOCK - 1) {
    totals[blockIdx.x] = sum;
  }
}

extern "C" __global__ void list_nodes(const uint32* bits, int64 words, const int32* totals,
                                      int32* before, int32* nodes, int32* counts, int64 level) {
  Total<int32> earlier;
  for (uint32 block = threadIdx.x; block < blockIdx.x; block += BLOCK) {
    earlier.value += totals[block];
  }
  const int64 word = global_thread();
  const uint32 own = word < words ? bits[word] : 0;
  const int32 start = block_merge(earlier).value;
  const int32 first = start + block_inclusive_sum(__popc(own)) - __popc(own);
  if (word < words) {
    before[word] = first;
  }
  if (word == words - 1) {
    counts[level] = first + __popc(own);
  }
  // The warp lists one word at a time, so that its stores are adjacent.
  for (uint32 left = __ballot_sync(ALL_LANES, own != 0); left != 0; left &= left - 1) {
    const int holder = __ffs(left) - 1;
    const uint32 its_bits = __shfl_sync(ALL_LANES, own, holder);
    const int32 its_first = __shfl_sync(ALL_LANES, first, holder);
    if (its_bits >> lane_id() & 1) {
      nodes[its_first + __popc(its_bits & lanes_below())] =
          (word - lane_id() + holder) * 32 + lane_id();
    }
  }
}

// A thread for each slot of a block of `targets` rows: see gnn/blocks.py. With `ranked`, `lookup`
// is what list_nodes left in `before`; else it has each node's place. An empty slot has weight 0.
extern "C" __global__ void link_slots(const OFFSET* indptr, const int32* picks, const int32* counts,
                                      int64 hop, int64 targets, int64 width, int64 for_gcn,
                                      int64 ranked, const uint32* bits, const int32* lookup,
                                      int32* slots, float* weights) {
  const int64 slot = global_thread();
  if (slot >= targets * width) {
    return;
  }
  const int64 target = slot / width;
  const int32 node = target < counts[hop] ? picks[slot] : -1;
  if (node < 0) {
    slots[slot] = 0;
    weights[slot] = 0;
    return;
  }
  slots[slot] =
      ranked ? lookup[node / 32] + __popc(bits[node / 32] & ((1u << node % 32) - 1)) : lookup[node];
  const auto degree_of = [&](int32 one) { return float(indptr[one + 1] - indptr[one]); };
  const float degree = degree_of(picks[target * width]);
  const bool own = slot == target * width;
  float weight = own ? 1 : 1 / fminf(degree, width - 1);
  if (for_gcn) {
    weight *= (own ? 1 : degree) / sqrtf((degree + 1) * (degree_of(node) + 1));
  }
  weights[slot] = weight;
}

// A warp for each node. `logs` has the logarithm of each node's chance to stay out of the sample.
extern "C" __global__ void spread_chances(const OFFSET* indptr, const int32* indices, int64 nodes,
                                          int64 fanout, const float* chances, float* logs) {
  const int64 node = global_thread() / WARP;
  if (node >= nodes || chances[node] == 0) {
    return;
  }
  const int64 first = indptr[node];
  const int64 end = indptr[node + 1];
  const float term = log1pf(-chances[node] * fminf(1, float(fanout) / (end - first)));
  for (int64 entry = first + lane_id(); entry < end; entry += WARP) {
    atomicAdd(logs + indices[entry], term);
  }
}
