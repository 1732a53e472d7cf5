"""A night's worth of small dumps, against a process for each."""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import DUMPS, HERE, TRACEGUARD, compare

sys.path.append(str(HERE.parent / "hdl"))
from simulate import SENDER, simulate

COUNT = 1000


def dumps():
    folder = DUMPS / "night"
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(len(list(folder.iterdir())), COUNT):
        with tempfile.TemporaryDirectory(dir=DUMPS) as work:
            simulate(SENDER, {"SEED": seed, "BUG": int(seed % 50 == 0), "CYCLES": 200}, Path(work))
            Path(work, "dump.vcd").rename(folder / f"{seed:04}.vcd")
    return folder


def main():
    folder = dumps()
    commands = {
        "one dump": [TRACEGUARD, "check", folder / "0001.vcd"],
        "100 dumps, --jobs 2": [TRACEGUARD, "check", folder / "00*.vcd", "--jobs", "2"],
        "1,000 dumps, --jobs 1": [TRACEGUARD, "check", folder, "--jobs", "1"],
        "1,000 dumps, --jobs 2": [TRACEGUARD, "check", folder, "--jobs", "2"],
    }
    compare("Dumps of 200 cycles that Icarus wrote", commands, "one dump")
