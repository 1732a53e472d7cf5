"""`traceguard monitor`: where widths come from, and what is refused."""

import re

import pytest
from analysers import Probe, ila_csv
from monitor_bench import tool
from simulate import SENDER, simulate
from support import ROOT, SAMPLES, cycles_vcd

from traceguard.protocols.catalogue import built_in_packs


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def inputs(text):
    return {name: int(top or 0) + 1 for top, name in re.findall(r"input +wire (?:\[(\d+):0\] )?(\w+)", text)}


@pytest.mark.parametrize("pack", built_in_packs())
def test_every_pack_becomes_a_module_that_passes_lint(cli, tmp_path, pack):
    assert cli("monitor", "--rules", pack, "-o", "watch.v")[:2] == (0, "")
    tool(tmp_path, "verilator", "--lint-only", "-Wall", "watch.v")


def test_a_bus_names_what_it_leaves_out(cli):
    _, text, notes = cli("monitor", "--rules", "axi_lite", "--param", "DATA_WIDTH=64")
    assert (inputs(text)["wdata"], inputs(text)["wstrb"]) == (64, 8)
    assert "response_needs_address" in notes
    assert "response_needs_address" in text.partition("module")[0]


@pytest.mark.parametrize("trace", ["sender_correct.vcd", "capture_ila.vcd"])
def test_widths_and_names_come_from_a_trace(cli, trace):
    _, text, _ = cli("monitor", "--rules", "valid_ready", "--trace", SAMPLES / trace)
    assert {"out_valid": 1, "out_ready": 1, "out_data": 8}.items() <= inputs(text).items()


def test_widths_come_from_parameters_or_from_uses(cli, tmp_path):
    (tmp_path / "r.sv").write_text("assert property (@(posedge clk) $rose(go) && op == 5 |=> $stable(word));")
    assert "--param WORD_WIDTH=BITS" in cli("monitor", "--rules", "r.sv")[2]
    _, text, notes = cli("monitor", "--rules", "r.sv", "--param", "WORD_WIDTH=12")
    assert inputs(text) == {"clk": 1, "go": 1, "op": 3, "word": 12, "clear": 1}
    assert "Assumed OP_WIDTH=3" in notes
    assert inputs(cli("monitor", "--fsm", "chi_line", "--param", "EV_WIDTH=5")[1])["ev"] == 5


def test_a_path_needs_a_trace(cli, tmp_path):
    (tmp_path / "r.sv").write_text("assert property (@(posedge clk) core.busy);")
    assert "Only a trace can tell what is inside 'core'" in cli("monitor", "--rules", "r.sv")[2]


def test_names_become_legal_in_every_language(cli, tmp_path):
    columns = {"tb.clear": "01", "tb.signal": "01", "tb.a__b_": "01", "tb.Go": "01", "tb.go": "01"}
    (tmp_path / "t.vcd").write_text(cycles_vcd(columns))
    rule = (
        'assert property (@(negedge clk) clear && signal |=> a__b_ || Go != go) else $error("two\\nlines");'
    )
    (tmp_path / "r.sv").write_text(rule)
    for name in ("m.vhd", "m.sv"):
        assert cli("monitor", "--rules", "r.sv", "--trace", "t.vcd", "-o", name)[0] == 0
    tool(tmp_path, "ghdl", "-s", "m.vhd")
    tool(tmp_path, "verilator", "--lint-only", "-Wall", "m.sv")
    assert "falling_edge(clk)" in (tmp_path / "m.vhd").read_text()


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("a |-> ##[1:$] b", "without a bound"),
        ("a |-> s_eventually b", "without a bound"),
        ("a |-> a s_until b", "without a bound"),
        ("(a, v = b) |=> (b == v) until a", "local variable for an unbounded time"),
        ("a |-> ##5000 b", "5,000 cycles"),
        ("a |-> ##[1:40] b ##[1:5000] !a", "too many states"),
        ("a |-> $past(b, 2000)", "2,000 cycles"),
        ("a / b", "one by a variable"),
    ],
)
def test_what_hardware_cannot_follow_is_refused_by_name(cli, tmp_path, body, reason):
    (tmp_path / "r.sv").write_text(
        f"module m (input clk, a, b);\nproperty p; bit v; @(posedge clk) {body}; endproperty\n"
        "hard: assert property (p);\nendmodule"
    )
    status, text, message = cli("monitor", "--rules", "r.sv")
    assert (status, text) == (2, "")
    assert "r.sv:3: hard cannot become hardware" in message
    assert reason in message


@pytest.mark.parametrize("key", ["latency = 2", 'key = "rst_n"'])
def test_machines_that_a_shadow_cannot_follow_are_refused(cli, tmp_path, key):
    (tmp_path / "m.toml").write_text(f"{key}\n{(ROOT / 'rules' / 'chi_line.toml').read_text()}")
    assert f"m cannot become hardware: it has a `{key.split()[0]}`" in cli("monitor", "--fsm", "m.toml")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name what to monitor"),
        (["--rules", "valid_ready", "--param", "DATA_WIDTH=0"], "a number of bits"),
        (["--rules", "valid_ready", "--param", "MAXWAIT=1"], "Did you mean MAX_WAIT"),
        (["--rules", "valid_ready", "--name", "a b"], "Try a_b"),
        (["--rules", "valid_ready", "--interface", "out"], "Add --trace"),
        (["--rules", "req_ack", "--trace", SAMPLES / "sender_correct.vcd"], "Found no req_ack"),
        (["--rules", ROOT / "hdl" / "next_word.sv", "-o", ROOT / "hdl" / "next_word.sv"], "is an input"),
    ],
)
def test_bad_options(cli, arguments, message):
    status, text, diagnostics = cli("monitor", *arguments)
    assert (status, text) == (2, "")
    assert message in diagnostics


def test_a_traces_values_tell_the_level_of_its_reset(cli, tmp_path):
    columns = {"tb.reset": "00111111", "tb.valid": "00011011", "tb.ready": "00001001"}
    (tmp_path / "t.vcd").write_text(cycles_vcd(columns))
    assert "In reset while !reset." in cli("monitor", "--rules", "valid_ready", "--trace", "t.vcd")[1]


def test_the_walk_from_trigger_to_capture_to_report(cli, tmp_path):
    """The monitor watches the faulty sender, and an analyser keeps 16 samples around its trigger."""
    arguments = ["--rules", "valid_ready", "--trace", SAMPLES / "sender_correct.vcd", "-o", "watch.v"]
    assert cli("monitor", *arguments)[0] == 0
    ports = ", ".join(
        f".{name}(tb.dut.{name})" for name in ("clk", "rst_n", "out_valid", "out_ready", "out_data")
    )
    (tmp_path / "lab.v").write_text(f"""
        module lab;
          wire trigger;
          watch watch ({ports}, .clear(1'b0), .trigger(trigger));
          always @(posedge tb.dut.clk)
            $display("sample %d %d %d %d", trigger, tb.dut.out_valid, tb.dut.out_ready, tb.dut.out_data);
        endmodule""")
    printed = simulate([*SENDER, tmp_path / "watch.v", tmp_path / "lab.v"], {"BUG": 1}, tmp_path)
    samples = [line.split()[1:] for line in printed.splitlines() if line.startswith("sample")]
    fired = [cycle for cycle, sample in enumerate(samples) if sample[0] == "1"]
    assert fired == [int(cycle) for cycle in re.findall(r"changed (\d+)", printed)]
    _, *columns = zip(*(map(int, sample) for sample in samples[fired[0] - 8 : fired[0] + 8]), strict=True)
    probes = map(
        Probe, ("sender/out_valid", "sender/out_ready", "sender/out_data"), (1, 1, 8), map(list, columns)
    )
    capture = ROOT / "docs" / "examples" / "triggered.csv"
    text = ila_csv(list(probes), trigger=8)
    assert capture.read_text() == text
    assert "at the trigger" in cli("check", capture)[1]


def test_a_machines_clock_may_lie_outside_the_scope_of_its_state(cli, tmp_path):
    columns = {"tb.dut.dut_state/2": [0, 0], "tb.dut.ev/2": [3], "tb.dut.rst_n": "01"}
    (tmp_path / "t.vcd").write_text(cycles_vcd(columns))
    (tmp_path / "m.toml").write_text('clock = "clk"\n' + (ROOT / "rules" / "chi_line.toml").read_text())
    assert "clk" in inputs(cli("monitor", "--fsm", "m.toml", "--trace", "t.vcd")[1])
