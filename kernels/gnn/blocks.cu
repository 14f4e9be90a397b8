// The weighted sum over a block's slots, and its gradients: see gnn/blocks.py.
//
// A thread takes one vector of one target, and has the gathers of its SLOTS slots in flight. Rows
// of `x` have WIDTH floats, COLUMNS a head, and weights are by target, slot and head. With APART, a
// row of the result is twice as wide: the first slot's term, and then the sum of the others. A slot
// of weight 0 is never read.
//
// Backwards, a source collects from the slots that name it, so that its row is written once. Slots
// beyond its first READERS are added to that row beforehand, by atomics: no thread waits for a hub.

#include "common/warp.cuh"
#include "gnn/columns.cuh"

constexpr int VECTORS = WIDTH / VECTOR;
constexpr int HEADS = WIDTH / COLUMNS;

struct Place {
  int64 target = global_thread() / VECTORS;
  int column = global_thread() % VECTORS * VECTOR;

  __device__ int64 weight(int slot) const {
    return (target * SLOTS + slot) * HEADS + column / COLUMNS;
  }

  __device__ int64 source(const int32* slots, int slot) const {
    return int64(slots[target * SLOTS + slot]) * WIDTH + column;
  }

  __device__ int64 result(int slot) const {
    return (target * (1 + APART) + (APART && slot > 0)) * WIDTH + column;
  }
};

extern "C" __global__ void gather(const int32* __restrict__ slots,
                                  const float* __restrict__ weights, int64 targets, const float* x,
                                  float* out) {
  const Place place;
  if (place.target >= targets) {
    return;
  }
  Vector first{};
  Vector sum{};
#pragma unroll 16
  for (int slot = 0; slot < SLOTS; ++slot) {
    const float weight = weights[place.weight(slot)];
    const int64 source = place.source(slots, slot);
    (APART && slot == 0 ? first : sum)
        .add(weight != 0 ? Vector::load(x + source) : Vector{}, weight);
  }
  if (APART) {
    first.store(out + place.result(0));
  }
  sum.store(out + place.result(1));
}

// A thread for each slot. `counts`, by source, begin at 0.
extern "C" __global__ void list_readers(const int32* slots, const float* weights, int64 targets,
                                        int32* counts, uint32* readers, bool* spilled,
                                        float* by_x) {
  const int64 slot = global_thread();
  if (slot >= targets * SLOTS) {
    return;
  }
  bool used = false;
  for (int head = 0; head < HEADS; ++head) {
    used |= weights[slot * HEADS + head] != 0;
  }
  const int64 source = slots[slot];
  const int32 turn = used ? atomicAdd(counts + source, 1) : -1;
  spilled[slot] = turn >= READERS;
  if (used && turn < READERS) {
    readers[source * READERS + turn] = slot;
  }
  for (int column = 0; turn == READERS && column < WIDTH; column += VECTOR) {
    Vector{}.store(by_x + source * WIDTH + column);
  }
}

extern "C" __global__ void spill(const int32* __restrict__ slots, const float* __restrict__ weights,
                                 int64 targets, const bool* __restrict__ spilled,
                                 const float* upstream, float* by_x) {
  const Place place;
  if (place.target >= targets) {
    return;
  }
#pragma unroll 16
  for (int slot = 0; slot < SLOTS; ++slot) {
    if (spilled[place.target * SLOTS + slot]) {
      Vector term{};
      term.add(Vector::load(upstream + place.result(slot)), weights[place.weight(slot)]);
      term.add_atomically_to(by_x + place.source(slots, slot));
    }
  }
}

// With `rectified`, `x` came from a ReLU, and the gradient is taken back through that too.
extern "C" __global__ void collect(int64 sources, int64 stride, float* by_x, float* sums,
                                   const int32* __restrict__ counts,
                                   const uint32* __restrict__ readers,
                                   const float* __restrict__ weights, const float* upstream,
                                   int64 rectified, const float* x) {
  write_and_sum(sources, stride, by_x, sums, [=](int64 source, int column) {
    const int32 count = counts[source];
    uint32 slot = readers[source * READERS];
    const Vector output = rectified ? Vector::load(x + source * WIDTH + column) : Vector{};
    Vector sum = count > READERS ? Vector::load_changing(by_x + source * WIDTH + column) : Vector{};
    for (int turn = 0; turn < min(count, READERS); ++turn) {
      const Place place{slot / SLOTS, column};
      const int own = slot % SLOTS;
      slot = readers[source * READERS + (turn + 1) % READERS];
      sum.add(Vector::load(upstream + place.result(own)), weights[place.weight(own)]);
    }
    return rectified ? through_relu(signs_of(output), sum) : sum;
  });
}

// The weights' gradient, without APART. DOT_LANES lanes take one weight.
extern "C" __global__ void weigh_slots(const int32* slots, int64 targets, const float* x,
                                       const float* upstream, float* by_weights) {
  const int64 wanted = global_thread() / DOT_LANES;
  const int64 weight = min(wanted, targets * SLOTS * HEADS - 1);
  const int head = weight % HEADS;
  const float* source = x + (int64(slots[weight / HEADS]) * HEADS + head) * COLUMNS;
  const float* target = upstream + (weight / (SLOTS * HEADS) * HEADS + head) * COLUMNS;
  float parts[1] = {};
  for (int column = threadIdx.x % DOT_LANES * VECTOR; column < COLUMNS;
       column += DOT_LANES * VECTOR) {
    parts[0] += Vector::load(source + column).dot(Vector::load(target + column));
  }
  const float sum = sum_each<DOT_LANES>(parts);
  if (wanted == weight && threadIdx.x % DOT_LANES == 0) {
    by_weights[weight] = sum;
  }
}
