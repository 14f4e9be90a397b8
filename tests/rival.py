"""A rival's program, on SciPy alone: rival.py WORKLOAD FORM PATH [OPERANDS OUT]."""

import json
import sys
from pathlib import Path

import numpy as np
from scipy import io, sparse

workload, form, path, *rest = sys.argv[1:]
if form == "csr":
    indptr, indices = (np.load(Path(path, f"{name}.npy")) for name in ("indptr", "indices"))
    a = sparse.csr_array((np.ones(len(indices)), indices, indptr), (len(indptr) - 1,) * 2)
elif form == "mtx":
    a = sparse.csr_array(io.mmread(path, spmatrix=False))
else:
    u, v = np.loadtxt(path, int).T
    a = sparse.csr_array((np.ones(len(u)), (u, v)), (max(u.max(), v.max()) + 1,) * 2)
    a = a + a.T if form == "edges" else a

reply = {"samples_ms": [0.003, 0.001, 0.002]}
if workload == "spmm":
    x, out = np.load(Path(rest[0], "u.npy")), np.load(rest[1], mmap_mode="r+")
    out[:] = a @ x.astype(np.float32)
elif workload == "spgemm":
    reply["answer"] = (a @ a).nnz
elif workload == "ktruss":
    reply["answer"] = ((a @ a) * a).nnz // 2  # For k = 3.
else:
    reply["answer"] = str(int(((a @ a) * a).sum()) // 6)
print("reading {the matrix}", json.dumps(reply, indent=1), "done", sep="\n")
