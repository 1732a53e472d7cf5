"""Under Icarus and GHDL, monitors fire in the cycles in which `check` fails on the simulator's dump."""

from random import Random

import pytest
from monitor_bench import (
    ENDINGS,
    checked_cycles,
    high,
    netlist_of,
    pulses,
    random_rows,
    simulate,
    tool,
    written,
)
from plain_evaluator import text
from support import ROOT
from sva.test_properties_against_plain_evaluator import Formulas

from traceguard.errors import TraceguardError

EVERY_LANGUAGE = pytest.mark.parametrize("language", ENDINGS)
WINDOWS = [
    "a |-> ##[0:3] b",
    "a |-> ##[1:12] b && c",
    "a |=> ##[2:20] b && c",
    "a ##2 c |-> ##9 b",
    "!b |-> ##[0:9] b",
    "$rose(a) |-> strong(##[0:10] !a)",
    "a && b |=> c[*9]",
    "a[*10] |-> b",
    "b ##1 a[*8] ##1 c |=> b",
    "not (a[*12])",
    "a |-> (b || c) throughout ##[1:10] !a",
    "a |-> ##[1:3] b ##[1:3] c",
    "a ##[1:3] b |=> c[*2:3] ##1 !a",
    "a |=> b until c",
    "a |=> b[->2] |-> c",
    "a |-> ##[0:9] $past(b, 3) && $fell(c)",
    "$past(a, 2, b) |-> c",
    "a_then_b.triggered |-> c",
    "(a, v = x) |-> ##[1:4] b && x == v",
    "(a, v = x) ##1 (b[*1:2], v += x) |=> x != v",
]
OPERATORS = [
    "x + y > 8'd200",
    "x * y - 8'd3 < y",
    "$signed(x) < $signed(y)",
    "$signed(x[3:0]) >= $signed(y)",
    "(x << y) > (y >> x[1:0])",
    "($signed(x) >>> y[2:0]) > 8'sd1",
    "x[y[2:0]] ^ (^y) ^ &x[1:0]",
    "$countones(x) > 2 || $onehot(y) || $countbits(y, '0) == 3",
    "x / 3 == y % 5",
    "x inside {[1:2], 8'b1?0?_????} || y ==? 8'b????_??10",
    "(a ? x : ~y) != {y[3:0], x[7:4]} && (b ? a : c)",
    "wide[69:30] > 40'h80_0000_0001 || $stable(wide)",
    "1'(a + b) < c",
    "$past(x + y, 2) <= x",
    "sticky && a",
    "picked",
]


def rule_file(folder, bodies):
    path = folder / "rules.sv"
    rules = "".join(
        f"property p{n}; logic [7:0] v; {body}; endproperty\nr{n}: assert property (p{n});\n"
        for n, body in enumerate(bodies)
    )
    path.write_text(f"""
module rules (input logic clk, rst, a, b, c, input logic [7:0] x, y, input logic [69:0] wide);
  default clocking @(posedge clk); endclocking
  default disable iff (rst);
  sequence a_then_b; a ##[1:2] b; endsequence
  logic sticky = 0;
  always @(posedge clk) if (b && c) sticky <= a;
  logic picked;
  always_comb casez (x[2:0]) 3'b1?0, 3'b0x?: picked = 1; default: picked = a; endcase
  every_port: assert property (a || b || c || x != y || wide != 0);
  {rules}
endmodule
""")
    return path


def agree(folder, language, count, reset=("reset", 1), seed=1, **options):
    """Returns the cycles in which each rule fired."""
    netlist = netlist_of(**options)
    outputs = simulate(folder, netlist, language, random_rows(Random(seed), netlist, count, reset, 0.85))
    params = {name: value for name, value in options.get("params", {}).items() if "WIDTH" not in name}
    _, failing = checked_cycles(folder / "dump.vcd", count, **options | {"params": params})
    fired = pulses(outputs)
    assert fired == {name: failing[name] for name in fired}
    for name, cycles in fired.items():
        assert high(outputs[f"failed_{name}"]) == list(range(cycles[0] + 1 if cycles else count, count))
    return fired, outputs


@EVERY_LANGUAGE
@pytest.mark.parametrize(("pack", "wait"), [("valid_ready", 3), ("valid_ready", 12), ("req_ack", 9)])
def test_packs(tmp_path, language, pack, wait):
    fired, outputs = agree(tmp_path, language, 1500, rules=[pack], params={"MAX_WAIT": wait, "DATA_WIDTH": 8})
    assert all(fired.values())
    assert high(outputs["trigger"]) == sorted({cycle for cycles in fired.values() for cycle in cycles})


@pytest.mark.parametrize("language", ["verilog", "vhdl"])
@pytest.mark.parametrize("pack", ["apb", "axi_stream", "axi4"])
def test_bus_packs(tmp_path, language, pack):
    fired, _ = agree(tmp_path, language, 400, rules=[pack])
    assert sum(map(bool, fired.values())) > len(fired) / 2


@EVERY_LANGUAGE
@pytest.mark.parametrize("bodies", [WINDOWS, OPERATORS], ids=["windows", "operators"])
def test_users_rules(tmp_path, language, bodies):
    fired, _ = agree(tmp_path, language, 2000, ("rst", 1), rules=[rule_file(tmp_path, bodies)])
    assert [body for n, body in enumerate(bodies) if not 0 < len(fired[f"r{n}"]) < 1900] == []


def buildable(folder, body):
    try:
        return bool(netlist_of(rules=[rule_file(folder, [body])]))
    except TraceguardError:
        return False


@pytest.mark.parametrize(("seed", "language"), [(1, "verilog"), (2, "vhdl")])
def test_random_properties(tmp_path, seed, language):
    random = Random(seed)
    bodies = [text(Formulas(random, has_local=n % 3 == 0).whole()) for n in range(45)]
    bodies = [body for body in bodies if buildable(tmp_path, body)]
    fired, _ = agree(tmp_path, language, 400, ("rst", 1), seed, rules=[rule_file(tmp_path, bodies)])
    assert sum(map(bool, fired.values())) > 8


def test_a_very_long_window_times_its_oldest_attempt(tmp_path):
    path = rule_file(tmp_path, ["a |-> ##[0:1500] b"])
    netlist = netlist_of(rules=[path])
    rows = [{"a": int(cycle in (5, 1400, 1410, 3000)), "b": int(cycle == 1405)} for cycle in range(4600)]
    rows[3100]["a"] = 1
    fired = pulses(simulate(tmp_path, netlist, "verilog", rows))["r0"]
    assert fired == checked_cycles(tmp_path / "dump.vcd", len(rows), rules=[path])[1]["r0"] == [2910, 4500]
    assert max(net.width for section in netlist.sections for net in section.nets) == 11
    assert "r0 times only the oldest attempt" in " ".join(netlist.header)


MACHINE = """
reset = "!rst_n"
state = "st"
initial = "IDLE"
arcs = [
  { from = "IDLE", on = "go", when = "!locked", to = "RUN" },
  { from = ["RUN", "DONE"], on = "stop", to = "IDLE" },
  { from = "RUN", when = "$rose(locked)", to = "DONE" },
]
[states]
IDLE = 1
RUN = 2
DONE = 0
[events]
go = "op[0]"
stop = "op == 3"
"""


@EVERY_LANGUAGE
@pytest.mark.parametrize("extra", ["", 'valid = "seen"\nno_arc = "error"'])
def test_a_shadow_machine(tmp_path, language, extra):
    path = tmp_path / "machine.toml"
    path.write_text(extra + MACHINE)
    netlist = netlist_of(fsm=[path])
    outputs = simulate(tmp_path, netlist, language, random_rows(Random(3), netlist, 1500, ("rst_n", 0), 0.6))
    _, failing = checked_cycles(tmp_path / "dump.vcd", 1500, fsm=[path])
    assert high(outputs["mismatch"]) == failing["mismatch"] != []
    assert high(outputs.get("unexpected", [])) == failing["unexpected"]


@EVERY_LANGUAGE
def test_the_first_divergence_is_latched_until_it_is_cleared(tmp_path, language):
    events, states = [3, 0, 2, 1, 3, 3, 1, 3, 3], [0, 0, 1, 1, 3, 3, 3, 0, 0]
    rows = [
        {"rst_n": int(n > 0), "ev": events[n], "dut_state": states[n], "clear": int(n == 5)} for n in range(9)
    ]
    outputs = simulate(tmp_path, netlist_of(fsm=["chi_line"]), language, rows)
    result, _ = checked_cycles(tmp_path / "dump.vcd", 9, fsm=["chi_line"])
    latched = [[outputs[f"first_{n}"][at] for n in ("state", "event", "expected", "actual")] for at in (5, 8)]
    assert (result.first_violation.cycle, result.first_violation.details["event"]) == (3, "SnpInvalid")
    assert (high(outputs["trigger"]), high(outputs["diverged"])) == ([3, 4, 7], [4, 5, 8])
    assert outputs["expected"][1:5] == [0, 1, 0, 2]
    assert latched == [[1, 3, 0, 1], [3, 2, 2, 0]]


@pytest.mark.parametrize("language", ["verilog", "systemverilog"])
@pytest.mark.parametrize("kind", ["pack", "machine", "rules"])
def test_monitors_pass_lint_and_synthesize(tmp_path, language, kind):
    options = {
        "pack": {"rules": ["valid_ready"], "params": {"MAX_WAIT": 100_000, "DATA_WIDTH": 32}},
        "machine": {"fsm": [ROOT / "rules" / "chi_line.toml"]},
        "rules": {"rules": [rule_file(tmp_path, WINDOWS + OPERATORS)]},
    }[kind]
    source = written(tmp_path, netlist_of(**options), language)
    tool(tmp_path, "verilator", "--lint-only", "-Wall", source)
    most = {"pack": 60, "machine": 20, "rules": 700}[kind]
    synthesis = "synth -run :fine; simplemap t:*dff* t:*latch*" if kind == "rules" else "synth"  # for speed
    script = f"{synthesis}; check -assert; select -assert-max {most} t:*DFF*; select -assert-none t:*LATCH*"
    assert tool(tmp_path, "yosys", "-q", "-p", script, source) == ""


def test_vhdl_synthesizes(tmp_path):
    netlist = netlist_of(rules=[rule_file(tmp_path, WINDOWS + OPERATORS)], fsm=["chi_line"])
    assert "entity monitor" in tool(
        tmp_path, "ghdl", "--synth", written(tmp_path, netlist, "vhdl"), "-e", "monitor"
    )
