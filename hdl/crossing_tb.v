// A 100 MHz requester faces a completer at 71 MHz. It prints each word that is sent, and each that arrives.
`timescale 1ns / 1ns
module tb;
  parameter BUG = 0;
  parameter SEED = 1;
  parameter CYCLES = 200;

  reg src_clk = 1'b0, dst_clk = 1'b0, rst = 1'b1, go = 1'b0;
  wire req, ack;
  wire [7:0] data;

  crossing_requester #(.BUG(BUG)) dut (.*);
  crossing_completer peer (.*);

  always #5 src_clk = !src_clk;
  initial #1 forever #7 dst_clk = !dst_clk;

  // Words are far enough apart for the synchronisers to empty in between.
  integer seed = SEED, cycle = 0, pause = 6;
  always @(posedge src_clk) begin
    cycle <= cycle + 1;
    rst   <= cycle < 3;
    go    <= pause == 0 && cycle < CYCLES - 20;
    pause <= pause == 0 ? 18 + {$random(seed)} % 5 : pause - 1;
  end

  always @(posedge req) #1 $display("sent %h", data);

  initial begin
    $dumpfile("dump.vcd");
    $dumpvars(0, dut, peer.dst_clk, peer.req_meta, peer.req_sync);
    #(10 * CYCLES + 1) $finish;
  end
endmodule
