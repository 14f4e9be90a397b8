"""Full-graph training of a GCN, GraphSAGE or GAT. A run is one epoch, which is one step."""

from sparsemark.harness.spec import Workload, one_of
from sparsemark.workloads import _training
from sparsemark.workloads._training import variant

WORKLOAD = Workload(
    "an epoch of full-graph GNN training",
    _training.prepare,
    parameters=_training.parameters(epochs=50, learning_rate=0.01),
    variants={
        "pyg-cpu": variant("PyG's layers on the CPU", "pyg", gpu=False, form="csr"),
        "cpu": variant("our layers on torch.sparse, on the CPU", "torch.sparse", gpu=False),
        "pyg": variant(
            "PyG's layers", "pyg", options={"form": one_of("csr", "edges", "compiled", sweep=True)}
        ),
        "torch": variant("tuned PyTorch: our layers on torch.sparse", "torch.sparse"),
        "auto": variant("our layers on the generated operators", "generated"),
    },
    waits_for_host=True,
    conflict=_training.conflict,
    from_source=_training.sizes_for,
    further_bytes=_training.further_bytes,
)
