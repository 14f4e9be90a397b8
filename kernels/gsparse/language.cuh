// What a generated operator is written in: the description of an operand, and the functions of
// the expression language. sparsemark/ops/gsparse/lowering.py writes the rest.
#pragma once

#include "common/floats.cuh"

enum Side { SOURCE, EDGE, DESTINATION };
enum Reducer { NO_REDUCER, SUM, MEAN, MAX, MIN, SOFTMAX };

template <class ElementType, Side SIDE, bool BY_HEAD, bool BY_COLUMN, int STRIDE, bool ALIGNED>
struct Operand {
  using Element = ElementType;
  static constexpr Side side = SIDE;
  static constexpr bool by_head = BY_HEAD;  // Whether it differs between heads.
  static constexpr bool by_column = BY_COLUMN;
  static constexpr int stride = STRIDE;     // From one node or edge to the next.
  static constexpr bool aligned = ALIGNED;  // Whether its vectors can move as words.
};

// The generated code specialises this for each operand.
template <int INDEX>
struct OperandAt;

// NaN goes through every function, as in NumPy and PyTorch.
// clang-format off
namespace op {
__device__ inline float add(float a, float b) { return a + b; }
__device__ inline float sub(float a, float b) { return a - b; }
__device__ inline float mul(float a, float b) { return a * b; }
__device__ inline float div(float a, float b) { return a / b; }
__device__ inline float pow(float a, float b) { return b == 2 ? a * a : powf(a, b); }
__device__ inline float max(float a, float b) { return max_or_nan(a, b); }
__device__ inline float min(float a, float b) { return -max_or_nan(-a, -b); }
__device__ inline float neg(float a) { return -a; }
__device__ inline float abs(float a) { return fabsf(a); }
__device__ inline float exp(float a) { return expf(a); }
__device__ inline float log(float a) { return logf(a); }
__device__ inline float sqrt(float a) { return sqrtf(a); }
__device__ inline float sin(float a) { return sinf(a); }
__device__ inline float cos(float a) { return cosf(a); }
__device__ inline float tanh(float a) { return tanhf(a); }
__device__ inline float sigmoid(float a) { return 1 / (1 + expf(-a)); }
__device__ inline float relu(float a) { return max_or_nan(a, 0); }
__device__ inline float leaky_relu(float a, float slope) { return a > 0 ? a : a * slope; }
// For derivatives.py.
__device__ inline float above(float a, float b) { return a > b; }
__device__ inline float same(float a, float b) { return __float_as_uint(a) == __float_as_uint(b); }
__device__ inline float scaled(float a, float b) { return b == 0 ? 0 : a * b; }
}  // namespace op
// clang-format on
