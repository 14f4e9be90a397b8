// Stands in for the header of the same name in kernels/, whose body is PTX.
#pragma once

#include "common/types.cuh"

inline uint64 arrive_and_wait(uint64* counter, uint64 arrival, uint64 before) {
  *counter += arrival;
  while (uint16(*counter - before) != gridDim.x) {
    shim::let_other_blocks_run();
  }
  return *counter;
}
