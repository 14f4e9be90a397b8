// What kernels and the server ask of fibers.cpp.
#pragma once

struct dim3 {
  unsigned x;
};
inline dim3 threadIdx, blockIdx, gridDim;

namespace shim {

[[noreturn]] void fail(const char* message);

void wait_for_block();
void wait_for_warp();
void let_other_blocks_run();

// Fails unless all lanes take part. Returns the number of the thread's earlier exchanges.
unsigned begin_exchange(unsigned mask);

void run_grid(void (*kernel)(), unsigned blocks, int threads, bool resident);

}  // namespace shim
