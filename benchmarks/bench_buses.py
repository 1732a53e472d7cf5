"""All AXI4 checks on a busy bus, and a flow, against reading the same signals."""

import json

from benchmarks.harness import TRACEGUARD, compare, python, size_of, verilated


def against_reading(title, dump, *options):
    commands = {
        "reading the changes": python("read_signals.py", "changes", dump, "clk"),
        "reading and sampling": python("read_signals.py", "samples", dump, "clk"),
        "traceguard check": [TRACEGUARD, "check", dump, "--format", "json", *options],
    }
    timings = compare(f"{title}, {size_of(dump)}", commands, "reading the changes", repeats=3)
    (result,) = json.loads(timings["traceguard check"].output)["traces"]
    assert result["status"] == "pass", result["first_violation"]
    return result


def main():
    bus = against_reading("AXI4, 2 million cycles", verilated("axi_traffic.v", AXI=1, CYCLES=2_000_000))
    assert [found["protocol"] for found in bus["interfaces"]] == ["axi4"]
    dump = verilated("axi_traffic.v", AXI=0, CYCLES=5_800_000)
    (flow,) = against_reading("A flow of 5 million words", dump, "--flow", "u.s:u.m")["flows"]
    assert flow["words_out"] >= 5_000_000
