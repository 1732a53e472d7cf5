"""What a page and a cut add to the check of a large dump, and how large they are."""

import tempfile
from pathlib import Path

from benchmarks.bench_dump import LINKS
from benchmarks.harness import TRACEGUARD, compare, size_of, verilated


def main():
    dump = verilated("soc.v", LINKS=LINKS, CYCLES=200_000)
    with tempfile.TemporaryDirectory() as folder:
        page, check = Path(folder, "report.html"), [TRACEGUARD, "check", dump]
        commands = {"check": check, "--html": [*check, "--html", page], "--save": [*check, "--save", folder]}
        compare(f"{size_of(dump)}, {LINKS} interfaces, one violation", commands, "check", repeats=3)
        (cut,) = Path(folder).glob("*.vcd")
        print(
            f"\nThe page has {page.stat().st_size // 1000} kB, and the slice {cut.stat().st_size // 1000} kB."
        )
