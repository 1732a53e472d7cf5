"""Whole-process timings, as ratios to peers in the same run. `python -m benchmarks --help` lists them."""
