"""Benchmarks. `python -m benchmarks.compare --help` describes the main one."""
