"""Generalized sparse operators after G-Sparse: a language, schedules, a compiler and a tuner."""
