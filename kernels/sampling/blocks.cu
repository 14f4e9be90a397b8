// The weighted sum over a block's slots, and its gradients: see gnn/blocks.py.
//
// A thread takes one vector of one target, and has the gathers of its SLOTS slots in flight. Rows
// of `x` have HEADS x COLUMNS floats, and weights are by target, slot and head. With APART, a row
// of the result is twice as wide: the first slot's term, and then the sum of the others. A slot of
// weight 0 is never read.

#include "common/vectors.cuh"
#include "common/warp.cuh"

constexpr int WIDTH = HEADS * COLUMNS;
constexpr int VECTORS = WIDTH / VECTOR;

using Vector = Floats<VECTOR>;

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

// Adds to `by_x`.
extern "C" __global__ void scatter(const int32* __restrict__ slots,
                                   const float* __restrict__ weights, int64 targets, float* by_x,
                                   const float* upstream) {
  const Place place;
  if (place.target >= targets) {
    return;
  }
  const Vector first = Vector::load(upstream + place.result(0));
  const Vector others = APART ? Vector::load(upstream + place.result(1)) : first;
#pragma unroll 16
  for (int slot = 0; slot < SLOTS; ++slot) {
    if (const float weight = weights[place.weight(slot)]; weight != 0) {
      Vector term{};
      term.add(slot == 0 ? first : others, weight);
      term.add_atomically_to(by_x + place.source(slots, slot));
    }
  }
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
