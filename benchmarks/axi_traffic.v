// Legal, busy traffic: an AXI4 port with four IDs (AXI = 1), or a stream through a FIFO (AXI = 0).
`timescale 1ns / 1ns
module tb;
  parameter AXI = 1;
  parameter CYCLES = 1000;

  reg clk = 0, rst = 1;
  /* verilator tracing_off */
  reg [63:0] dice = 1;
  integer cycle = 0;
  /* verilator tracing_on */

  always #5 clk = !clk;
  always @(posedge clk) begin
    dice  <= dice * 64'd6364136223846793005 + 64'd1442695040888963407;
    cycle <= cycle + 1;
    rst   <= cycle < 4;
    if (cycle == CYCLES) $finish;
  end

  if (AXI) begin : memory
    axi_port u (clk, rst, dice);
  end else begin : stream
    stream_path u (clk, rst, dice);
  end

  initial begin
    $dumpfile("dump.vcd");
    $dumpvars;
  end
endmodule

module axi_port (
    input clk, rst,
    /* verilator tracing_off */
    input [63:0] dice
    /* verilator tracing_on */
);
  reg m_awvalid = 0, m_awready, m_wvalid = 0, m_wready, m_wlast, m_bvalid = 0, m_bready;
  reg m_arvalid = 0, m_arready, m_rvalid = 0, m_rready, m_rlast, m_awlock = 0, m_arlock = 0;
  reg [31:0] m_awaddr, m_araddr;
  reg [63:0] m_wdata, m_rdata;
  reg [7:0] m_awlen, m_arlen, m_wstrb;
  reg [3:0] m_awid, m_bid, m_arid, m_rid, m_awcache = 3, m_arcache = 3;
  reg [2:0] m_awsize = 3, m_arsize = 3, m_awprot = 0, m_arprot = 0;
  reg [1:0] m_awburst = 1, m_arburst = 1, m_bresp = 0, m_rresp = 0;

  /* verilator tracing_off */
  // Burst n has the ID n % 4 and n % 8 + 1 beats.
  integer aw = 0, w = 0, b = 0, ar = 0, r = 0, aw_done = 0, w_done = 0, ar_done = 0, w_beat = 0, r_beat = 0;
  always @(posedge clk) if (!rst) begin
    {m_awready, m_wready, m_bready, m_arready, m_rready} <= dice[63:59] | dice[58:54];
    if (m_awvalid && m_awready) aw_done <= aw_done + 1;
    if (m_wvalid && m_wready && m_wlast) w_done <= w_done + 1;
    if (m_arvalid && m_arready) ar_done <= ar_done + 1;
    if (!m_awvalid || m_awready) begin
      m_awvalid <= aw < b + 4;
      if (aw < b + 4) begin
        {m_awid, m_awlen, m_awaddr} <= {2'd0, aw[1:0], 5'd0, aw[2:0], dice[53:28], 6'd0};
        aw <= aw + 1;
      end
    end
    if (!m_wvalid || m_wready) begin
      m_wvalid <= w < b + 5;
      if (w < b + 5) begin
        {m_wdata, m_wstrb, m_wlast} <= {dice, dice[40] ? 8'hff : dice[39:32], w_beat == w % 8};
        w_beat <= w_beat == w % 8 ? 0 : w_beat + 1;
        w <= w + (w_beat == w % 8);
      end
    end
    if (!m_bvalid || m_bready) begin
      m_bvalid <= b < aw_done && b < w_done;
      if (b < aw_done && b < w_done) {m_bid, b} <= {2'd0, b[1:0], b + 32'd1};
    end
    if (!m_arvalid || m_arready) begin
      m_arvalid <= ar < r + 4;
      if (ar < r + 4) begin
        {m_arid, m_arlen, m_araddr} <= {2'd0, ar[1:0], 5'd0, ar[2:0], dice[50:25], 6'd0};
        ar <= ar + 1;
      end
    end
    if (!m_rvalid || m_rready) begin
      m_rvalid <= r < ar_done;
      if (r < ar_done) begin
        {m_rid, m_rdata, m_rlast} <= {2'd0, r[1:0], ~dice, r_beat == r % 8};
        r_beat <= r_beat == r % 8 ? 0 : r_beat + 1;
        r <= r + (r_beat == r % 8);
      end
    end
  end
  /* verilator tracing_on */
endmodule

module stream_path (
    input clk, rst,
    /* verilator tracing_off */
    input [63:0] dice
    /* verilator tracing_on */
);
  reg s_tvalid = 0, s_tlast, m_tready = 0;
  reg [31:0] s_tdata;
  wire s_tready, m_tvalid, m_tlast;
  wire [31:0] m_tdata;

  /* verilator tracing_off */
  reg [32:0] words[16];
  reg [4:0] head = 0, tail = 0;
  assign s_tready = tail - head != 5'd16;
  assign m_tvalid = tail != head;
  assign {m_tlast, m_tdata} = words[head[3:0]];
  always @(posedge clk) if (!rst) begin
    m_tready <= |dice[63:61];
    if (!s_tvalid || s_tready) {s_tvalid, s_tlast, s_tdata} <= {|dice[60:58], &dice[57:55], dice[54:23]};
    if (s_tvalid && s_tready) {words[tail[3:0]], tail} <= {s_tlast, s_tdata, tail + 5'd1};
    if (m_tvalid && m_tready) head <= head + 1;
  end
  /* verilator tracing_on */
endmodule
