// Stands in for the header of the same name in kernels/, whose bodies are PTX.
#pragma once

#include "common/types.cuh"

// clang-format off
inline float half_to_float(uint16 bits) { return shim::bit_cast<_Float16>(bits); }
inline uint16 float_to_half(float value) { return shim::bit_cast<uint16>(_Float16(value)); }
inline float max_or_nan(float a, float b) { return a > b || a != a ? a : b; }
template <class T> T load_streaming(const T* address) { return *address; }
inline void atomic_add_four(float* address, const float (&values)[4]) { if (size_t(address) % 16) shim::fail("misaligned address"); for (int i = 0; i < 4; ++i) address[i] += values[i]; }
inline uint4* large_shared() { static uint4 memory[SHARED_BYTES / 16 + 1]; return memory; }
// clang-format on
