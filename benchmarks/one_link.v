// Five signals, all of them wanted. The data changes in a stall, once, near the end.
`timescale 1ns / 1ns
module tb;
  parameter CYCLES = 1000;

  reg clk = 0, rst_n = 0, m_axis_tvalid = 0, m_axis_tready = 0;
  reg [31:0] m_axis_tdata = 0;

  /* verilator tracing_off */
  reg [31:0] noise = 1;
  reg faulted = 0;
  /* verilator tracing_on */

  always #5 clk = !clk;

  always @(posedge clk) begin
    noise <= noise * 1664525 + 1013904223;
    m_axis_tready <= noise[31:30] != 0;
    if (!m_axis_tvalid || m_axis_tready) {m_axis_tvalid, m_axis_tdata} <= {rst_n && noise[29:28] != 0, noise};
    else if ($time > 10 * (CYCLES - 100) && !faulted) {faulted, m_axis_tdata} <= {1'b1, ~m_axis_tdata};
  end

  initial begin
    $dumpfile("dump.vcd");
    $dumpvars(0, tb);
    #42 rst_n = 1;
    #(10 * CYCLES - 41) $finish;
  end
endmodule
