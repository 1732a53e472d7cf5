"""The verdicts of the built-in packs."""

from random import Random

import pytest
from support import changes_vcd, checked, clock, cycles_vcd, driven, failing, stream


def link(valid, ready, data=None, **others):
    columns = {"tb.s_valid": valid, "tb.s_ready": ready, "tb.s_data/8": data or [0]}
    return cycles_vcd(columns | {f"tb.{name}": values for name, values in others.items()})


@pytest.mark.parametrize(
    ("trace", "rule", "cycle", "blame"),
    [
        (link("011010", "000011"), "valid_hold", 3, "sender"),
        (link("01110", "00010", [0, 5, 5, 6, 6]), "data_stable", 3, "sender"),
        (link("01110", "00010", [0, 5, "101x", 5, 5]), "data_stable", 2, "sender"),
        (link("011x0", "01100"), "valid_known", 3, "sender"),
        (link("xxxx1", "11111", rst="11000"), "valid_known", 2, "sender"),
        (link("01110", "x0z10"), "ready_known", 2, "receiver"),
    ],
)
def test_each_rule_fails_alone(tmp_path, trace, rule, cycle, blame):
    result = checked(tmp_path, trace)
    assert failing(result) == {(rule, "tb.s"): cycle}
    assert result["first_violation"]["blame"] == blame


@pytest.mark.parametrize(
    "trace",
    [
        link("011010", "001x1x", [1, 2, 2, "x", 3, "z"]),
        link("xx0110", "xx0010"),  # no reset, and valid has not been known yet
        link("xxx0110", "0000010", rst="0010000"),  # reset has not been released yet
        link("0111010", "0000010", rst="0001000"),  # a one-cycle synchronous reset clears valid
        link("0111010", "0000010", rst_n="1110111"),
        link("01111", "01000"),  # the trace stops in a stall
    ],
)
def test_legal_behaviour_passes(tmp_path, trace):
    assert checked(tmp_path, trace)["status"] == "pass"


def test_an_asynchronous_reset_between_edges_excuses_valid(tmp_path):
    signals = {"clk": clock(6), "valid": {0: 0, 5: 1, 28: 0, 35: 1}, "ready": driven("000011")}
    assert checked(tmp_path, changes_vcd(signals))["status"] == "fail"
    assert checked(tmp_path, changes_vcd(signals | {"arst_n": {0: 1, 28: 0, 31: 1}}))["status"] == "pass"


@pytest.mark.parametrize(("limit", "cycle"), [(0, 1), (2, 3), (3, None)])
def test_max_wait(tmp_path, limit, cycle):
    result = checked(tmp_path, link("011110", "000010"), params={"MAX_WAIT": limit})
    assert failing(result) == ({("max_wait", "tb.s"): cycle} if cycle else {})
    assert not cycle or result["first_violation"]["start_cycle"] == 1


@pytest.mark.parametrize(
    ("req", "ack", "data", "rule"),
    [
        ("0110110", "0000010", [0], "req_hold"),
        ("0111", "0001", [0, 1, 1, 2], "data_stable"),
        ("0110", "0011", [0], "ack_needs_req"),
    ],
)
def test_req_ack_only_warns_until_it_is_asked_for(tmp_path, req, ack, data, rule):
    trace = cycles_vcd({"tb.m_req": req, "tb.m_ack": ack, "tb.m_data/2": data})
    assert failing(checked(tmp_path, trace, rules="req_ack")) == {(rule, "tb.m"): 3}
    assert checked(tmp_path, trace)["status"] == "pass"


def test_the_other_side_is_the_environment(tmp_path):
    results = [checked(tmp_path, link("011010", "000011"), dut=side) for side in ("sender", "receiver")]
    assert [(each["status"], each["first_violation"]["environment"]) for each in results] == [
        ("fail", False),
        ("fail", True),
    ]
    assert results[1]["first_violation"]["message"].startswith("the environment broke an assumption")


@pytest.mark.parametrize("trace", [link("0000", "0101"), link("0110", "0010", rst="1111")])
def test_a_run_that_checked_nothing_is_an_error(tmp_path, trace):
    assert "Nothing was checked" in checked(tmp_path, trace)["error"]


def test_a_requested_pack_that_binds_to_nothing_is_an_error(tmp_path):
    result = checked(tmp_path, link("0110", "0010"), rules=["valid_ready", "req_ack"])
    assert "Found no req_ack interface" in result["error"]


def test_a_trace_that_ends_just_before_a_violation_warns(tmp_path):
    signals = {"clk": clock(3), "valid": driven("011"), "ready": {0: 0}, "data/4": driven([0, 1, 1, 2])}
    result = checked(tmp_path, changes_vcd(signals))
    assert result["status"] == "pass"
    assert "data_stable would fail on valid: data changed after the last edge" in result["warnings"][0]


def test_a_time_range_keeps_the_cycle_numbers(tmp_path):
    trace = link("0100110100", "0000010000")
    assert failing(checked(tmp_path, trace, start="30ns")) == {("valid_hold", "tb.s"): 8}
    assert checked(tmp_path, trace, start=30, end="0.08us")["status"] == "pass"
    assert "Nothing lies between" in checked(tmp_path, trace, start=5000)["error"]


@pytest.mark.parametrize("size", [30, 200, 1 << 20])
def test_a_racing_testbench_is_blamed_and_cured(tmp_path, block_size, size):
    valid, ready, data, _ = stream(Random(1), 200)
    early = {10 * cycle + 5: value for cycle, value in enumerate(ready)}  # set together with the clock
    signals = {"clk": clock(200), "valid": driven(valid), "ready": {0: 0} | early, "data/8": driven(data)}
    block_size(size)
    assert checked(tmp_path, changes_vcd(signals), sample_after="ready")["status"] == "pass"
    first = checked(tmp_path, changes_vcd(signals))["first_violation"]
    assert (first["blame"], "--sample-after ready" in first["message"]) == ("race", True)


@pytest.mark.parametrize("seed", range(6))
def test_the_result_does_not_depend_on_where_blocks_end(tmp_path, both_ways, block_size, seed):
    valid, ready, data, cycle = stream(Random(seed), 120, fault=60)
    trace = link(valid, ready, data, rst="1110")
    whole = checked(tmp_path, trace, params={"MAX_WAIT": 3})
    assert failing(whole)["data_stable", "tb.s"] == cycle
    block_size(11 + 17 * seed)
    assert checked(tmp_path, trace, params={"MAX_WAIT": 3}) == whole
