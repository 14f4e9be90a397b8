"""Timing, process isolation, the GPU lock and provenance. It knows no workload by name."""
