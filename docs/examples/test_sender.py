"""A cocotb test of hdl/counting_sender.v, and the pytest test that runs it and checks its dump."""

import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge
from cocotb_tools.runner import get_runner

import traceguard


@cocotb.test()
async def random_backpressure(dut):
    Clock(dut.clk, 10, "ns").start()
    for cycle in range(200):
        dut.rst_n.value = cycle > 2
        dut.go.value = random.random() < 0.7
        dut.out_ready.value = random.random() < 0.5
        await RisingEdge(dut.clk)


def test_sender(tmp_path):
    runner = get_runner("icarus")
    sources = [Path("hdl/counting_sender.v")]
    runner.build(
        sources=sources,
        hdl_toplevel="counting_sender",
        build_dir=tmp_path,
        timescale=("1ns", "1ns"),
        waves=True,
    )
    runner.test(Path(__file__).stem, hdl_toplevel="counting_sender", build_dir=tmp_path, waves=True)
    traceguard.check(tmp_path / "counting_sender.fst").assert_ok()
