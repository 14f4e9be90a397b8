"""Graph neural networks on PyTorch: layers, and full-graph and sampled training."""

from sparsemark.gnn.calls import full_trainer, sampled_trainer
from sparsemark.gnn.layers import GATConv, GCNConv, SAGEConv
from sparsemark.gnn.network import Network

__all__ = ["GATConv", "GCNConv", "Network", "SAGEConv", "full_trainer", "sampled_trainer"]
