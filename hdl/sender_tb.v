// Every input changes by a non-blocking assignment at the clock edge, so nothing races.
`timescale 1ns / 1ns
module tb;
  parameter BUG = 0;
  parameter STALL_PERCENT = 25;
  parameter SEED = 1;
  parameter CYCLES = 80;

  reg clk = 1'b0, rst_n = 1'b0, go = 1'b0, out_ready = 1'b1;
  wire out_valid;
  wire [7:0] out_data;

  counting_sender #(.BUG(BUG)) dut (.*);
  hold_monitor monitor (.clk(clk), .in_reset(!rst_n), .offer(out_valid), .accept(out_ready), .word(out_data));

  always #5 clk = !clk;

  integer seed = SEED, cycle = 0;
  always @(posedge clk) begin
    cycle     <= cycle + 1;
    rst_n     <= cycle >= 2;
    go        <= cycle < CYCLES - 8 && {$random(seed)} % 100 < 75;
    out_ready <= cycle < 12 || cycle >= CYCLES - 8 || {$random(seed)} % 100 >= STALL_PERCENT;
  end

  initial begin
    $dumpfile("dump.vcd");
    $dumpvars(0, dut);
    #(10 * CYCLES + 1) $finish;
  end
endmodule
