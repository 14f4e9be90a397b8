"""Stands in for a rival's program: it counts the triangles of an edge list, and times itself."""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path

edges = [tuple(map(int, line.split())) for line in Path(sys.argv[1]).read_text().splitlines()]

start = time.perf_counter()
higher: dict[int, set[int]] = defaultdict(set)
for u, v in edges:
    higher[u].add(v)
planned = time.perf_counter()
triangles = sum(len(higher[u] & higher[v]) for u, v in edges)
done = time.perf_counter()

times = {"plan_ms": 1e3 * (planned - start), "run_ms": 1e3 * (done - planned)}
print(json.dumps({"answer": triangles, **times}))
