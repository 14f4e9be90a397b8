"""One module per workload, named after it, that defines `WORKLOAD`.

A module whose name begins with `_` holds a reference, a baseline, or what workloads share. The CLI
and the DAG load every workload, so none may import CuPy, Numba or PyTorch as it loads.
"""
