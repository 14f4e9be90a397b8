"""Each edge's trussness: the largest k for which it is in the k-truss. The answer is their sum."""

from sparsemark.harness.spec import Workload
from sparsemark.workloads import _trusses

WORKLOAD = Workload(
    "each edge's trussness", _trusses.prepare, _trusses.VARIANTS, waits_for_host=True
)
