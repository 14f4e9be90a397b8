"""Sparse times sparse, tuned to the factors on the CPU and on the GPU."""
