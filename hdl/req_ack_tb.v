// Every input changes by a non-blocking assignment at the clock edge, so nothing races.
`timescale 1ns / 1ns
module tb;
  parameter BUG = 0;
  parameter SEED = 1;
  parameter CYCLES = 80;

  reg clk = 1'b0, rst = 1'b1, go = 1'b0, busy = 1'b0;
  wire cmd_req, cmd_ack;
  wire [7:0] cmd_data;

  requester #(.BUG(BUG)) dut (.*);
  completer peer (.*);
  hold_monitor monitor (.clk(clk), .in_reset(rst), .offer(cmd_req), .accept(cmd_ack), .word(cmd_data));

  always #5 clk = !clk;

  integer seed = SEED, cycle = 0;
  always @(posedge clk) begin
    cycle <= cycle + 1;
    rst   <= cycle < 2;
    go    <= cycle < CYCLES - 8 && {$random(seed)} % 100 < 75;
    busy  <= cycle >= 12 && cycle < CYCLES - 8 && {$random(seed)} % 100 < 50;
  end

  initial begin
    $dumpfile("dump.vcd");
    $dumpvars(0, dut, peer);
    #(10 * CYCLES + 1) $finish;
  end
endmodule
