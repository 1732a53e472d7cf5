"""Frames out of a trace, and frames into `check`."""

import numpy as np
import pandas as pd
import pytest
from support import SAMPLES, changes_vcd, clock

import traceguard

NAMES = ["rst_n", "out_valid", "out_ready", "out_data"]


@pytest.fixture
def trace(tmp_path):
    signals = {"tb.clk": clock(3), "tb.data/4": {5: 3, 15: "1x", 20: 3}, "tb.wide/80": {0: 1 << 79, 15: "z"}}
    (tmp_path / "t.vcd").write_text(changes_vcd(signals))
    return traceguard.load(tmp_path / "t.vcd")


def test_a_signal_is_a_frame_of_its_changes(trace):
    frame = trace["tb.data"]
    assert (frame.index.name, list(frame.index)) == ("time", [0, 5, 15, 20])
    assert list(frame["value"]) == [pd.NA, 3, pd.NA, 3]
    assert list(frame["xz"].dropna()) == ["xxxx", "001x"]
    assert list(trace["wide"]["value"]) == [1 << 79, pd.NA]
    assert list(trace["clk"]["value"]) == [0, 1] * 3 + [0]


def test_samples_are_the_values_before_each_edge(trace):
    frame = trace.sample("tb.clk", ["tb.data", "wide"])
    assert frame.index.name == "cycle"
    assert frame.to_dict("list") == {
        "time": [5, 15, 25],
        "tb.data": [None, 3, 3],
        "wide": [1 << 79, 1 << 79, None],
    }
    assert list(trace.sample("negedge clk", ["data"])["time"]) == [10, 20, 30]


def test_single_values_and_extent(trace):
    assert [trace.value_at("data", time) for time in (-1, 4, 5, 15, 99)] == [
        "xxxx",
        "xxxx",
        "0011",
        "001x",
        "0011",
    ]
    assert (trace.end_time, trace.window_starts, trace.timescale) == (30, [0], "1ns")
    with pytest.raises(traceguard.TraceguardError, match=r"Did you mean tb\.data"):
        trace["tb.dtaa"]


@pytest.mark.parametrize("size", [48, 1 << 20])
def test_a_sampled_frame_gets_the_verdict_of_its_dump(block_size, size):
    dump = traceguard.load(SAMPLES / "sender_data_bug.vcd")
    expected = traceguard.check(dump).first_violation
    block_size(size)
    found = traceguard.check(dump.sample("clk", NAMES), rules=["valid_ready"]).first_violation
    assert (found.rule, found.cycle, found.time) == (expected.rule, expected.cycle, expected.time)


def test_cycles_that_were_filtered_out_are_a_gap():
    frame = traceguard.load(SAMPLES / "sender_correct.vcd").sample("clk", NAMES)
    assert traceguard.check(frame[frame["out_ready"] == 0]).ok


@pytest.mark.parametrize(
    "data",
    [
        [0, 5, 6],
        [0.0, 5.0, np.nan],
        ["000", "101", "1x1"],
        [0, 1 << 90, 1 << 91],
        np.array([0, -1, -2], np.int8),
    ],
)
def test_a_frame_of_ones_own(data):
    report = traceguard.check(pd.DataFrame({"valid": [False, True, True], "ready": [0, 0, 1], "data": data}))
    assert (report.exit_status, report.first_violation.rule, report.first_violation.cycle) == (
        1,
        "data_stable",
        2,
    )
    assert "FAIL data_stable" in str(report)


def test_assertions_on_a_frame_need_no_clock_column(tmp_path):
    (tmp_path / "my.sv").write_text("assert property (@(posedge clk) a |=> b);")
    report = traceguard.check(pd.DataFrame({"a": [1, 1, 0], "b": [0, 1, 0]}), rules=tmp_path / "my.sv")
    assert report.first_violation.cycle == 2


def test_an_inexact_number_is_refused():
    report = traceguard.check(pd.DataFrame({"valid": [1, 1], "ready": [0, 1], "data": [0.5, 0.25]}))
    assert "column 'data' holds" in report.traces[0].error
    assert not report


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="unexpected keyword argument 'interface'"):
        traceguard.check(SAMPLES / "sender_correct.vcd", interface="x")


def test_options_may_come_in_the_forms_that_python_suggests(tmp_path):
    sample, rules = SAMPLES / "sender_correct.vcd", tmp_path / "own.sv"
    rules.write_text("assert property (@(posedge clk) `HOLDS + 0);")
    statuses = [traceguard.check(sample, rules=rules, defines={"HOLDS": n}).status for n in (0, 1)]
    assert statuses == ["fail", "pass"]
    assert traceguard.check(sample, reset=0).to_dict()["traces"][0]["interfaces"][0]["reset"] == "0"
    with pytest.raises(TypeError, match="params takes a dict"):
        traceguard.check(sample, params=["MAX_WAIT=3"])
