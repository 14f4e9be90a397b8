// Blocks run one after another, or resident ones in turn from one grid barrier to the next. A
// block's threads are fibers that run in shuffled order from one barrier to the next.

#include "fibers.h"

#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <numeric>
#include <random>
#include <vector>

namespace shim {
namespace {

constexpr size_t STACK_BYTES = 32 << 10;

// For GCC's own long jumps. Unlike swapcontext, they make no system call.
using Place = void* [5];

struct Barrier {
  int members = 0;
  int waiting = 0;
  unsigned round = 0;

  void release_if_full() {
    if (waiting == members) {
      waiting = 0;
      ++round;
    }
  }
};

struct Thread {
  bool done;
  const Barrier* awaited;
  unsigned awaited_round;
  unsigned exchanges;
};

// It runs its thread of one block after another.
struct Fiber : Thread {
  Place place;
  char* stack = nullptr;
};

struct Block {
  std::vector<Fiber> fibers;
  Barrier barrier;
  std::vector<Barrier> warp_barriers;
  bool yielding;
};

Block* block;
Place scheduler;
void (*body)();

[[gnu::noipa]] void jump(Place to) {
  __builtin_longjmp(to, 1);
}

[[gnu::noipa]] void leave(Place from, void (*go)(Place), Place to) {
  if (__builtin_setjmp(from) == 0) {
    go(to);
  }
}

Fiber& self() {
  return block->fibers[threadIdx.x];
}

Barrier& warp_barrier() {
  return block->warp_barriers[threadIdx.x / 32];
}

void pause() {
  leave(self().place, jump, scheduler);
}

void wait_at(Barrier& barrier) {
  self().awaited = &barrier;
  self().awaited_round = barrier.round;
  ++barrier.waiting;
  barrier.release_if_full();
  pause();
}

void run_threads() {
  for (;; pause()) {
    body();
    self().done = true;
    for (Barrier* barrier : {&block->barrier, &warp_barrier()}) {
      --barrier->members;
      barrier->release_if_full();
    }
  }
}

void start_fiber(Place) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {self().stack = new char[STACK_BYTES], 0, STACK_BYTES};
  context.uc_link = nullptr;
  makecontext(&context, run_threads, 0);
  setcontext(&context);
}

void start_block(int threads) {
  block->barrier = {threads};
  block->warp_barriers.assign(threads / 32, Barrier{32});
  block->fibers.resize(threads);
  for (Thread& thread : block->fibers) {
    thread = {};
  }
}

// Returns whether the block has finished, and not just made way for the others.
bool run_block(std::mt19937& random) {
  std::vector<int> warps(block->warp_barriers.size()), lanes(32);
  std::iota(warps.begin(), warps.end(), 0);
  std::iota(lanes.begin(), lanes.end(), 0);
  block->yielding = false;
  while (block->barrier.members > 0) {
    bool progress = false;
    std::shuffle(warps.begin(), warps.end(), random);
    std::shuffle(lanes.begin(), lanes.end(), random);
    for (int warp : warps) {
      // A warp runs as far ahead of the others as the barriers let it.
      for (bool moved = true; moved; progress |= moved) {
        moved = false;
        for (int lane : lanes) {
          Fiber& fiber = block->fibers[threadIdx.x = 32 * warp + lane];
          if (!fiber.done && (!fiber.awaited || fiber.awaited->round != fiber.awaited_round)) {
            leave(scheduler, fiber.stack ? jump : start_fiber, fiber.place);
            moved = true;
            if (block->yielding) {
              return false;
            }
          }
        }
      }
    }
    if (!progress) {
      fail("deadlock: threads wait at different barriers");
    }
  }
  return true;
}

}  // namespace

void fail(const char* message) {
  std::fprintf(stderr, "%s\n", message);
  std::exit(1);
}

void wait_for_block() {
  wait_at(block->barrier);
}

void wait_for_warp() {
  wait_at(warp_barrier());
}

void let_other_blocks_run() {
  block->yielding = true;
  pause();
}

unsigned begin_exchange(unsigned mask) {
  if (mask != ~0u || warp_barrier().members != 32) {
    fail("a warp operation without all 32 lanes");
  }
  return self().exchanges++;
}

void run_grid(void (*kernel)(), unsigned count, int threads, bool resident) {
  static std::deque<Block> blocks;
  blocks.resize(std::max<size_t>(blocks.size(), resident ? count : 1));
  body = kernel;
  std::mt19937 random(count);
  std::deque<unsigned> waiting(gridDim.x = count);
  std::iota(waiting.begin(), waiting.end(), 0);
  std::shuffle(waiting.begin(), waiting.end(), random);
  for (size_t turn = 0; !waiting.empty(); ++turn, waiting.pop_front()) {
    blockIdx.x = waiting.front();
    block = &blocks[resident ? blockIdx.x : 0];
    if (turn < count) {
      start_block(threads);
    }
    if (!run_block(random)) {
      if (!resident || waiting.size() == 1) {
        fail("deadlock: a block waits for one that is not running");
      }
      waiting.push_back(blockIdx.x);
    }
  }
}

}  // namespace shim
