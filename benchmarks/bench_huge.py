"""The main job at five times the size, to show what each further gigabyte costs."""

from benchmarks.bench_dump import main as at_size


def main():
    at_size(cycles=1_000_000, with_slow_peers=False)
