"""Time the conversion of a long edge list against pandas and SciPy, each in a fresh process.

python benchmarks/convert.py [LINES]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

NODES = 4_000_000
PROGRAMS = {
    "pandas + SciPy": """
import sys, numpy as np, pandas as pd, scipy.sparse
codes, ids = pd.factorize(pd.read_csv(sys.argv[1], sep="\\t", header=None).to_numpy().ravel("K"))
ends = codes.reshape(2, -1)
print(scipy.sparse.coo_array((np.ones(ends.shape[1], bool), ends), (len(ids),) * 2).tocsr().nnz)
""",
    "sparsemark": """
import sys, sparsemark
print(sparsemark.load(sys.argv[1], data=sys.argv[2]).matrix.entries)
""",
}


def write_edges(path: str, lines: int, id_range: int) -> None:
    random = np.random.default_rng(0)
    ids = random.choice(id_range, NODES, replace=False)
    ends = ids[(random.random((2, lines)) ** 2 * NODES).astype(np.int64)]
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
    pyarrow.csv.write_csv(pa.table(list(ends), ["u", "v"]), path, options)


def main(lines: int) -> None:
    for title, id_range in {"ids with gaps": 6_000_000, "40-bit ids": 2**40}.items():
        with tempfile.TemporaryDirectory() as folder:
            edges = str(Path(folder, "edges.txt"))
            if not os.fork():  # A child's peak memory starts at its parent's, so keep that small.
                write_edges(edges, lines, id_range)
                os._exit(0)
            os.wait()
            for name, program in PROGRAMS.items():
                start = time.perf_counter()
                command = [sys.executable, "-c", program, edges, folder]
                child = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
                entries, peak = child.stdout.read().strip(), os.wait4(child.pid, 0)[2].ru_maxrss
                seconds = time.perf_counter() - start
                print(f"{title:14}{name:15}{seconds:6.1f} s {peak / 2**20:5.2f} GiB  {entries} nnz")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30_000_000)
