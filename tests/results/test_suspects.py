"""A suspect is shown as a violation is, but fails only a strict run. A promised rule is never one."""

import json
from random import Random
from xml.etree import ElementTree

import pytest
from bus_cases import bus_vcd
from support import SAMPLES, checked, cycles_vcd, failing, stream

import traceguard

GIVES_UP = SAMPLES / "req_ack_gives_up.vcd"


def suspected(result):
    return [(each["rule"], each["interface"]) for each in result["suspects"]]


def test_a_suspect_is_shown_in_full_and_the_last_line_is_no_pass(cli):
    status, output, _ = cli("check", GIVES_UP)
    assert status == 0
    assert output.startswith("SUSPECT req_hold: req was withdrawn before ack came\n  interface  tb.dut.cmd\n")
    assert "  confirm    --rules req_ack\n  dismiss    a waiver of req_hold on tb.dut.cmd" in output
    assert "▲" in output and "PASS" not in output
    assert output.split("\n\n")[-1].startswith("SUSPECT ")


def test_strict_makes_it_a_violation(cli, tmp_path):
    lax, strict = (
        json.loads(cli("check", GIVES_UP, "--format", "json", *more)[1]) for more in ([], ["--strict"])
    )
    assert (lax["status"], lax["traces"][0]["first_violation"]) == ("pass", None)
    assert strict["status"] == "fail"
    assert strict["traces"][0]["first_violation"].items() <= lax["traces"][0]["suspects"][0].items()
    (tmp_path / "traceguard.toml").write_text("strict = true")
    assert cli("check", GIVES_UP, "--config", tmp_path / "traceguard.toml")[0] == 1


def test_strict_leaves_warnings_and_waivers_alone(tmp_path):
    chisel = cycles_vcd({"tb.io_in_valid": "01010", "tb.io_in_ready": "00010", "tb.io_in_bits/4": [0]})
    assert checked(tmp_path, chisel, strict=True)["status"] == "pass"
    (config := tmp_path / "traceguard.toml").write_text('[[waivers]]\nrule = "*"\nreason = "an arbiter"')
    assert traceguard.check(GIVES_UP, strict=True, config=config).verdict == "pass"


def test_every_form_of_report_has_it(cli, tmp_path):
    report = traceguard.check([GIVES_UP, SAMPLES / "req_ack_correct.vcd"])
    assert (report.ok, report.verdict, report.suspects[0].rule) == (True, "suspect", "req_hold")
    assert str(report).endswith("SUSPECT 2 traces: 1 passed, 1 suspect\n")
    assert "<title>SUSPECT " in report.to_html()
    junit = ElementTree.fromstring(report.to_junit())
    assert junit.get("failures") == "0"
    assert any("SUSPECT req_hold" in out.text for out in junit.iter("system-out"))
    assert cli("check", GIVES_UP, "--save", tmp_path)[0] == 0
    (cut,) = tmp_path.glob("*.vcd")
    assert traceguard.check(cut).suspects[0].time == report.suspects[0].time


def fetch_unit(scope, every, cycles=1500):
    """A branch cancels the waiting word in one of `every` stalls, and sometimes comes at other times too."""
    dice = Random(1)
    valid, ready, _, _ = stream(dice, cycles)
    branch, stalls = [0] * cycles, 0
    for cycle in range(1, cycles):
        if valid[cycle - 1] and not ready[cycle - 1]:
            stalls += 1
            valid[cycle] = int(stalls % every > 0)
            branch[cycle] = 1 - valid[cycle]
        else:
            branch[cycle] = int(dice.random() < 0.05)
    columns = {"f_valid": valid, "f_ready": ready, "redo": branch, "has_word": valid}
    columns["odd"] = [cycle % 2 for cycle in range(cycles)]
    return cycles_vcd({f"{scope}.{name}": values for name, values in columns.items()}, f"{scope}.clk")


def test_an_inner_pair_that_a_branch_cancels_is_a_suspect_that_names_the_branch(tmp_path, cli, block_size):
    block_size(900)
    result = checked(tmp_path, fetch_unit("tb.cpu.ifu", every=9))
    assert (result["status"], suspected(result)) == ("pass", [("valid_hold", "tb.cpu.ifu.f")])
    assert result["suspects"][0]["coincides_with"] == {
        "signal": "tb.cpu.ifu.redo",
        "level": 1,
        "cycles_before": 0,
    }
    assert "  cause      tb.cpu.ifu.redo is high at every failure" in cli("check", tmp_path / "trace.vcd")[1]


@pytest.mark.parametrize(
    ("scope", "every", "options"),
    [
        ("tb.dut", 9, {}),
        ("TOP.tb_top.gen_dut[0].dut", 9, {}),
        ("tb.cpu.ifu", 200, {}),
        ("tb.cpu.ifu", 9, {"rules": "valid_ready"}),
        ("tb.cpu.ifu", 9, {"interfaces": "f"}),
    ],
    ids=["an outer port", "behind wrappers", "otherwise kept", "asked for", "named"],
)
def test_a_pair_that_is_held_to_its_rule_fails(tmp_path, scope, every, options):
    result = checked(tmp_path, fetch_unit(scope, every), **options)
    assert (list(failing(result)), result["suspects"]) == ([("valid_hold", f"{scope}.f")], [])


@pytest.mark.parametrize(
    ("names", "status"), [("tb.dut.f_valid", "pass"), ("tb.push=tb.dut.f_valid", "fail")]
)
def test_a_wire_of_the_top_module_is_a_port_if_the_testbench_has_it(tmp_path, names, status):
    ports = {f"tb.pin{n}=tb.dut.pin{n}": "0" for n in range(5)}
    columns = ports | {names: "01010", "tb.dut.f_ready": "00010"}
    assert checked(tmp_path, cycles_vcd(columns, "tb.clk=tb.dut.clk"))["status"] == status


def test_a_stream_deep_in_a_design_is_never_demoted(tmp_path):
    columns = {
        "tb.soc.dma.fifo.m_tvalid": "01010",
        "tb.soc.dma.fifo.m_tready": "0",
        "tb.a_valid": "1",
        "tb.a_ready": "1",
    }
    assert checked(tmp_path, cycles_vcd(columns, "tb.clk=tb.soc.dma.fifo.clk"))["status"] == "fail"


def test_a_pair_that_never_transfers_beside_a_bus_is_a_suspect(tmp_path):
    flags = "aw_valid aw_ready"
    trace = bus_vcd("axi_stream", "tvalid | aw_valid | | tvalid |", flags, spell=lambda name: f"tb.{name}")
    result = checked(tmp_path, trace)
    assert (result["status"], suspected(result)) == ("pass", [("aw.valid_hold", "tb.aw_valid")])


@pytest.mark.parametrize(
    ("script", "status"), [("awvalid wvalid | bvalid |", "pass"), ("arvalid | |", "fail")]
)
def test_the_unused_half_of_a_port_may_be_left_unconnected(tmp_path, script, status):
    result = checked(tmp_path, bus_vcd("axi_lite", script, "rvalid=z"))
    assert (result["status"], result["suspects"]) == (status, [])
