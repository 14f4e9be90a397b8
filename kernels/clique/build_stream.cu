// Fills the matrices from the triangles that triangles/stream.cuh finds. The hits in one chunk of
// u's list, for the task u -> v, are one byte of the row of v in the matrix of u.
//
// Macros: CHUNK.

#include "clique/matrix.cuh"
#include "triangles/stream.cuh"

constexpr int MIN_BLOCKS = 6;

struct MatrixTally : IdleTally {
  struct alignas(16) Target {
    uint8* row;
    int32 first_chunk;
    int32 slab_bytes;
  };

  const Lists& lists;
  const Piece& piece;
  Target* targets;    // The warp's.
  int32 first_chunk;  // of the piece
  int32 end_chunk;
  bool windowed;  // Then a byte may get bits from several tablefuls.

  __device__ bool wants(Task task, int32) const {
    return task.first_chunk >= first_chunk && task.first_chunk < end_chunk;
  }

  __device__ void begin_task(Task task, int32 v, int dealt) {
    const int32 last_chunk = task.first_chunk + task.chunks - 1;
    const Matrix matrix = piece.of(lists.owners[last_chunk]);
    int32 row = (task.chunks - 1) * CHUNK;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int4 ids =
          __ldg(reinterpret_cast<const int4*>(lists.targets) + 2ll * last_chunk + half);
      row += (ids.x < v) + (ids.y < v) + (ids.z < v) + (ids.w < v);
    }
    targets[dealt] = Target{reinterpret_cast<uint8*>(&matrix.at(row, 0)), task.first_chunk,
                            matrix.size * SLAB_WORDS * 8};
  }

  __device__ void take(uint32 hits, int32 chunk, int dealt) {
    if (hits == 0) {
      return;
    }
    const Target target = targets[dealt];
    const uint32 byte = chunk - target.first_chunk;
    uint8* slab = target.row + byte / (SLAB_WORDS * 8) * target.slab_bytes;
    if (windowed) {
      atomicOr(reinterpret_cast<uint32*>(slab) + byte / 4 % (SLAB_WORDS * 2), hits << byte % 4 * 8);
    } else {
      slab[byte % (SLAB_WORDS * 8)] = hits;
    }
  }
};

// The matrices start as zeros.
extern "C" __global__ void __launch_bounds__(BLOCK, MIN_BLOCKS)
    build_by_streaming(PIECE_PARAMETERS, STREAM_PARAMETERS) {
  __shared__ MatrixTally::Target row_targets[WARPS][WARP];
  const Tile tile = tiles[blockIdx.x];
  if (tile.first_chunk == tile.end_chunk || tile.first_vertex >= end_root) {
    return;
  }
  const Lists lists{starts, targets, owners, short_targets};
  const Piece piece = PIECE;
  const bool windowed =
      (tile.end_chunk - tile.first_chunk) * CHUNK * MIN_SPREAD > MatrixTally::TABLE_WORDS;
  MatrixTally tally{
      {}, lists, piece, row_targets[warp_id()], starts[first_root], starts[end_root], windowed};
  stream_tile(lists, task_starts, tasks, tile, tally);
}
