"""One module per workload, named after it, that defines `WORKLOAD`.

A module whose name begins with `_` holds references that are too long to stand beside their
workload. Import CuPy, Numba and PyTorch inside the functions that use them: the CLI and the DAG
load every workload.
"""
