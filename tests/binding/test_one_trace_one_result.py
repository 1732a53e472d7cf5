"""With no options, a result depends on the values alone: not on blocks, the format, or a pipe."""

import errno
import gzip
import os
import subprocess
import tempfile
import threading
from random import Random

import pytest
from bus_cases import PORTS, bus_vcd
from protocols.test_buses_on_noise import noise
from support import IS_THOROUGH, changes_vcd, checked, clock, cycles_vcd, driven, failing, stream

import traceguard
from traceguard.waves import replay

PERIOD = 40
OTHER_CLOCKS = {
    "clk_n": lambda cycles: {time: 1 - level for time, level in clock(cycles, PERIOD).items()},
    "clk_fast": lambda cycles: clock(2 * cycles, PERIOD // 2, PERIOD // 4),
    "clk_slow": lambda cycles: clock(cycles // 2, 2 * PERIOD, PERIOD // 2),
    "sclk": lambda cycles: clock(cycles // 8, 8 * PERIOD, PERIOD // 2),
    "phy_clk": lambda cycles: clock(cycles * PERIOD // 28, 28),
}


class Bench:
    """One link among misleading clocks and resets, with what is true of it."""

    def __init__(self, seed):
        dice = Random(seed)
        resetting, idle, busy = dice.choice([3, 40, 500]), dice.choice([1, 150]), 200
        cycles, lead = resetting + idle + busy, [0] * (resetting + idle)
        valid, ready, data, fault = stream(dice, busy, fault=dice.choice([None, 30, 150]))
        self.transfers = sum(map(min, valid, ready))
        self.failing = {} if fault is None else {("data_stable", "tb.dut.out"): len(lead) + fault}
        name, level = dice.choice([("rst", 1), ("rst_n", 0), ("reset", 0), ("RES", 1)])
        self.reset = f"{'' if level else '!'}tb.dut.{name}"
        before = dice.choice([0, 2]) if name != "RES" else 0  # the clock may run before the reset comes
        resets = [1 - level] * before + [level] * (resetting - before) + [1 - level] * (idle + busy)
        # The testbench drives one side, on either edge or a little after one.
        sender, receiver = dice.sample([0, dice.choice([0, 1, PERIOD // 2])], 2)
        signals = {f"tb.dut.{name}": driven(resets, PERIOD)}
        columns = {"valid": (valid, sender), "data/8": (data, sender), "ready": (ready, receiver)}
        for signal, (values, delay) in columns.items():
            signals[f"tb.dut.out_{signal}"] = driven(lead + values, PERIOD, delay)
        clocks = {"clk": clock(cycles, PERIOD)} | {
            other: OTHER_CLOCKS[other](cycles) for other in dice.sample(sorted(OTHER_CLOCKS), 3)
        }
        signals |= {f"tb.dut.{other}": clocks[other] for other in dice.sample(sorted(clocks), len(clocks))}
        self.text = changes_vcd(signals)


def outcome(trace, **options):
    result = traceguard.check(trace, **options).to_dict()["traces"][0]
    return {key: value for key, value in result.items() if key != "file"}


def through_a_pipe(folder, text, **options):
    pipe = folder / "pipe"
    os.mkfifo(pipe)

    def write():
        try:
            pipe.write_text(text)
        except BrokenPipeError:  # --first has seen enough
            return

    writer = threading.Thread(target=write)
    writer.start()
    try:
        return outcome(pipe, **options)
    finally:
        writer.join()
        pipe.unlink()


def every_reading(folder, text, block_size, sizes):
    """The result from each format and a pipe, at each block size."""
    (folder / "dump.vcd").write_text(text)
    (folder / "dump.vcd.gz").write_bytes(gzip.compress(text.encode()))
    subprocess.run(["vcd2fst", "dump.vcd", "dump.fst"], cwd=folder, check=True, capture_output=True)
    for size in sizes:
        block_size(size)
        yield from (outcome(folder / f"dump.{suffix}") for suffix in ("vcd", "vcd.gz", "fst"))
        yield through_a_pipe(folder, text)


@pytest.mark.parametrize("seed", range(400 if IS_THOROUGH else 24))
def test_every_reading_of_a_link_gives_the_true_result(tmp_path, block_size, seed):
    bench = Bench(seed)
    whole, *others = every_reading(
        tmp_path, bench.text, block_size, [1 << 22, Random(seed).randint(400, 3000)]
    )
    (found,) = whole["interfaces"]
    assert (found["clock"], found["reset"], found["transfers"]) == (
        "tb.dut.clk",
        bench.reset,
        bench.transfers,
    )
    assert failing(whole) == bench.failing
    assert others == [whole] * len(others)
    for early in (
        outcome(tmp_path / "dump.vcd", first=True),
        through_a_pipe(tmp_path, bench.text, first=True),
    ):
        assert early["first_violation"] == whole["first_violation"]


@pytest.mark.parametrize("seed", range(40 if IS_THOROUGH else 2))
@pytest.mark.parametrize("pack", PORTS)
def test_every_reading_of_a_noisy_bus_agrees(tmp_path, block_size, pack, seed):
    text = bus_vcd(pack, noise(Random(seed), PORTS[pack], 80), lead="rst | |" * (seed % 2))
    whole, *others = every_reading(tmp_path, text, block_size, [1 << 22, 300])
    assert any(check["failures"] for check in whole["checks"])
    assert others == [whole] * len(others)


def late_second_reset():
    valid, ready, data, _ = stream(Random(3), 100)
    columns = {"valid": ["x"] * 300 + valid, "ready": [0] * 300 + ready, "data/8": [0] * 300 + data}
    aliased = {
        f"tb.out_{name.removesuffix('/8')}=tb.dut.out_{name}": values for name, values in columns.items()
    }
    return cycles_vcd(aliased | {"tb.rst_n": "0001", "tb.dut.rst_n": [0] * 300 + [1]})


@pytest.mark.parametrize("first", [False, True])
def test_a_second_reset_may_be_released_late(tmp_path, block_size, first):
    block_size(300)
    result = through_a_pipe(tmp_path, late_second_reset(), first=first)
    assert (result["status"], result["interfaces"][0]["reset"]) == ("pass", "!tb.rst_n || !tb.dut.rst_n")


def test_a_pipe_that_cannot_be_kept_is_an_error_only_if_it_is_needed_again(tmp_path, block_size, monkeypatch):
    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(replay, "_KEPT_IN_MEMORY", 1)
    monkeypatch.setattr(tempfile, "TemporaryFile", no_room)
    text = cycles_vcd({"tb.valid": [0] * 300 + [0, 1, 1, 0], "tb.ready": "1", "tb.reset": [0] * 300 + [1]})
    assert through_a_pipe(tmp_path, text)["status"] == "pass"
    block_size(300)
    assert "No space left on device. Set TMPDIR" in through_a_pipe(tmp_path, text)["error"]


def test_first_does_not_stop_at_what_the_full_run_only_suspects(tmp_path, block_size):
    valid, ready, _, _ = stream(Random(5), 900)
    valid = [bit and (cycle < 500 or cycle % 3 > 0) for cycle, bit in enumerate(valid)]
    text = cycles_vcd(
        {"tb.cpu.ifu.valid": list(map(int, valid)), "tb.cpu.ifu.ready": ready}, "tb.cpu.ifu.clk"
    )
    block_size(200)
    result = checked(tmp_path, text, first=True)
    assert (result["status"], len(result["suspects"])) == ("pass", 1)


def test_two_pairs_whose_change_times_have_the_same_sum_stay_apart(tmp_path):
    def exchanges(times):
        return {0: 0} | {time: 1 - place % 2 for place, time in enumerate(times)}

    starts = range(100, 900, 100)
    signals = {
        "tb.a_req": exchanges([time + step for time in starts for step in (10, 30)]),
        "tb.a_ack": exchanges([time + step for time in starts for step in (20, 40)]),
        "tb.b_req_toggle": exchanges([time + step for time in starts for step in (5, 35)]),
        "tb.b_ack_toggle": exchanges([time + step for time in starts for step in (15, 45)]),
    }
    found = checked(tmp_path, changes_vcd(signals))["interfaces"]
    assert {each["protocol"]: each["transfers"] for each in found} == {"four_phase": 8, "two_phase": 16}
