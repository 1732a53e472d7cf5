"""Replay beside reading the same signals, and the explorer beside plain Python and SPIN."""

import json
import tempfile
from pathlib import Path

from benchmarks.harness import HERE, TRACEGUARD, compare, python, size_of, verilated
from benchmarks.links import model_text, spin_command, spin_states

CYCLES = 10_000_000


def replay(folder, lines):
    dump = verilated("lines.v", LINES=lines, CYCLES=CYCLES)
    machine = Path(folder, "line.toml")
    key = ["index"] if lines > 1 else []
    machine.write_text('key = "index"\n' * len(key) + (HERE.parent / "rules" / "chi_line.toml").read_text())
    signals = ["clk", "rst_n", "ev", "dut_state", *key]
    commands = {
        "read the changes": python("read_signals.py", "changes", dump, *signals),
        "read and sample": python("read_signals.py", "samples", dump, *signals),
        "replay": [TRACEGUARD, "check", dump, "--fsm", machine, "--format", "json"],
    }
    title = f"Replay of {lines:,} cache line{'s' * len(key)}: {size_of(dump)}, {CYCLES:,} cycles"
    timings = compare(title, commands, "read and sample", repeats=3)
    assert json.loads(timings["replay"].output)["traces"][0]["status"] == "pass"


def explore(folder, links, words):
    model = Path(folder, "links.toml")
    model.write_text(model_text("four_phase", links))
    commands = {
        "traceguard": [TRACEGUARD, "explore", model, "--param", f"WORDS={words}", "--format", "json"],
        "plain Python": python("plain_search.py", links, words),
        "SPIN, with compiling": spin_command(folder, links, words),
    }
    states = (5 * words + 1) ** links
    title = f"Exploring four_phase, {links} at once, of {words:,} words: {states:,} states"
    timings = compare(title, commands, "traceguard", slow=("plain Python", "SPIN, with compiling"))
    ours, plain, spin = (timing.output for timing in timings.values())
    assert json.loads(ours)["states"] == int(plain) == spin_states(spin) == states


def main():
    with tempfile.TemporaryDirectory() as folder:
        replay(folder, lines=1)
        replay(folder, lines=4096)
        explore(folder, links=5, words=3)
        explore(folder, links=1, words=200_000)
