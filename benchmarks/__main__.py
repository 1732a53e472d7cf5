"""Run the benchmarks that are named, or all of them. Each is a module `bench_NAME.py` with a `main`."""

import argparse
from importlib import import_module

from benchmarks.harness import HERE

available = sorted(file.stem.removeprefix("bench_") for file in HERE.glob("bench_*.py"))
parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(available))
names = parser.parse_args().names or available
if unknown := set(names) - set(available):
    parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
for name in names:
    import_module(f"benchmarks.bench_{name}").main()
