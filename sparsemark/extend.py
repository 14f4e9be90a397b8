"""What a user's own variant or workload is made of: see docs/own.md."""

from sparsemark.cuda.runtime import Kernels, blocks_for, to_host
from sparsemark.data.csr import Csr
from sparsemark.errors import Unsupported
from sparsemark.harness.spec import (
    Axis,
    Inputs,
    Offer,
    Problem,
    Reporting,
    Run,
    Variant,
    Verdict,
    Workload,
    exactly,
    one_of,
)

__all__ = [
    "Axis",
    "Csr",
    "Inputs",
    "Kernels",
    "Offer",
    "Problem",
    "Reporting",
    "Run",
    "Unsupported",
    "Variant",
    "Verdict",
    "Workload",
    "blocks_for",
    "exactly",
    "one_of",
    "to_host",
]
