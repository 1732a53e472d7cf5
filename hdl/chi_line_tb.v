// Random events. A correct controller beside the one under test prints where they first part.
`timescale 1ns / 1ns
module tb;
  parameter BUG = 0;
  parameter SEED = 1;
  parameter CYCLES = 60;

  reg clk = 1'b0, rst_n = 1'b0, parted = 1'b0;
  reg [1:0] ev = 2'd3;
  wire [1:0] dut_state, right_state;

  chi_line #(.BUG(BUG)) dut (.*);
  chi_line reference (.clk(clk), .rst_n(rst_n), .ev(ev), .dut_state(right_state));

  always #5 clk = !clk;

  integer seed = SEED, cycle = 0;
  always @(posedge clk) begin
    cycle <= cycle + 1;
    rst_n <= cycle >= 2;
    ev    <= cycle < 3 || cycle >= CYCLES - 3 ? 2'd3 : $random(seed) >> 8;
    if (rst_n && !parted && dut_state !== right_state) begin
      $display("parted %0d %0d", cycle, $time);
      parted <= 1'b1;
    end
  end

  initial begin
    $dumpfile("dump.vcd");
    $dumpvars(0, dut);
    #(10 * CYCLES + 1) $finish;
  end
endmodule
