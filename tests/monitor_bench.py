"""Run a monitor under a simulator, and collect the cycles in which it fires and in which `check` fails."""

import subprocess
from collections import defaultdict

import pytest

import traceguard
from traceguard.checks.assertions import AssertionMonitor
from traceguard.checks.fsm import stepping
from traceguard.checks.fsm.monitor import MachineMonitor
from traceguard.checks.interfaces.clockless import ClocklessMonitor
from traceguard.formal.monitors.monitor import PRINTERS, build_monitor
from traceguard.formal.monitors.names import identifier
from traceguard.options import Options

ENDINGS = {"verilog": "v", "systemverilog": "sv", "vhdl": "vhd"}


def tool(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def netlist_of(**options):
    return build_monitor(Options(**options), name="monitor").netlist


def written(folder, netlist, language):
    name = f"monitor.{ENDINGS[language]}"
    (folder / name).write_text(PRINTERS[language](netlist))
    return name


def simulate(folder, netlist, language, rows):
    """Each output's value at each edge. `rows` has the inputs, which are 0 if left out. Writes dump.vcd."""
    inputs, source = netlist.inputs[1:], written(folder, netlist, language)
    words = ["".join(f"{row.get(port.name, 0):0{port.width}b}" for port in inputs) for row in rows]
    (folder / "rows.txt").write_text("\n".join(words) + "\n")
    printed = (_ghdl if language == "vhdl" else _icarus)(folder, netlist, language, source, len(rows))
    lines = [line.split()[1:] for line in printed.splitlines() if line.startswith("edge ")]
    assert len(lines) == len(rows)
    return {port.name: [int(line[n], 2) for line in lines] for n, port in enumerate(netlist.outputs)}


def _icarus(folder, netlist, language, source, count):
    clock, inputs, outputs = netlist.clock, netlist.inputs[1:], netlist.outputs
    names = ", ".join(port.name for port in inputs)
    (folder / "tb.v").write_text(f"""
module tb;
  reg {clock} = 0;
  {" ".join(f"reg [{port.width - 1}:0] {port.name};" for port in inputs)}
  reg [{sum(port.width for port in inputs) - 1}:0] rows [0:{count - 1}];
  integer row;
  monitor dut ({", ".join(f".{port.name}({port.name})" for port in netlist.inputs)});
  initial begin
    $readmemb("rows.txt", rows);
    $dumpfile("dump.vcd");
    $dumpvars(0, {clock}, {names});
    for (row = 0; row < {count}; row = row + 1) begin
      {{{names}}} = rows[row];
      #5 $display("edge{" %b" * len(outputs)}", {", ".join(f"dut.{port.name}" for port in outputs)});
      {clock} = 1;
      #5 {clock} = 0;
    end
  end
endmodule
""")
    tool(folder, "iverilog", "-g2001" if language == "verilog" else "-g2012", "-o", "sim", "tb.v", source)
    return tool(folder, "vvp", "-n", "sim")


def _ghdl(folder, netlist, language, source, count):
    clock, ports = netlist.clock, netlist.inputs + netlist.outputs
    kinds = {
        p.name: "std_logic" if p.width == 1 else f"std_logic_vector({p.width - 1} downto 0)" for p in ports
    }
    reads = [f"read(text_line, v_{port.name}); {port.name} <= v_{port.name};" for port in netlist.inputs[1:]]
    (folder / "tb.vhd").write_text(f"""
library ieee; use ieee.std_logic_1164.all; use std.textio.all;
entity tb is end;
architecture run of tb is
  {" ".join(f"signal {name} : {kind};" for name, kind in kinds.items())}
begin
  dut : entity work.monitor port map ({", ".join(kinds)});
  process
    file rows : text open read_mode is "rows.txt";
    variable text_line : line;
    {" ".join(f"variable v_{port.name} : {kinds[port.name]};" for port in netlist.inputs)}
  begin
    for row in 1 to {count} loop
      {clock} <= '0';
      readline(rows, text_line);
      {" ".join(reads)}
      wait for 5 ns;
      write(output, "edge" & {" & ".join(f'" " & to_string({p.name})' for p in netlist.outputs)} & LF);
      {clock} <= '1';
      wait for 5 ns;
    end loop;
    wait;
  end process;
end;
""")
    tool(folder, "ghdl", "-s", "--std=93", source)
    tool(folder, "ghdl", "-a", "--std=08", source, "tb.vhd")
    (folder / "waves.txt").write_text("".join(f"/tb/{port.name.lower()}\n" for port in netlist.inputs))
    return tool(folder, "ghdl", "-r", "--std=08", "tb", "--vcd=dump.vcd", "--read-wave-opt=waves.txt")


def high(values):
    return [cycle for cycle, value in enumerate(values) if value]


def pulses(outputs):
    return {
        name.removeprefix("error_"): high(own) for name, own in outputs.items() if name.startswith("error_")
    }


def checked_cycles(dump, count, **options):
    """The result of `check`, and every cycle in which each rule failed. A report names only the first."""
    cycles, advance, tally = defaultdict(set), AssertionMonitor._advance, MachineMonitor._count

    def noting_advance(monitor, rule, *arguments):
        if isinstance(monitor, ClocklessMonitor):  # a rival convention, with rules of the same names
            return advance(monitor, rule, *arguments)

        def noting(*own):
            failures = type(rule.claim).advance(rule.claim, *own)
            cycles[identifier(rule.check.rule)].update(failures.cycles.tolist() if failures else ())
            return failures

        rule.claim.advance = noting
        advance(monitor, rule, *arguments)
        del rule.claim.advance
        return None

    def noting_tally(monitor, block, samples):
        for fault in block.faults.tolist():
            name = "unexpected" if fault[stepping.CAUSE] == stepping.UNEXPECTED else "mismatch"
            cycles[name].add(samples.edges.first_cycle + fault[stepping.ROW])
        tally(monitor, block, samples)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(AssertionMonitor, "_advance", noting_advance)
        patch.setattr(MachineMonitor, "_count", noting_tally)
        (result,) = traceguard.check(dump, **options).traces
    assert result.error is None
    return result, defaultdict(list, {name: sorted(own - {count}) for name, own in cycles.items()})


def random_rows(random, netlist, count, reset=("reset", 1), stickiness=0.0):
    """Each input keeps its value with a chance of up to `stickiness`, which changes now and then."""
    rows, (line, active) = [{}], reset
    for cycle in range(count):
        if cycle % 60 == 0:
            keeps = {port.name: random.choice([0, stickiness, stickiness]) for port in netlist.inputs}
        row = {
            name: rows[-1].get(name, 0) if random.random() < keeps[name] else _number(random, width)
            for name, width, _ in netlist.inputs[1:]
        }
        in_reset = cycle < 2 or random.random() < (0.5 if rows[-1][line] == active else 0.01)
        rows.append(row | {line: int(in_reset == active), "clear": 0})
    return rows[1:]


def _number(random, width):
    return random.getrandbits(random.choice([min(width, 2), width]))
