"""`traceguard prove` beside Yosys alone, which is given the same rules as immediate assertions."""

import tempfile
from pathlib import Path

from benchmarks.harness import HERE, TRACEGUARD, compare

HDL = HERE.parent / "hdl"
PREAMBLE = "reg started = 0; always @(posedge clk) started <= 1; always @* if (!started) assume (!rst_n);"
HOLDS = """
always @(posedge clk) if (started && rst_n && $past(rst_n && out_valid && !out_ready))
  assert (out_valid && $stable(out_data));
"""
COUNTS = """
always @(posedge clk) if (started && rst_n && $past(rst_n && out_valid && out_ready))
  assert (out_data == $past(out_data) + 8'd1);
"""
FOLLOWS = """
reg [1:0] golden;
always @(posedge clk) golden <= !rst_n || ev == 2 ? 0 : ev == 0 ? 1 : ev == 1 ? 2 : golden;
always @* if (started) assert (dut_state == golden);
"""
PACK, OWN, MACHINE = ["--rules", "valid_ready"], ["--rules", HDL / "next_word.sv"], ["--fsm", "chi_line"]
CASES = {
    "the correct sender": ("counting_sender", 0, PACK, HOLDS),
    "its data bug": ("counting_sender", 1, PACK, HOLDS),
    "its withdrawn valid": ("counting_sender", 2, PACK, HOLDS),
    "its rule that words count up": ("counting_sender", 0, OWN, COUNTS),
    "the correct cache controller": ("chi_line", 0, MACHINE, FOLLOWS),
    "its missing arc": ("chi_line", 1, MACHINE, FOLLOWS),
}


def measure(folder, title, top, bug, rules, assertions):
    design, asserting = HDL / f"{top}.v", Path(folder, "asserting.sv")
    asserting.write_text(design.read_text().replace("endmodule", f"{PREAMBLE}{assertions}endmodule"))
    script = (
        f"read_verilog -sv -formal {asserting}; chparam -set BUG {bug}; prep -top {top}; "
        "sat -tempinduct -prove-asserts -set-assumes -maxsteps 20 -show-ports"
    )
    ours = [TRACEGUARD, "prove", design, *rules, "--param", f"BUG={bug}", "--vcd", Path(folder, "found.vcd")]
    sample = "chi_line_correct.vcd" if rules is MACHINE else "sender_correct.vcd"
    commands = {
        "Yosys alone": ["yosys", "-p", script],
        "our start-up: a check of a sample": [
            TRACEGUARD,
            "check",
            HDL.parent / "sample_traces" / sample,
            *rules,
        ],
        "traceguard prove": ours,
    }
    alone, start_up, proof = compare(f"Proving {title}", commands, "Yosys alone").values()
    assert ("SUCCESS!" in alone.output) == ("PROVED" in proof.output) == (not bug)
    print(f"\nTwice Yosys, plus our start-up, is {2 * alone.seconds + start_up.seconds:.2f} s.")


def main():
    with tempfile.TemporaryDirectory() as folder:
        for title, case in CASES.items():
            measure(folder, title, *case)
