// Random events on cache lines that follow rules/chi_line.toml. With one line, `index` never changes.
`timescale 1ns / 1ns
module tb;
  /*verilator tracing_off*/
  parameter LINES = 1;
  parameter CYCLES = 1000;
  reg [1:0] states[0:LINES-1];
  reg [31:0] random = 32'h1234_5678;
  wire [31:0] first = random ^ random << 13, second = first ^ first >> 17;
  integer cycle = 0;

  /*verilator tracing_on*/
  reg clk = 1'b0, rst_n = 1'b0;
  reg [1:0] ev = 2'd3;
  reg [31:0] index = 0;
  wire [1:0] dut_state = states[index];

  always #5 clk = !clk;

  always @(posedge clk) begin
    cycle  <= cycle + 1;
    rst_n  <= cycle >= 2;
    random <= second ^ second << 5;
    ev     <= random[1:0];
    index  <= (random >> 8) % LINES;
    if (rst_n && ev != 2'd3) states[index] <= ev == 2'd2 ? 2'd0 : ev + 2'd1;
    if (cycle == CYCLES) $finish;
  end

  initial begin
    $dumpfile("dump.vcd");
    $dumpvars;
  end
endmodule
