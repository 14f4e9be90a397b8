// Describes a program's kernels to serve.cpp.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace shim {

constexpr int MOST_PARAMETERS = 64;

struct Parameter {
  bool is_pointer;
  char kind;  // Of its items: 'i', 'f', or 0 for a struct.
  size_t item_size;
};

struct Kernel {
  const char* name;
  size_t count;
  const Parameter* parameters;
  void (*call)();  // With `arguments`.
};

// The bytes of each argument of the current launch.
inline void* arguments[MOST_PARAMETERS];

template <class T, class Item = std::remove_pointer_t<T>>
constexpr Parameter PARAMETER{std::is_pointer_v<T>,
                              std::is_class_v<Item>            ? '\0'
                              : std::is_floating_point_v<Item> ? 'f'
                                                               : 'i',
                              sizeof(Item)};

template <class T>
T argument(size_t position) {
  if constexpr (std::is_pointer_v<T>) {
    return static_cast<T>(arguments[position]);
  } else {
    return *static_cast<T*>(arguments[position]);
  }
}

template <auto KERNEL>
struct Binding;

template <class... T, void (*KERNEL)(T...)>
struct Binding<KERNEL> {
  static_assert(sizeof...(T) <= MOST_PARAMETERS);
  static constexpr Parameter PARAMETERS[] = {PARAMETER<T>...};

  template <size_t... I>
  static void call(std::index_sequence<I...>) {
    KERNEL(argument<T>(I)...);
  }

  static Kernel named(const char* name) {
    return {name, sizeof...(T), PARAMETERS, [] { call(std::index_sequence_for<T...>{}); }};
  }
};

int serve(int threads, std::initializer_list<Kernel> kernels);

}  // namespace shim
