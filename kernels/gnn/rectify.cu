// A bias and a ReLU on rows of WIDTH floats, in one pass each way.

#include "gnn/columns.cuh"

// A thread for each vector.
extern "C" __global__ void rectify(int64 rows, const float* x, const float* bias, float* out) {
  const int64 place = global_thread() * VECTOR;
  if (place >= rows * WIDTH) {
    return;
  }
  Vector value = Vector::load(x + place);
#pragma unroll
  for (int i = 0; i < VECTOR; ++i) {
    const float sum = value.at[i] + bias[place % WIDTH + i];
    value.at[i] = sum < 0 ? 0 : sum;
  }
  value.store(out + place);
}

// In place. `sums` add up to the bias's gradient.
extern "C" __global__ void pass_back(int64 rows, int64 stride, float* gradient, float* sums,
                                     const float* output) {
  write_and_sum(rows, stride, gradient, sums, [=](int64 row, int column) {
    const int64 place = row * WIDTH + column;
    return through_relu(Vector::load(output + place), Vector::load_changing(gradient + place));
  });
}
