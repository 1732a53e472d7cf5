"""`traceguard find`, and users' own packs."""

import json

import pytest
from support import ROOT, changes_vcd, checked, clock, cycles_vcd, driven, failing

import traceguard

TRACE = cycles_vcd({"tb.valid": "01101110", "tb.ready": "00000010", "tb.data/8": [0, 5, 5, 0, 7, 7, 7, 0]})


@pytest.fixture
def trace(tmp_path):
    (tmp_path / "t.vcd").write_text(TRACE)
    return tmp_path / "t.vcd"


@pytest.mark.parametrize("size", [8, 1 << 20])
@pytest.mark.parametrize(
    ("pattern", "spans"),
    [
        ("valid && !ready ##1 $fell(valid)", [(2, 3)]),
        ("data == 7", [(4, 4), (5, 5), (6, 6)]),
        ("tb.ready", [(6, 6)]),
        ("$rose(valid) ##[1:$] ready", [(1, 6), (4, 6)]),
        ("@(negedge clk) ready", [(5, 5)]),
        ("valid |=> !valid", [(2, 3), (6, 7)]),
        ("data == 9", []),
    ],
)
def test_a_frame_has_the_earliest_match_of_each_start(trace, block_size, size, pattern, spans):
    block_size(size)
    frame = traceguard.find(trace, pattern)
    assert list(zip(frame["start_cycle"], frame["cycle"], strict=True)) == spans
    if "negedge" not in pattern:
        assert list(frame["start_time"]) == [10 * start + 5 for start, _ in spans]


def test_the_command_counts_all_and_lists_some(cli, trace):
    status, output, _ = cli("find", trace, "valid && data > 0", "--limit", 2, "--format", "json")
    found = json.loads(output)
    assert (status, found["count"], found["clock"], len(found["matches"])) == (0, 5, "tb.clk", 2)
    assert found["matches"][0]["values"] == {"valid": "1", "data": "00000101"}
    assert (
        "5 matches, on the clock tb.clk. These are the first 2"
        in cli("find", trace, "valid", "--limit", 2)[1]
    )


def test_the_clock_is_the_one_that_the_signals_follow(tmp_path):
    signals = {"a_clk": clock(200, period=6), "b_clk": clock(120), "go": driven([0, 1, 1] * 40)}
    (tmp_path / "t.vcd").write_text(changes_vcd(signals))
    frame = traceguard.find(tmp_path / "t.vcd", "go")
    assert (frame.attrs["clock"], len(frame)) == ("b_clk", 80)


def test_a_frame_of_cycles_can_be_searched(trace):
    cycles = traceguard.load(trace).sample("clk", ["valid", "ready"])
    assert list(traceguard.find(cycles, "valid && ready")["time"]) == [65]


@pytest.mark.parametrize(
    ("pattern", "problem"),
    [
        ("vaild", "Did you mean tb.valid"),
        ("valid ##", "pattern:1:"),
        ("valid); cover property (ready", "one expression"),
    ],
)
def test_a_bad_pattern_is_refused(cli, trace, pattern, problem):
    status, _, diagnostics = cli("find", trace, pattern)
    assert (status, problem in diagnostics) == (2, True), diagnostics


def test_a_users_pack_is_discovered_across_the_hierarchy(tmp_path):
    columns = {"t.a.dma_req": "0111100", "t.a.dma_gnt": "0000100", "t.b.c.irq_request": "0110000"}
    trace = cycles_vcd(columns | {"t.b.c.irq_grant": "0010000"}, "t.clk")
    result = checked(tmp_path, trace, rules=ROOT / "docs/examples/prompt_ack.sv", params={"LIMIT": 2})
    assert [found["name"] for found in result["interfaces"]] == ["t.a.dma", "t.b.c.irq"]
    assert failing(result) == {("in_time", "t.a.dma"): 3}


def test_a_pack_may_use_the_whole_language(tmp_path):
    (tmp_path / "defaults.svh").write_text(
        "default clocking @(posedge clock); endclocking default disable iff (reset);"
    )
    (tmp_path / "pack.sv").write_text(
        """module echo(input clock, reset, (* names = "put" *) input put,
            (* names = "get" *) input get, input [3:0] tag);
        `include "defaults.svh"
        property p; logic [3:0] v; (put, v = tag) |=> get[->`COUNT] ##0 tag == v; endproperty
        same: assert property (p) else $error("got %0d", tag);
        endmodule"""
    )
    trace = cycles_vcd(
        {"t.q_put": "0100100", "t.q_get": "0010001", "t.q_tag/4": [0, 3, 3, 0, 5, 0, 6]}, "t.clk"
    )
    violation = checked(tmp_path, trace, rules=tmp_path / "pack.sv", defines="COUNT=1")["first_violation"]
    assert (violation["cycle"], violation["message"][:5]) == (6, "got 6")


def test_a_column_that_is_named_as_the_clock_gives_the_cycles_of_check(tmp_path):
    (table := tmp_path / "t.csv").write_text("phi,valid,ready\n0,0,0\n1,0,0\n0,1,1\n1,1,1\n0,0,0\n1,0,0\n")
    assert traceguard.find(table, "valid", clock="phi")["cycle"].tolist() == [1]
    assert traceguard.transfers(table, clock="phi")["cycle"].tolist() == [1]
