"""Compiling and launching kernels, finding GPUs, and the cuSPARSE binding."""
