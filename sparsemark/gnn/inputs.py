"""From a user's arrays to the data of a trainer, checked so that no kernel reads out of bounds."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparsemark.data.csr import as_csr, require_valid, vertices_of
from sparsemark.errors import UserError
from sparsemark.gnn.adjacency import Adjacency
from sparsemark.gnn.training import Data, node_ids


def tensor_of(array: Any) -> Tensor:
    """Without a copy. It may be a read-only map, which nothing here writes to."""
    if hasattr(array, "__cuda_array_interface__") and not isinstance(array, Tensor):
        return torch.from_dlpack(array)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return torch.as_tensor(np.asarray(array) if isinstance(array, np.memmap) else array)


def checked(matrix: Any, features: Any, labels: Any, train: Any) -> Data:
    csr = as_csr(matrix)
    nodes = vertices_of(csr)
    require_valid(csr)
    features, labels, train = tensor_of(features), tensor_of(labels), tensor_of(train)
    if features.dim() != 2 or len(features) != nodes or len(labels) != nodes:
        raise UserError(f"features and labels need a row for each of the {nodes} nodes")
    train = node_ids("train", train, nodes)
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.is_floating_point() and labels.dim() == 1:
        raise UserError("labels must be integer classes, or rows of zeros and ones")
    taught, end = labels[train.to(labels.device)], 2**31 if labels.dim() == 1 else 2
    if taught.numel() and not 0 <= float(taught.min()) <= float(taught.max()) < end:
        raise UserError("a training node has no label, or one that is not a class")
    features = features.detach().float().contiguous()
    adjacency = Adjacency(tensor_of(csr.indptr), tensor_of(csr.indices).int(), nodes)
    return Data(adjacency, features, labels, train)


def for_model(data: Data, model: str, sampled: bool, device: torch.device) -> Data:
    """GCN and GAT hear each node itself once: by a loop in a whole graph, and by a slot of its own
    in a sample. A whole graph goes to the device with its data, and learns if it is symmetric."""
    adjacency = data.adjacency if sampled else data.adjacency.to(device)
    if model != "sage":
        adjacency = adjacency.with_loops(0 if sampled else 1)
    if sampled:
        return replace(data, adjacency=adjacency).to("cpu")
    return replace(data, adjacency=adjacency.with_symmetry()).to(device)
