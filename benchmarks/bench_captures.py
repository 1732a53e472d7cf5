"""Formats other than plain VCD, each against the least that reading it could cost."""

import subprocess
import sys

import numpy as np

from benchmarks.bench_dump import agree, check
from benchmarks.harness import DUMPS, HERE, TRACEGUARD, compare, python, size_of, verilated
from hdl.analysers import Probe, ila_csv

SAMPLES, STREAMS = 131_072, 20
LINKS, CYCLES = 12, 200_000


def ila_capture():
    """Legal AXI-Stream links of five probes each."""
    path = DUMPS / f"ila_{SAMPLES}x{5 * STREAMS}.csv"
    if not path.exists():
        random, probes = np.random.default_rng(1), []
        for link in range(STREAMS):
            ready = random.integers(0, 2, SAMPLES)
            word = np.append(0, np.cumsum(ready)[:-1])  # nothing changes until ready has been high
            sent = {"tvalid": 1, "tdata": 32, "tkeep": 4, "tlast": 1}
            probes.append(Probe(f"top_i/link_{link}/m_axis_tready", 1, ready.tolist()))
            for name, width in sent.items():
                values = random.integers(0, 1 << width, SAMPLES)[word]
                probes.append(Probe(f"top_i/link_{link}/m_axis_{name}", width, values.tolist()))
        DUMPS.mkdir(parents=True, exist_ok=True)
        path.write_text(ila_csv(probes, trigger=SAMPLES // 2))
    return path


def gzipped(dump):
    path = dump.with_suffix(".vcd.gz")
    if not path.exists():
        subprocess.run(["gzip", "--keep", dump], check=True)
    return path


def main():
    capture = ila_capture()
    read_csv = f"import pandas; pandas.read_csv({str(capture)!r}, skiprows=[1])"
    commands = {
        "pandas.read_csv": [sys.executable, "-c", read_csv],
        "traceguard, all interfaces": [TRACEGUARD, "check", capture],
    }
    title = f"ILA CSV, {size_of(capture)}, {SAMPLES:,} samples, {5 * STREAMS} probes"
    compare(title, commands, "pandas.read_csv", repeats=3)

    fst = verilated("soc.v", "dump.fst", ("--trace-fst",), LINKS=LINKS, CYCLES=CYCLES)
    scope = f"TOP.tb.links[{LINKS - 1}].u"
    commands = {
        "pywellen and NumPy": python("peer_handshake.py", "pywellen", fst, scope),
        "traceguard": check(fst, "--interface", f"{scope}.m_axis"),
        "our start-up": check(HERE.parent / "sample_traces" / "sender_correct.vcd"),
    }
    timings = compare(
        f"FST, {size_of(fst)}, one interface, {CYCLES:,} cycles", commands, "pywellen and NumPy"
    )
    del timings["our start-up"]
    agree(timings)

    dump = verilated("soc.v", LINKS=LINKS, CYCLES=CYCLES)
    commands = {
        "gzip -dc": ["sh", "-c", 'gzip -dc "$0" > /dev/null', gzipped(dump)],
        "traceguard, all interfaces": check(gzipped(dump)),
    }
    compare(f".vcd.gz, {size_of(dump)} unpacked, {LINKS} interfaces", commands, "gzip -dc", repeats=3)
