"""A bundled sample, with nothing compiled or cached, against the imports that any such tool needs."""

import os
import sys
import tempfile

from benchmarks.harness import HERE, TRACEGUARD, compare


def main():
    sample = HERE.parent / "sample_traces" / "sender_data_bug.vcd"
    with tempfile.TemporaryDirectory() as empty_cache:
        fresh = ["env", f"XDG_CACHE_HOME={empty_cache}", TRACEGUARD]
        commands = {
            "the imports": [sys.executable, "-c", "import numpy, typer, rich.console"],
            "traceguard check": [*fresh, "check", sample, "--rules", "valid_ready"],
            "traceguard --help": [*fresh, "--help"],
        }
        compare("A bundled sample", commands, "the imports", repeats=21)
        assert not os.listdir(empty_cache), "every run has to be a first run"
