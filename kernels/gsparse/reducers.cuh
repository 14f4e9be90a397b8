// The running reduction of one vector of messages, in fp32. Partial ones merge, in a fixed order,
// so that a schedule's result never varies from run to run.
#pragma once

#include "gsparse/gather.cuh"

template <Reducer KIND, bool WITH_EDGES>
struct Reduction;

template <>
struct alignas(VECTOR >= 4 ? 16 : 4) Reduction<SUM, false> {
  float sums[VECTOR] = {};

  __device__ void add(const Arguments& arguments, int64) {
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      sums[i] += message(arguments.at[i]);
    }
  }

  __device__ void merge(const Reduction& other) {
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      sums[i] += other.sums[i];
    }
  }

  __device__ float result(int i, int64) const {
    return sums[i];
  }
};

template <>
struct Reduction<MEAN, false> : Reduction<SUM, false> {
  __device__ float result(int i, int64 length) const {
    return sums[i] / length;
  }
};

// MAX, and MIN as the MAX of the negated messages. NaN wins.
template <Reducer KIND>
struct alignas(VECTOR >= 4 ? 16 : 4) Reduction<KIND, false> {
  static constexpr float SIGN = KIND == MAX ? 1 : -1;
  float best[VECTOR];

  __device__ Reduction() {
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      best[i] = __uint_as_float(0xff800000u);  // Minus infinity.
    }
  }

  __device__ void add(const Arguments& arguments, int64) {
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      best[i] = max_or_nan(best[i], SIGN * message(arguments.at[i]));
    }
  }

  __device__ void merge(const Reduction& other) {
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      best[i] = max_or_nan(best[i], other.best[i]);
    }
  }

  __device__ float result(int i, int64) const {
    return SIGN * best[i];
  }
};

// The same with the winning edge: of equal messages, the first.
template <Reducer KIND>
struct Reduction<KIND, true> : Reduction<KIND, false> {
  using Plain = Reduction<KIND, false>;
  OFFSET edges[VECTOR];

  __device__ Reduction() {
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      edges[i] = -1;
    }
  }

  __device__ static bool beats(float a, float b) {
    return !(a <= b) && b == b;
  }

  // Edges arrive in ascending order.
  __device__ void add(const Arguments& arguments, int64 edge) {
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      const float value = Plain::SIGN * message(arguments.at[i]);
      if (edges[i] < 0 || beats(value, this->best[i])) {
        this->best[i] = value;
        edges[i] = edge;
      }
    }
  }

  __device__ void merge(const Reduction& other) {
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      const bool earlier = other.edges[i] < edges[i] && !beats(this->best[i], other.best[i]);
      if (other.edges[i] >= 0 && (edges[i] < 0 || earlier || beats(other.best[i], this->best[i]))) {
        this->best[i] = other.best[i];
        edges[i] = other.edges[i];
      }
    }
  }
};

// The messages' mean, weighted by the softmax of their scores, in one pass. Weights are relative
// to `level`, which is raised only when a score passes it by SLACK: seldom, and before any
// overflow.
template <>
struct Reduction<SOFTMAX, false> {
  static constexpr float SLACK = 8;
  static constexpr float LOWEST = -3.4028235e38f;
  float sums[VECTOR] = {};
  float weight = 0;
  float level = LOWEST;

  __device__ void raise(float new_level) {
    const float factor = __expf(level - new_level);
    level = new_level;
    weight *= factor;
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      sums[i] *= factor;
    }
  }

  __device__ void admit(float highest_score) {
    if (highest_score - level > SLACK) {
      raise(highest_score);
    }
  }

  __device__ float weight_of(float admitted_score) const {
    return __expf(admitted_score - level);
  }

  __device__ void add(const Arguments& arguments, int64) {
    const float own_score = score(arguments.at[0]);
    admit(own_score);
    add_weighted(arguments, weight_of(own_score));
  }

  __device__ void add_weighted(const Arguments& arguments, float own_weight) {
    weight += own_weight;
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      sums[i] += own_weight * message(arguments.at[i]);
    }
  }

  __device__ void merge(Reduction other) {
    raise(fmaxf(level, other.level));
    other.raise(level);
    weight += other.weight;
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      sums[i] += other.sums[i];
    }
  }

  // A row whose scores are all minus infinity counts as empty.
  __device__ float result(int i, int64) const {
    return weight == 0 ? 0 : sums[i] * (1 / weight);
  }

  // An entry's share is exp(its score - this). In a row that counts as empty, that gives 0.
  __device__ float log_of_weights() const {
    return weight == 0 ? 0 : level + logf(weight);
  }
};
