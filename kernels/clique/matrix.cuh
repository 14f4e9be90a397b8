// A root's out-neighbourhood as a bit matrix: bit c of row b says that its b-th and c-th
// out-neighbours are adjacent. A clique is found at its last vertex, in that vertex's matrix.
//
// Only the bits below the diagonal are set, until `mirror` in sift.cu adds the others. Rows are cut
// into slabs of 256 columns, and a slab's rows are adjacent, as the tensor cores want them.
#pragma once

#include "common/types.cuh"

constexpr int SLAB_WORDS = 4;

struct Matrix {
  uint64* words;
  int32 size;

  __device__ int width() const {
    return (size + 63) / 64;
  }

  __device__ int row_words() const {
    return min(width(), SLAB_WORDS);
  }

  __device__ uint64& at(uint32 row, uint32 word) const {
    return words[(word / SLAB_WORDS * size + row) * row_words() + word % SLAB_WORDS];
  }

  __device__ bool has(uint32 row, uint32 column) const {
    return at(row, column / 64) >> column % 64 & 1;
  }
};

// The matrices of the roots of one piece. Kernels take these first.
#define PIECE_PARAMETERS                                                                      \
  const int32 *__restrict__ row_starts, const int64 *__restrict__ word_starts, uint64 *words, \
      int64 first_root, int64 end_root, int64 first_word
#define PIECE                                                                       \
  Piece {                                                                           \
    row_starts, word_starts, words - first_word, int32(first_root), int32(end_root) \
  }

struct Piece {
  const int32* __restrict__ row_starts;  // The running sum of out-degrees.
  const int64* __restrict__ word_starts;
  uint64* words;
  int32 first_root;
  int32 end_root;

  __device__ Matrix of(int32 root) const {
    return Matrix{words + word_starts[root], row_starts[root + 1] - row_starts[root]};
  }
};

// The bits of one word of a row that stand for the columns before `end`.
__device__ inline uint64 columns_before(int32 end, int word) {
  const int count = end - 64 * word;
  return count >= 64 ? ~0ull : count <= 0 ? 0 : (1ull << count) - 1;
}
