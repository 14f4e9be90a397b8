// Which columns a lane holds, and how it loads and stores them.
//
// A message has HEADS x COLUMNS elements. LANES lanes take a slice of it: each holds SPAN vectors
// of VECTOR elements, and no vector crosses a head. Lanes past the end repeat the last vector.
#pragma once

#include "gsparse/language.cuh"

constexpr int WIDTH = HEADS * COLUMNS;
constexpr int SLICE = LANES * SPAN * VECTOR;

template <int I>
struct Index {
  static constexpr int value = I;
};

// Calls body(Index<I>) for each operand, so that its description is known when compiling.
template <int I = 0, class Body>
__device__ inline void for_each_operand(Body body) {
  if constexpr (I < OPERANDS) {
    body(Index<I>{}, OperandAt<I>{});
    for_each_operand<I + 1>(body);
  }
}

// An edge's scalar is loaded with its index, by one lane, and handed round by shuffle.
template <class Op>
constexpr bool IS_EDGE_SCALAR = Op::side == EDGE && !Op::by_head && !Op::by_column;

struct Pointers {
  const void* of[OPERANDS];
};

// The operands' values for one vector of one message: a row of arguments for each element.
struct Arguments {
  float at[VECTOR][OPERANDS];
};

// One vector's place in a message.
struct Place {
  int column;  // among all WIDTH
  int count;   // of its elements that exist
  bool real;   // False for a repeat, which must not be stored or summed.
};

// The lane's `step`-th vector of the slice from `first`, in columns that stop at `end`.
// WHOLE says that slices divide the columns evenly.
template <bool WHOLE>
__device__ inline Place place_of(int first, int end, int step, int lane) {
  const int column = first + (step * LANES + lane) * VECTOR;
  if constexpr (WHOLE) {
    return Place{column, VECTOR, true};
  }
  const int clamped = min(column, first + (end - 1 - first) / VECTOR * VECTOR);
  return Place{clamped, COLUMNS % VECTOR == 0 ? VECTOR : min(VECTOR, end - clamped), column < end};
}

template <class Op>
__device__ inline const typename Op::Element* address_of(const void* data, uint64 item,
                                                         Place place) {
  const int head = Op::by_head ? place.column / COLUMNS : 0;
  const int column = HEADS == 1 ? place.column : place.column % COLUMNS;
  const int offset = !Op::by_column ? head : Op::by_head ? place.column : column;
  using Element = typename Op::Element;
  // In bytes, so that a node's address takes one multiply-add.
  const char* own = reinterpret_cast<const char*>(static_cast<const Element*>(data) + offset);
  return reinterpret_cast<const Element*>(own + item * uint32(Op::stride * sizeof(Element)));
}

template <int I>
__device__ inline void broadcast(float value, Arguments& arguments) {
#pragma unroll
  for (int i = 0; i < VECTOR; ++i) {
    arguments.at[i][I] = value;
  }
}

template <int I, class Bits>
__device__ inline void unpack(Bits bits, Arguments& arguments) {
  Packed<typename OperandAt<I>::Element, VECTOR> packed{bits};
#pragma unroll
  for (int i = 0; i < VECTOR; ++i) {
    arguments.at[i][I] = widen(packed.at[i]);
  }
}

// Loads operand I of a node or edge.
template <int I>
__device__ inline void load(const Pointers& pointers, uint64 item, Place place,
                            Arguments& arguments) {
  using Op = OperandAt<I>;
  using Single = Packed<typename Op::Element, 1>;
  const auto* address = address_of<Op>(pointers.of[I], item, place);
  const auto element = [&](int i) {
    return widen(Single{__ldg(reinterpret_cast<const typename Single::Bits*>(address + i))}.at[0]);
  };
  if constexpr (!Op::by_column) {
    broadcast<I>(element(0), arguments);
  } else if constexpr (Op::aligned) {
    using Bits = typename Packed<typename Op::Element, VECTOR>::Bits;
    const Bits* word = reinterpret_cast<const Bits*>(address);
    unpack<I>(__ldg(word), arguments);
  } else {
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      arguments.at[i][I] = element(min(i, place.count - 1));
    }
  }
}

// Stores one vector of the result for a node or edge, past the caches that the gathers live on.
template <class Element>
__device__ inline void store(Element* out, int64 item, Place place, const float (&values)[VECTOR]) {
  if (!place.real) {
    return;
  }
  Element* address = out + item * WIDTH + place.column;
  if constexpr (RESULT_ALIGNED) {
    Packed<Element, VECTOR> packed;
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      narrow(values[i], packed.at[i]);
    }
    __stcs(reinterpret_cast<decltype(packed.bits)*>(address), packed.bits);
  } else {
#pragma unroll
    for (int i = 0; i < VECTOR; ++i) {
      if (i < place.count) {
        narrow(values[i], address[i]);
      }
    }
  }
}
