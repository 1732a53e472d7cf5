// A busy design for large dumps: LINKS stream links, each with about twenty signals of its own.
// The last link changes its data in a stall, once, near the end.
`timescale 1ns / 1ns
module link #(
    parameter SEED = 1,
    parameter WIDTH = 32,
    parameter FAULT_CYCLE = -1
) (
    input wire clk,
    input wire rst_n
);
  /* verilator tracing_off */
  reg [63:0] noise = 64'h9e3779b97f4a7c15 * SEED;
  wire [63:0] shifted = noise ^ (noise << 13);
  /* verilator tracing_on */
  reg m_axis_tvalid = 0, m_axis_tready = 0, faulted = 0;
  reg [WIDTH-1:0] m_axis_tdata = 0;
  reg [31:0] checksum = 0, beats = 0, stall_count = 0, stage0 = 0, stage1 = 0;
  reg [15:0] credit = 0, pointer = 0;
  reg [7:0] level = 0;
  reg [2:0] state = 0;
  reg busy = 0, parity = 0, almost_full = 0, toggle = 0;
  wire stalled = m_axis_tvalid && !m_axis_tready;

  always @(posedge clk) begin
    noise <= shifted ^ (shifted >> 7) ^ ((shifted ^ (shifted >> 7)) << 17);
    m_axis_tready <= noise[9:8] != 0;
    if (!rst_n) m_axis_tvalid <= 0;
    else if (!stalled) begin
      m_axis_tvalid <= noise[1:0] != 0;
      m_axis_tdata  <= {(WIDTH / 32) {noise[63:32]}};
    end else if (FAULT_CYCLE >= 0 && $time >= 10 * FAULT_CYCLE && !faulted) begin
      m_axis_tdata <= ~m_axis_tdata;
      faulted <= 1;
    end
    if (m_axis_tvalid && m_axis_tready && noise[12]) begin
      beats <= beats + 1;
      checksum <= checksum + m_axis_tdata[31:0];
    end
    if (stalled && noise[13]) stall_count <= stall_count + 1;
    if (noise[21:20] == 0) {stage1, stage0} <= {stage0, checksum};
    if (noise[23:22] == 0) {credit, pointer} <= noise[55:24];
    if (noise[24]) {level, state} <= noise[40:30];
    {busy, parity, almost_full, toggle} <= {noise[3], ^noise, level > 200, !toggle};
  end
endmodule

module tb;
  parameter LINKS = 52;
  parameter CYCLES = 1000;
  parameter WIDTH = 32;

  reg clk = 0, rst_n = 0;
  always #5 clk = !clk;

  genvar n;
  for (n = 0; n < LINKS; n = n + 1) begin : links
    link #(.SEED(n + 1), .WIDTH(WIDTH), .FAULT_CYCLE(n == LINKS - 1 ? CYCLES - 100 : -1)) u (clk, rst_n);
  end

  initial begin
    $dumpfile("dump.vcd");
    $dumpvars(0, tb);
    #42 rst_n = 1;
    #(10 * CYCLES - 41) $finish;
  end
endmodule
