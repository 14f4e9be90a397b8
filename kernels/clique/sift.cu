// A first look at each row, by one thread. A row's bits are the common out-neighbours of an edge,
// and the k-cliques at that edge are the cliques of k - 2 among them.
//
// Most rows are settled here: those with too few bits, all but the widest for k up to 4, and short
// ones whose bits are one clique beside isolated vertices. The rest become tasks of search.cu.

#include "clique/rows.cuh"
#include "clique/sums.cuh"

constexpr int HELD = 128;  // Columns that a thread holds in registers.

// Returns whether that has settled it.
__device__ inline bool sift_held(const Matrix& matrix, int32 row, int32 needed, Sum& sum) {
  const uint64 low = matrix.at(row, 0);
  const uint64 high = row > 64 ? matrix.at(row, 1) : 0;
  if (__popcll(low) + __popcll(high) < needed) {
    return true;
  }
  const uint32 set[] = {uint32(low), uint32(low >> 32), uint32(high), uint32(high >> 32)};
  int32 edges = 0;
  uint64 joined[2] = {};
#pragma unroll
  for (int part = 0; part < HELD / 32; ++part) {
    for (uint32 left = set[part]; left != 0; left &= left - 1) {
      const int32 member = 32 * part + __ffs(left) - 1;
      const uint64 first = matrix.at(member, 0) & low;
      const uint64 second = part < 2 ? 0 : matrix.at(member, 1) & high;
      edges += (part == 0 ? __popc(uint32(first)) : __popcll(first)) + __popcll(second);
      joined[0] |= first;
      joined[1] |= second;
      joined[part / 2] |= (first | second) == 0 ? 0 : uint64(left & -left) << part % 2 * 32;
    }
  }
  const int32 size = __popcll(joined[0]) + __popcll(joined[1]);
  if (needed == 2) {
    sum.add(edges);
  } else if (2 * edges == size * (size - 1)) {
    sum.add_choices(size, needed, 1);
  } else {
    return size < needed || 2 * edges < needed * (needed - 1);
  }
  return true;
}

// A task is a row; or, for k = 4, a wide matrix as a whole, as the row after its last.
extern "C" __global__ void sift(PIECE_PARAMETERS, SUM_PARAMETERS, Row* tasks) {
  const Piece piece = PIECE;
  Sum sum = SUM;
  Row own = own_row(piece);
  const Matrix matrix = piece.of(own.root);
  const int32 needed = k - 2;
  bool open = false;
  if (needed == 2 && matrix.size > HELD) {
    open = own.row == 0;
    own.row = matrix.size;
  } else if (own.row >= needed && own.row <= HELD && needed > 1) {
    open = !sift_held(matrix, own.row, needed, sum);
  } else if (own.row >= needed) {
    int32 members = 0;
    for (int word = 0; 64 * word < own.row; ++word) {
      members += __popcll(matrix.at(own.row, word));
    }
    sum.add(needed == 1 ? members : 0);
    open = needed > 1 && members >= needed;
  }

  __shared__ uint64 first_task;
  const int32 place = block_inclusive_sum(open);
  if (threadIdx.x == BLOCK - 1 && place != 0) {
    first_task = atomicAdd(&control->tasks, uint64(place));
  }
  __syncthreads();
  if (open) {
    tasks[first_task + place - 1] = own;
  }
  sum.finish();
}

// Sets the bits above the diagonal, which pivoting needs in matrices wider than a word.
// Threads read only bits below it, which never change.
extern "C" __global__ void mirror(PIECE_PARAMETERS) {
  const Piece piece = PIECE;
  const Row own = own_row(piece);
  const Matrix matrix = piece.of(own.root);
  if (own.row < 0 || matrix.width() == 1) {
    return;
  }
  for (int word = own.row / 64; word < matrix.width(); ++word) {
    uint64 bits = matrix.at(own.row, word);
#pragma unroll 4
    for (int32 other = 64 * word; other < min(64 * word + 64, matrix.size); ++other) {
      bits |= uint64(other > own.row && matrix.has(other, own.row)) << other % 64;
    }
    matrix.at(own.row, word) = bits;
  }
}
