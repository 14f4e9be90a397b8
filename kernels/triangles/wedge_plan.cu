// Arranges an oriented graph for stream.cuh: a thread per chunk copies it in 16 bits, a
// thread per in-edge writes its task, and a thread per tile cuts the work into even pieces.
// All writes are in order: scattering the tasks from the out-lists takes several times as long.

#include "common/search.cuh"
#include "triangles/oriented.cuh"
#include "triangles/wedges.cuh"

// Also notes each chunk's first id in `heads`, an index small enough to stay in the cache.
extern "C" __global__ void shorten_lists(const int4* __restrict__ targets, int64 chunks,
                                         uint4* short_targets, int32* heads) {
  const int64 chunk = global_thread();
  if (chunk >= chunks) {
    return;
  }
  const auto pair = [](int32 first, int32 second) {
    return uint32(min(first, LARGEST_SHORT_ID)) | uint32(min(second, LARGEST_SHORT_ID)) << 16;
  };
  const int4 low = targets[2 * chunk];
  const int4 high = targets[2 * chunk + 1];
  short_targets[chunk] = make_uint4(pair(low.x, low.y), pair(low.z, low.w), pair(high.x, high.y),
                                    pair(high.z, high.w));
  heads[chunk] = low.x;
}

// The edges of the first `core` vertices belong to core.cuh, and get empty tasks.
extern "C" __global__ void write_tasks(const int32* __restrict__ split,
                                       const Place* __restrict__ places,
                                       const int32* __restrict__ heads,
                                       const int32* __restrict__ starts,
                                       const int32* __restrict__ task_starts, int64 vertices,
                                       int64 edges, int64 core, Task* tasks) {
  const int64 first = int64(blockIdx.x) * SPAN;
  const int64 end = min(first + SPAN, edges);
  const int2 range = block_segments(task_starts, vertices, first, end - 1);
  for (int64 task = first + threadIdx.x; task < end; task += BLOCK) {
    const int32 v = segment_of(task_starts, range.x, range.y, task);
    const Place place = places[v];
    const int32 u = split[place.first_entry + place.out_degree + (task - task_starts[v])];
    const int32 first_chunk = starts[u];
    const int32 last_chunk = u < core ? first_chunk - 1 : starts[u + 1] - 1;
    const int32 last_needed = segment_of(heads, first_chunk - 1, last_chunk, v - 1);
    tasks[task] = Task{first_chunk, uint16(last_needed + 1 - first_chunk), uint16(v)};
  }
}

// Think of each vertex's slots and then its tasks, all in one line. A tile is `tile_items` of that
// line, which bounds both the table that a block builds and the tasks that it runs. Isolated
// vertices come last in the order, so a tile also spans at most that many vertices.
extern "C" __global__ void cut_tiles(const int32* starts, const int32* task_starts, int64 vertices,
                                     int64 tile_items, int64 tile_count, Tile* tiles) {
  const int64 tile = global_thread();
  if (tile >= tile_count) {
    return;
  }
  const auto items_before = [=](int32 v) { return int64(starts[v]) * CHUNK + task_starts[v]; };
  const auto tasks_before = [=](int64 item) {
    const int32 v = last_not_above(items_before, 0, vertices - 1, item);
    const int64 task = item - int64(starts[v + 1]) * CHUNK;
    return uint32(min(max(task, int64(task_starts[v])), int64(task_starts[v + 1])));
  };
  const uint32 first_task = tasks_before(tile * tile_items);
  const uint32 end_task = tasks_before((tile + 1) * tile_items);
  if (first_task == end_task) {
    tiles[tile] = Tile{};
    return;
  }
  const int32 first = segment_of(task_starts, 0, vertices - 1, first_task);
  const int32 last =
      segment_of(task_starts, first, min(vertices - 1, first + tile_items), end_task - 1);
  tiles[tile] = Tile{first_task, end_task, first, last, starts[first], starts[last + 1]};
}
