"""Immediate assertions, and helpers that are left out of the dump, agree with a real simulation of them."""

import subprocess

import pytest

import traceguard

CLAIMS = ["held != x", "older + 1 != x || !started", "ones(x) < 5", "picked != 3", "!(sticky && x == 9)"]
CHECKER = """
module checks(input clk, input rst, input a, input b, input [7:0] x);
  reg started = 0, sticky = 0;
  reg [7:0] held = 0, old = 0, older = 0;
  reg [2:0] picked;
  integer i;

  function integer ones(input [7:0] bits);
    integer n;
    begin
      ones = 0;
      for (n = 0; n < 8; n = n + 1) ones = ones + bits[n];
    end
  endfunction

  always @* casez (x[2:0])
    3'b1??: picked = x[5:3];
    3'b01?: begin picked = 1; if (a) picked[1] = b; end
    default: picked = 0;
  endcase

  always @(posedge clk) begin
    started <= 1;
    old <= x;
    older <= old;
    if (a) held <= x; else if (b) held <= ~x;
    if (a && x[0]) held <= 7;
  end

  always @(posedge clk or posedge rst) if (rst) sticky <= 0; else if (a && b) sticky <= 1;

  always @(posedge clk) begin
    if (a) begin CLAIMS end
    else for (i = 0; i < 2; i = i + 1) assert (x[i] || b) else $display("failed %0d", COUNT + i);
  end
endmodule
"""
BENCH = """
module tb;
  reg clk = 0, rst = 0, a = 0, b = 0;
  reg [7:0] x = 0;
  checks u(clk, rst, a, b, x);
  initial begin
    $dumpfile("dump.vcd"); $dumpvars(1, tb);
    repeat (3000) begin
      #1 rst = $random % 5 == 0;
      #1 rst = rst && $random % 2 == 0;
      #1 {a, b} = $random; x = $random & ($random % 2 ? 8'hff : 8'h0f);
      #1 clk = 1;
      #1 clk = 0;
    end
  end
endmodule
"""


def simulated_failures(folder, assertions, *files):
    subprocess.run(["iverilog", "-g2012", "-o", "sim", *files], cwd=folder, check=True)
    printed = subprocess.run(["vvp", "sim"], cwd=folder, check=True, capture_output=True, text=True).stdout
    return [printed.count(f"failed {n}\n") for n in range(assertions)]


def test_each_assertion_fails_as_often_as_in_the_simulation(tmp_path):
    claims = "\n".join(f'assert ({claim}) else $display("failed {n}");' for n, claim in enumerate(CLAIMS))
    (tmp_path / "checks.sv").write_text(CHECKER.replace("CLAIMS", claims).replace("COUNT", str(len(CLAIMS))))
    (tmp_path / "tb.sv").write_text(BENCH)
    expected = simulated_failures(tmp_path, len(CLAIMS) + 2, "checks.sv", "tb.sv")

    (result,) = traceguard.check(tmp_path / "dump.vcd", rules=tmp_path / "checks.sv").traces

    assert [check.failures for check in result.checks] == expected, result.error
    assert all(expected)


@pytest.mark.parametrize("keyword", ["case", "casez", "casex"])
def test_x_and_z_in_a_case_match_as_in_the_simulation(tmp_path, keyword):
    values = [f"2'b{high}{low}" for high in "01xz" for low in "01xz"]
    cases = [
        f'{keyword} (s) {label}: assert (0) else $display("failed {n}"); endcase'
        for n, label in enumerate(values)
    ]
    (tmp_path / "tb.sv").write_text(f"""
        module tb;
          reg clk = 0;
          reg [1:0] s;
          always @(posedge clk) begin {" ".join(cases)} end
          initial begin
            $dumpfile("dump.vcd"); $dumpvars;
            {" ".join(f"s = {value}; #1 clk = 1; #1 clk = 0;" for value in values)}
          end
        endmodule""")
    expected = simulated_failures(tmp_path, len(values), "tb.sv")

    (result,) = traceguard.check(tmp_path / "dump.vcd", rules=tmp_path / "tb.sv").traces

    assert [check.failures for check in result.checks] == expected, result.error
