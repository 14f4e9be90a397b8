// The shim's main program. It reads launches from its input, copies each array into an allocation
// of exactly its size, where ASan guards it, and writes the arrays back after the kernel has run.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <type_traits>

#include "cuda_shim.h"

namespace shim {

inline std::vector<std::pair<void*, size_t>> arrays;

// An argument is a line "kind item_size bytes", and then the bytes.
template <class T>
T read_argument() {
  using Item = std::remove_cv_t<std::remove_pointer_t<T>>;
  char kind;
  size_t item_size, bytes;
  if (std::scanf(" %c %zu %zu", &kind, &item_size, &bytes) != 3 || std::getchar() != '\n') {
    fail("too few arguments");
  }
  const char expected = std::is_floating_point_v<Item> ? 'f' : 'i';
  const bool fits = std::is_class_v<Item>
                        ? bytes % sizeof(Item) == 0
                        : item_size == sizeof(Item) && std::tolower(kind) == expected;
  if (!fits || bool(std::isupper(kind)) != std::is_pointer_v<T>) {
    fail("an argument's type is not that of the kernel's parameter");
  }
  void* data = std::malloc(bytes);
  std::fread(data, 1, bytes, stdin);
  if constexpr (std::is_pointer_v<T>) {
    arrays.emplace_back(data, bytes);
    return static_cast<T>(data);
  } else {
    const T value = *static_cast<T*>(data);
    std::free(data);
    return value;
  }
}

template <class... Parameters>
std::function<void(size_t)> binder(void (*kernel)(Parameters...)) {
  return [kernel](size_t count) {
    if (count != sizeof...(Parameters)) {
      fail("the number of arguments is not the kernel's");
    }
    const std::tuple<Parameters...> arguments{read_argument<Parameters>()...};
    body = [=] { std::apply(kernel, arguments); };
  };
}

inline int serve(const std::map<std::string, std::function<void(size_t)>>& kernels) {
  char name[100];
  unsigned blocks;
  int resident;
  size_t count;
  while (std::scanf("%99s %u %d %zu", name, &blocks, &resident, &count) == 4) {
    kernels.at(name)(count);
    run_grid(blocks, resident);
    for (auto [data, bytes] : arrays) {
      std::fwrite(data, 1, bytes, stdout);
      std::free(data);
    }
    arrays.clear();
    std::putchar('.');
    std::fflush(stdout);
  }
  return 0;
}

}  // namespace shim
