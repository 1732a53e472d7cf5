// Sends a count through the FIFO, and prints each word that does not follow the one before.
`timescale 1ns / 1ns
module tb;
  parameter BUG = 0;
  parameter SEED = 1;
  parameter CYCLES = 80;

  reg clk = 1'b0, rst_n = 1'b0, s_axis_tvalid = 1'b0, m_axis_tready = 1'b0;
  reg [15:0] s_axis_tdata = 16'h100, due = 16'h100;
  wire s_axis_tready, m_axis_tvalid;
  wire [15:0] m_axis_tdata;

  stream_fifo #(.BUG(BUG)) dut (.*);

  always #5 clk = !clk;

  integer seed = SEED, cycle = 0;
  always @(posedge clk) begin
    cycle <= cycle + 1;
    rst_n <= cycle >= 2;
    m_axis_tready <= cycle >= CYCLES - 12 || {$random(seed)} % 100 < 60;
    if (!s_axis_tvalid || s_axis_tready) s_axis_tvalid <= rst_n && cycle < CYCLES - 8 && {$random(seed)} % 100 < 60;
    if (s_axis_tvalid && s_axis_tready) s_axis_tdata <= s_axis_tdata + 1;
    if (rst_n && m_axis_tvalid && m_axis_tready) begin
      if (m_axis_tdata != due) $display("gap %0d %0d", cycle, $time);
      due <= m_axis_tdata + 1;
    end
  end

  initial begin
    $dumpfile("dump.vcd");
    $dumpvars(0, dut);
    #(10 * CYCLES + 1) $finish;
  end
endmodule
