"""Counting and listing k-cliques."""
