"""k-trusses and the truss decomposition. Results are in the order of `graph.edge_ends`."""
