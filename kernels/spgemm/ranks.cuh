// A set of small numbers in shared memory that tells each one's rank in one look-up. A word has the
// bits of 16 numbers in its low half, and in its high half how many the earlier words hold.
#pragma once

#include "spgemm/team.cuh"

constexpr int WORD_NUMBERS = 16;
constexpr int QUAD_NUMBERS = 4 * WORD_NUMBERS;

struct RankedSet {
  uint4* quads;
  int32 quad_count;

  // For numbers up to `greatest`.
  __device__ RankedSet(uint4* memory, uint32 greatest)
      : quads(memory), quad_count(greatest / QUAD_NUMBERS + 1) {}

  __device__ void clear() const {
    team_fill(quads, quad_count * sizeof(uint4));
  }

  __device__ uint32* word_of(uint32 number) const {
    return reinterpret_cast<uint32*>(quads) + number / WORD_NUMBERS;
  }

  __device__ static uint32 bit_of(uint32 number) {
    return 1u << number % WORD_NUMBERS;
  }

  // Returns whether the number is new.
  __device__ bool insert(uint32 number) const {
    return (atomicOr(word_of(number), bit_of(number)) & bit_of(number)) == 0;
  }

  // Makes `rank` work, for the least 2^16 numbers, and returns how many there are. It also calls
  // visit(first number, bits, rank) for each QUAD_NUMBERS numbers. Barriers must surround it.
  template <class Visit>
  __device__ int32 count(Visit visit) const {
    const int32 each = (quad_count + TEAM - 1) / TEAM | 1;  // An odd stride has no bank conflicts.
    const int32 first = member_id() * each;
    const int32 end = min(first + each, quad_count);
    int32 own = 0;
#pragma unroll 1
    for (int32 i = first; i < end; ++i) {
      own += __popcll(bits_of(quads[i]));
    }
    const Sums sums = team_scan(own);
    uint32 rank = sums.before;
#pragma unroll 1
    for (int32 i = first; i < end; ++i) {
      uint4 quad = quads[i];
      visit(i * QUAD_NUMBERS, bits_of(quad), int32(rank));
      const auto note = [&](uint32& word) {
        const uint32 before = rank;
        rank += __popc(word);
        word |= before << WORD_NUMBERS;
      };
      note(quad.x);
      note(quad.y);
      note(quad.z);
      note(quad.w);
      quads[i] = quad;
    }
    return sums.total;
  }

  __device__ uint32 rank(uint32 number) const {
    const uint32 word = *word_of(number);
    return (word >> WORD_NUMBERS) + __popc(word & (bit_of(number) - 1));
  }

  __device__ static uint64 bits_of(uint4 quad) {
    return uint64(quad.z | quad.w << WORD_NUMBERS) << 32 | (quad.x | quad.y << WORD_NUMBERS);
  }
};
