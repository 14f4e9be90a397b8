// A bias and a ReLU on rows of WIDTH floats, in one pass each way. Between the two, only a
// byte of signs is kept for each vector.

#include "gnn/columns.cuh"

// A thread for each vector.
extern "C" __global__ void rectify(int64 rows, const float* x, const float* bias, float* out,
                                   uint8* signs) {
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
  signs[global_thread()] = signs_of(value);
}

// The same where the dense product has done all else.
extern "C" __global__ void note_signs(int64 rows, const float* out, uint8* signs) {
  if (global_thread() * VECTOR < rows * WIDTH) {
    signs[global_thread()] = signs_of(Vector::load(out + global_thread() * VECTOR));
  }
}

// In place. `sums` add up to the bias's gradient.
extern "C" __global__ void pass_back(int64 rows, int64 stride, float* gradient, float* sums,
                                     const uint8* __restrict__ signs) {
  write_and_sum(rows, stride, gradient, sums, [=](int64 row, int column) {
    const int64 place = row * WIDTH + column;
    return through_relu(signs[place / VECTOR], Vector::load_changing(gradient + place));
  });
}
