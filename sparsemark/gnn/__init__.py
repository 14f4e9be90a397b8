"""Graph neural networks: layers, and full-graph and sampled training. Their use imports PyTorch."""

from importlib import import_module
from typing import Any

_HOMES = {
    **dict.fromkeys(("GATConv", "GCNConv", "SAGEConv"), "layers"),
    **dict.fromkeys(("full_trainer", "sampled_trainer"), "calls"),
    "Network": "network",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
