// The shim's main loop. It reads launches from its input, copies each array into an allocation of
// exactly its size, where ASan guards it, and writes the arrays back after the kernel has run.

#include "serve.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "fibers.h"

namespace shim {

// An argument is a line "kind item_size bytes", and then the bytes. Returns their number.
static size_t read_argument(const Parameter& wanted, void*& data) {
  char kind;
  size_t item_size, bytes;
  if (std::scanf(" %c %zu %zu", &kind, &item_size, &bytes) != 3 || std::getchar() != '\n') {
    fail("too few arguments");
  }
  const bool fits = wanted.kind ? item_size == wanted.item_size && std::tolower(kind) == wanted.kind
                                : bytes % wanted.item_size == 0;
  if (!fits || bool(std::isupper(kind)) != wanted.is_pointer) {
    fail("an argument's type is not that of the kernel's parameter");
  }
  std::fread(data = std::malloc(bytes), 1, bytes, stdin);
  return bytes;
}

int serve(int threads, std::initializer_list<Kernel> kernels) {
  char name[100];
  unsigned blocks;
  int resident;
  size_t count, sizes[MOST_PARAMETERS];
  while (std::scanf("%99s %u %d %zu", name, &blocks, &resident, &count) == 4) {
    const Kernel* kernel = std::find_if(kernels.begin(), kernels.end(), [&](const Kernel& one) {
      return std::strcmp(one.name, name) == 0;
    });
    if (kernel == kernels.end()) {
      fail("there is no such kernel");
    }
    if (count != kernel->count) {
      fail("the number of arguments is not the kernel's");
    }
    for (size_t i = 0; i < count; ++i) {
      sizes[i] = read_argument(kernel->parameters[i], arguments[i]);
    }
    run_grid(kernel->call, blocks, threads, resident);
    for (size_t i = 0; i < count; ++i) {
      std::fwrite(arguments[i], 1, sizes[i] * kernel->parameters[i].is_pointer, stdout);
      std::free(arguments[i]);
    }
    std::putchar('.');
    std::fflush(stdout);
  }
  return 0;
}

}  // namespace shim
