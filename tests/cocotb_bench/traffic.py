"""Runs inside Icarus: cocotbext-axi's managers against its memories, and what its monitors saw."""

import json
import random
from itertools import repeat
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext import axi
from cocotbext.axi import axi_channels, axil_channels

SIZE = 1 << 14


def stall_at_random(dice, *ends):
    for end in ends:
        ways = (end.write_if, ("aw", "w", "b")), (end.read_if, ("ar", "r"))
        for channel in (getattr(way, f"{name}_channel") for way, names in ways for name in names):
            channel.set_pause_generator(
                dice.random() < share for share in repeat(dice.choice([0.1, 0.4, 0.7]))
            )


async def exercise(manager, dice, is_full):
    for _ in range(12):
        address, length = dice.randrange(SIZE - 200), dice.randint(1, 100 if is_full else 9)
        options = {"size": dice.randrange(3)} if is_full else {}
        if is_full and dice.random() < 0.3:
            address, length = address & -4, dice.choice([8, 16, 32])
            address &= -length
            options = {"burst": dice.choice([axi.AxiBurstType.WRAP, axi.AxiBurstType.FIXED])}
        await manager.write(address, dice.randbytes(length), **options)
        await manager.read(address, length, **options)


def drained(monitor):
    beats = [monitor.recv_nowait() for _ in range(monitor.count())]
    return [{name: int(getattr(beat, name)) for name in beat._signals} for beat in beats]


@cocotb.test()
async def traffic(dut):
    dice = random.Random(1)
    dut.rst.value = 1
    Clock(dut.clk, 10, "ns").start(start_high=False)
    monitors, ports = {}, []
    for prefix, module, kind in (("full", axi_channels, "Axi"), ("lite", axil_channels, "AxiLite")):
        bus = getattr(axi, f"{kind}Bus").from_prefix(dut, prefix)
        manager = getattr(axi, f"{kind}Master")(bus, dut.clk, dut.rst)
        stall_at_random(dice, manager, getattr(axi, f"{kind}Ram")(bus, dut.clk, dut.rst, size=SIZE))
        ports.append((manager, prefix == "full"))
        for name in ("aw", "w", "b", "ar", "r"):
            channel = getattr(bus.read if "r" in name else bus.write, name)
            monitors[f"{prefix} {name}"] = getattr(module, f"{kind}{name.upper()}Monitor")(
                channel, dut.clk, dut.rst
            )
    await ClockCycles(dut.clk, 4)
    dut.rst.value = 0
    await ClockCycles(dut.clk, 2)
    tasks = [
        cocotb.start_soon(exercise(manager, dice, is_full)) for manager, is_full in ports for _ in range(3)
    ]
    for task in tasks:
        await task
    await ClockCycles(dut.clk, 4)
    Path("seen.json").write_text(json.dumps({name: drained(monitor) for name, monitor in monitors.items()}))
