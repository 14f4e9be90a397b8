"""What a config is checked against. Nothing here imports PyTorch."""

HEADS = 4
"""Of a GAT's hidden layers."""
MOST_FANOUT = 128
