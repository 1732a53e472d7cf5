"""The Python API's frames, against the same frames built from pywellen."""

from benchmarks.bench_dump import LINKS
from benchmarks.harness import compare, python, size_of, verilated


def main():
    dump = verilated("soc.v", LINKS=LINKS, CYCLES=200_000)
    for count, title in ((1, "One signal's changes"), (20, "Twenty signals, sampled")):
        names = [f"TOP.tb.links[{link}].u.m_axis_tdata" for link in range(count)]
        commands = {
            name: python("frames.py", name, dump, "TOP.tb.clk", *names) for name in ("traceguard", "pywellen")
        }
        timings = compare(f"{title}, from {size_of(dump)}", commands, "traceguard", repeats=3)
        assert timings["traceguard"].output == timings["pywellen"].output
