"""Buses and flows in real simulations: cocotbext-axi's traffic, and the designs in `hdl/`."""

import json
from pathlib import Path

import pytest
from cocotb_tools.runner import get_runner
from simulate import DESIGNS, simulate
from support import SAMPLES

import traceguard

BENCH = Path(__file__).parents[1] / "cocotb_bench"


@pytest.fixture(scope="module")
def cocotb_run(tmp_path_factory):
    folder, runner = tmp_path_factory.mktemp("cocotb"), get_runner("icarus")
    runner.build(sources=[BENCH / "wires.v"], hdl_toplevel="wires", build_dir=folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(BENCH)
        patch.setenv("SIM_CMD_SUFFIX", "-vcd")  # the runner switches dumping off
        runner.test("traffic", "wires", build_dir=folder, extra_env={"COCOTB_LOG_LEVEL": "WARNING"})
    return folder / "dump.vcd", json.loads((folder / "seen.json").read_text())


def test_cocotbext_axi_breaks_no_rule(cocotb_run):
    dump, seen = cocotb_run
    (result,) = traceguard.check(dump, params={"MAX_WAIT": 2000}, reset="rst").traces
    assert (result.status, result.waits) == ("pass", [])
    assert [check.rule for check in result.checks if check.failures] == []
    assert {found.protocol: found.traffic.transfers for found in result.interfaces} == {
        protocol: sum(len(beats) for name, beats in seen.items() if name.startswith(prefix))
        for protocol, prefix in (("axi4", "full"), ("axi_lite", "lite"))
    }


@pytest.mark.parametrize("size", [1 << 22, 6000])
@pytest.mark.parametrize("prefix", ["full", "lite"])
def test_our_transactions_equal_what_its_monitors_saw(cocotb_run, block_size, prefix, size):
    dump, seen = cocotb_run
    block_size(size)
    ours = traceguard.transfers(dump, interfaces=prefix)
    for kind, request, channel in (("write", "aw", "w"), ("read", "ar", "r")):
        beats, theirs = list(seen[f"{prefix} {channel}"]), []
        for asked in seen[f"{prefix} {request}"]:
            own = [beat for beat in beats if kind == "write" or beat.get("rid") == asked.get("arid")]
            burst = own[: asked.get(f"{request}len", 0) + 1]
            for beat in burst:
                beats.remove(beat)
            data, strobes = (
                [beat[name] for beat in burst if name in beat] for name in (f"{channel}data", "wstrb")
            )
            theirs.append([asked.get(f"{request}id"), asked[f"{request}addr"], data, strobes, "OKAY"])
        columns = ["id", "address", "data", "strobes", "response"]
        assert len(theirs) > 30
        assert ours[ours.kind == kind][columns].to_numpy().tolist() == theirs


@pytest.mark.parametrize("size", [1 << 22, 3000])
def test_any_stretch_of_its_traffic_passes(cocotb_run, block_size, size):
    block_size(size)
    for start in range(500, 9000, 1700):
        (result,) = traceguard.check(cocotb_run[0], start=start, end=start + 4000).traces
        assert (result.status, [check.rule for check in result.checks if check.failures]) == ("pass", [])


def test_a_capture_that_lacks_any_one_probe_passes(cocotb_run):
    trace = traceguard.load(cocotb_run[0])
    frame = trace.sample("clk", ["rst", *(name[6:] for name in trace.signals if "full_" in name)])[:400]
    missing = [[name] for name in frame.columns[2:]]
    missing += [["full_arlen", "full_rlast"], ["full_awlen", "full_wlast"], ["full_arid", "full_rid"]]
    for names in missing:
        (result,) = traceguard.check(frame.drop(columns=names)).traces
        assert (names, result.status, result.first_violation) == (names, "pass", None)


def run(name, seed, folder):
    sources, parameters = DESIGNS[name]
    printed = simulate(sources, parameters | {"SEED": seed, "CYCLES": 400}, folder)
    return folder / "dump.vcd", [tuple(map(int, line.split()[1:])) for line in printed.splitlines()[1:]]


@pytest.mark.parametrize("seed", [2, 3])
@pytest.mark.parametrize("name", ["fifo_correct", "fifo_drops_word"])
def test_each_gap_that_the_testbench_sees_is_one_lost_word(tmp_path, name, seed):
    dump, gaps = run(name, seed, tmp_path)
    (result,) = traceguard.check(dump, flows="s_axis:m_axis").to_dict()["traces"]
    found = [
        (f["kind"], f["received"]["cycle"], f["received"]["time"]) for f in result["flows"][0]["findings"]
    ]
    assert found == [("lost", *gap) for gap in gaps[:20]]
    assert bool(gaps) == (name != "fifo_correct")
    assert traceguard.check(dump).ok


@pytest.mark.parametrize("name", ["axi_lite_correct", "axi_lite_lost_response"])
def test_the_lost_response_is_the_last_write(tmp_path, name):
    dump, writes = run(name, 2, tmp_path)
    lost = writes[-1:] if name != "axi_lite_correct" else []
    (result,) = traceguard.check(dump).traces
    assert (result.status, [(wait.cycle, wait.time) for wait in result.waits]) == ("pass", lost)
    (bounded,) = traceguard.check(dump, params={"MAX_WAIT": 50}).traces
    found = [(v.rule, v.start_cycle, v.start_time, v.cycle) for v in bounded.violations]
    assert found == [("write_wait", cycle, time, cycle + 50) for cycle, time in lost]


@pytest.mark.parametrize("name", [name for name in DESIGNS if name.startswith(("fifo", "axi_lite"))])
def test_the_bundled_sample_is_what_its_design_writes(tmp_path, name):
    simulate(*DESIGNS[name], tmp_path)
    assert traceguard.transfers(tmp_path / "dump.vcd").equals(traceguard.transfers(SAMPLES / f"{name}.vcd"))
