// Peels a graph whose supports are known, level by level, in one launch of resident blocks.
//
// At level L every edge with at most L triangles leaves, and L takes the place of its support. A
// census of the slots finds the first. Each round then takes the triangles of the edges that leave
// from their other edges, and queues those that fall to L for the next. Of several edges that
// leave one triangle together, that of the lowest slot does so. Where most of the graph leaves at
// once, it is cheaper to count the rest anew, and the kernel does that instead.
//
// No triangles are stored: intersect.cuh finds them as needed, in lists that are compacted whenever
// they have shrunk to SHRINK_PERCENT. All threads hold the same Peeler, and take the same branches.
//
// Macros: CHUNK; SHRINK_PERCENT.

#include "truss/compact.cuh"
#include "truss/costs.cuh"
#include "truss/intersect.cuh"
#include "truss/queue.cuh"

static_assert(CHUNK == 8, "a thread takes a chunk's stamps as one word");

constexpr int WIDE_WAYS = 3;
constexpr int ENTRIES_A_TRIANGLE = 4;  // Typically, in the list of an edge that leaves.

// Of the edges that were alive when a level began.
struct Census {
  uint32 queued = 0;
  uint32 staying = 0;
  int32 least_support = 0x7fffffff;  // of those that stay
  int32 chunks = 0;                  // up to the last that holds any
  float queued_lengths = 0;          // of their owners' lists
  float staying_lengths = 0;
  float staying_supports = 0;

  __device__ void merge(const Census& other) {
    queued += other.queued;
    staying += other.staying;
    least_support = min(least_support, other.least_support);
    chunks = max(chunks, other.chunks);
    queued_lengths += other.queued_lengths;
    staying_lengths += other.staying_lengths;
    staying_supports += other.staying_supports;
  }
};

union ChunkStamps {
  uint64 all;
  uint8 at[CHUNK];

  __device__ uint32 alive() const {
    uint32 bits = 0;
#pragma unroll
    for (int i = 0; i < CHUNK; ++i) {
      bits |= (at[i] == ALIVE) << i;
    }
    return bits;
  }
};

// Room for two compacted copies, the second no larger than SHRINK_PERCENT of the first.
struct Spare {
  uint32* offsets;
  int32* neighbours;
  int32* slots;
  KeptWord* words;
  int64 vertices;
  int64 second_entry;
};

struct Peeler {
  const int32* __restrict__ targets;
  const int32* __restrict__ owners;
  const Hubs hubs;
  const Spare spare;
  const int32 all_chunks;
  const bool keeps_levels;  // Else there is one level, and an edge that left has at most that.
  int32* supports;
  uint8* stamps;

  Grid grid;
  Queue queue;
  Adjacency lists;
  uint32 listed;  // The edges in `lists`.
  int32 chunks;   // No later one holds an edge that is alive.
  int32 level;
  int round = 1;
  uint32 rounds = 0;

  // Calls body(chunk, stamps) for each chunk. It may push to the queue.
  template <class Body>
  __device__ void for_each_chunk(Body body) {
    const auto load = [&](int64 chunk) {
      return ChunkStamps{chunk < chunks ? reinterpret_cast<uint64*>(stamps)[chunk] : ~0ull};
    };
    const int32 stride = gridDim.x * BLOCK;
    ChunkStamps own = load(global_thread());
    for (int32 base = blockIdx.x * BLOCK; base < chunks; base += stride) {
      const int32 chunk = base + threadIdx.x;
      const ChunkStamps upcoming = load(chunk + stride);
      if (chunk < chunks) {
        body(chunk, own);
      }
      queue.flush(base + stride < chunks ? GATHERED / 4 : 1);
      own = upcoming;
    }
  }

  __device__ void store(int32 chunk, ChunkStamps own) const {
    reinterpret_cast<uint64*>(stamps)[chunk] = own.all;
  }

  // Makes the edges that have at most `level` triangles leave in the next round, and queues those
  // that have any. The others leave in this one, which has no other work.
  __device__ Census take_census() {
    Census census;
    queue.clear();
    for_each_chunk([&](int32 chunk, ChunkStamps own) {
      const uint32 alive = own.alive();
      if (alive == 0) {
        return;
      }
      int4* stored = reinterpret_cast<int4*>(supports) + 2 * chunk;
      const int4 low = stored[0];
      const int4 high = stored[1];
      const int32 owner = owners[chunk];
      const float length = lists.offsets[owner + 1] - lists.offsets[owner];
      const int32 counts[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
      uint32 queued = 0;
      uint32 staying = 0;
#pragma unroll
      for (int i = 0; i < CHUNK; ++i) {
        if ((alive >> i & 1) == 0) {
          continue;
        }
        if (counts[i] > level) {
          staying |= 1 << i;
          census.least_support = min(census.least_support, counts[i]);
          census.staying_supports += counts[i];
        } else {
          queued |= (counts[i] != 0) << i;
          own.at[i] = round + (counts[i] != 0);
          if (counts[i] != level && keeps_levels) {
            supports[chunk * CHUNK + i] = level;
          }
        }
      }
      if (staying != alive) {
        store(chunk, own);
      }
      if (queued != 0) {
        queue.push(chunk * CHUNK, queued);
      }
      census.chunks = chunk + 1;
      census.queued += __popc(queued);
      census.staying += __popc(staying);
      census.queued_lengths += __popc(queued) * length;
      census.staying_lengths += __popc(staying) * length;
    });
    census = merge_all(grid.exchange(census), gridDim.x);
    queue.size = census.queued;
    queue.added = 0;
    chunks = census.chunks;
    return census;
  }

  __device__ void next_round() {
    if (++round < LAST_ROUND) {
      return;
    }
    // Beyond `chunks`, the hubs' bit matrix still leads to edges that have left.
    const int32 alive_chunks = chunks;
    chunks = all_chunks;
    for_each_chunk([&](int32 chunk, ChunkStamps own) {
#pragma unroll
      for (int i = 0; i < CHUNK; ++i) {
        own.at[i] = own.at[i] == ALIVE ? ALIVE : max(rounds_left(own.at[i], round), -1) + 2;
      }
      store(chunk, own);
    });
    chunks = alive_chunks;
    round = 2;
    grid.sync();
  }

  __device__ bool worth_compacting(uint32 edges) const {
    return 100ull * edges <= uint64(SHRINK_PERCENT) * listed;
  }

  // Keeps the `edges` that have not left before this round.
  __device__ void compact_lists(uint32 edges) {
    const bool second = lists.slots == spare.slots;
    uint32* offsets = spare.offsets + second * (spare.vertices + 1);
    int32* neighbours = spare.neighbours + second * spare.second_entry;
    int32* slots = spare.slots + second * spare.second_entry;
    compact(grid, lists, owners[chunks - 1] + 1, stamps, round, spare.words, offsets, neighbours,
            slots);
    lists = Adjacency{offsets, neighbours, slots};
    listed = edges;
  }

  __device__ Meeting meeting_of(int32 slot, int32 scanned, int32 other) const {
    const uint32 first = lists.offsets[scanned];
    const uint32 other_first = lists.offsets[other];
    return Meeting{slot,  first,       int32(lists.offsets[scanned + 1] - first),
                   other, other_first, int32(lists.offsets[other + 1] - other_first)};
  }

  // For the queue from `head` on.
  template <int WAYS>
  __device__ void subtract(uint32 head) {
    const auto meet = [&](int32 slot) {
      const int32 triangles = supports[slot];
      const int32 u = owners[slot / CHUNK];
      Meeting m = meeting_of(slot, u, targets[slot]);
      if (m.other_length < m.length) {
        m = Meeting{slot, m.other_first, m.other_length, u, m.first, m.length};
      }
      m.length = triangles == 0 ? 0 : m.length;
      if (triangles != level && keeps_levels) {
        supports[slot] = level;
      }
      return m;
    };
    const auto visit = [&](int32 slot, const int32(&sides)[WAYS][2]) {
      int left[WAYS][2];
#pragma unroll
      for (int i = 0; i < 2 * WAYS; ++i) {
        const int32 side = sides[i / 2][i % 2];
        left[i / 2][i % 2] = side == NO_EDGE ? -1 : rounds_left(stamps[side], round);
      }
      int32 had[WAYS][2];
#pragma unroll
      for (int k = 0; k < WAYS; ++k) {
        const auto outlasts = [&](int s) { return left[k][s] >= (sides[k][s] < slot); };
        const bool ours = outlasts(0) && outlasts(1);
#pragma unroll
        for (int s = 0; s < 2; ++s) {
          had[k][s] = ours && left[k][s] > 0 ? atomicAdd(&supports[sides[k][s]], -1) : 0;
        }
      }
#pragma unroll
      for (int i = 0; i < 2 * WAYS; ++i) {
        if (had[i / 2][i % 2] == level + 1) {
          stamps[sides[i / 2][i % 2]] = round + 1;
          queue.push(sides[i / 2][i % 2]);
        }
      }
    };
    intersect<WAYS>(lists, hubs, queue.slots + head, queue.size - head, meet, visit,
                    [&] { queue.flush(); });
  }

  // Runs rounds until none leaves an edge with `level` triangles or fewer.
  __device__ void finish_level() {
    for (uint32 head = 0; head < queue.size; ++rounds) {
      // A block that has a thread for each entry of its lists is soonest done with one at a time.
      const uint32 edges_each = (queue.size - head - 1) / gridDim.x + 1;
      if (edges_each * (level + 1.0f) * ENTRIES_A_TRIANGLE <= BLOCK) {
        subtract<1>(head);
      } else {
        subtract<WIDE_WAYS>(head);
      }
      head = queue.size;
      queue.publish(grid);
      next_round();
    }
  }

  __device__ static float subtracting_cost(const Census& census) {
    return MEETING_COST * census.queued + census.queued_lengths;
  }

  __device__ bool worth_recounting(const Census& census, float eagerness) const {
    const float share = float(census.staying) / listed;
    const float cost = RECOUNT_START_COST + COMPACT_EDGE_COST * listed +
                       MEETING_COST / 2 * census.staying +
                       ORIENTED_SHARE * share * census.staying_lengths + census.staying_supports;
    return worth_compacting(census.staying) && cost < eagerness * subtracting_cost(census);
  }

  // Drops the queued edges, and counts the supports of the `staying` ones anew.
  __device__ void recount(uint32 staying) {
    next_round();
    queue.clear();
    for_each_chunk([&](int32 chunk, ChunkStamps own) {
      if (const uint32 alive = own.alive()) {
        queue.push(chunk * CHUNK, alive);
        for (uint32 bits = alive; bits != 0; bits &= bits - 1) {
          supports[chunk * CHUNK + __ffs(bits) - 1] = 0;
        }
      }
    });
    queue.publish(grid);
    compact_lists(staying);

    const auto meet = [&](int32 slot) {  // A triangle u > v > w is found by the edge of u and v.
      Meeting m = meeting_of(slot, owners[slot / CHUNK], targets[slot]);
      m.length = segment_of(lists.neighbours + m.first, 0, m.length - 1, m.other);
      return m;
    };
    const auto visit = [&](int32 slot, const int32(&sides)[WIDE_WAYS][2]) {
      int32 found = 0;
#pragma unroll
      for (const auto& pair : sides) {
        if (pair[1] != NO_EDGE && stamps[pair[1]] == ALIVE) {
          atomicAdd(&supports[pair[0]], 1);
          atomicAdd(&supports[pair[1]], 1);
          ++found;
        }
      }
      if (found != 0) {
        atomicAdd(&supports[slot], found);
      }
    };
    intersect<WIDE_WAYS>(lists, hubs, queue.slots, queue.size, meet, visit,
                         [] { __syncthreads(); });
    grid.sync();
    ++rounds;
  }

  __device__ void peel_to(int32 last_level, float eagerness) {
    while (level <= last_level) {
      const Census census = take_census();
      if (census.staying == 0) {
        return;
      }
      next_round();
      if (census.queued == 0) {
        level = census.least_support;
      } else if (worth_recounting(census, eagerness)) {
        recount(census.staying);
      } else {
        // With no later level to profit, this one must repay the copy.
        const bool repaid = keeps_levels || census.queued_lengths > COMPACT_EDGE_COST * listed;
        if (repaid && worth_compacting(census.staying + census.queued)) {
          compact_lists(census.staying + census.queued);
        }
        finish_level();
        ++level;
      }
    }
  }
};

// What the kernel needs as zeros, and the number of its rounds.
struct Control {
  uint32 taken;
  uint32 rounds;
};

// Peels from `first_level` to `last_level`. Stamps and `control`, with the Grid's scratch memory
// after it, start as zeros. A recount is taken if it costs under `recount_percent` of a round.
extern "C" __global__ void __launch_bounds__(BLOCK, 1)
    peel(const int32* __restrict__ targets, const int32* __restrict__ owners, int64 chunks,
         const uint32* offsets, const int32* neighbours, const int32* slots, int64 vertices,
         int64 edges, const HubWord* __restrict__ hub_words, int64 hubs, uint32* spare_offsets,
         int32* spare_neighbours, int32* spare_slots, int64 second_entry, KeptWord* kept_words,
         int32* queued, int32* supports, uint8* stamps, uint64* scratch, int64 first_level,
         int64 last_level, int64 recount_percent) {
  Control* control = reinterpret_cast<Control*>(scratch);
  const Hubs matrix{hub_words, slots, uint32(hubs)};
  const Spare spare{spare_offsets, spare_neighbours, spare_slots,
                    kept_words,    vertices,         second_entry};
  const Grid grid{scratch + 1};
  const Queue queue{queued, &control->taken};
  const Adjacency lists{offsets, neighbours, slots};
  // clang-format off
  Peeler peeler{targets, owners, matrix, spare, int32(chunks), first_level != last_level,
                supports, stamps, grid, queue, lists, uint32(edges), int32(chunks),
                int32(first_level)};
  // clang-format on
  Queue::start();
  peeler.peel_to(last_level, recount_percent / 100.0f);
  if (global_thread() == 0) {
    control->rounds = peeler.rounds;
  }
}
