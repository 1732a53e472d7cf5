// A manager that sends its writes in pairs, and waits for both responses. It prints each accepted write.
`timescale 1ns / 1ns
module tb;
  parameter BUG = 0;
  parameter SEED = 1;
  parameter CYCLES = 80;

  reg clk = 1'b0, rst_n = 1'b0;
  reg s_axi_awvalid = 1'b0, s_axi_bready = 1'b0, s_axi_arvalid = 1'b0, s_axi_rready = 1'b0;
  reg [3:0] s_axi_awaddr = 0, s_axi_araddr = 0;
  reg [31:0] s_axi_wdata = 32'hcafe0000;
  wire s_axi_wvalid = s_axi_awvalid;
  wire s_axi_awready, s_axi_wready, s_axi_bvalid, s_axi_arready, s_axi_rvalid;
  wire [31:0] s_axi_rdata;

  lite_registers #(.BUG(BUG)) dut (.*);

  always #5 clk = !clk;

  integer seed = SEED, cycle = 0, written = 0, answered = 0;
  wire running = rst_n && cycle < CYCLES - 12;
  always @(posedge clk) begin
    cycle <= cycle + 1;
    rst_n <= cycle >= 2;
    s_axi_bready <= cycle < 16 || !running || {$random(seed)} % 100 < 50;
    s_axi_rready <= !running || {$random(seed)} % 100 < 50;
    if (s_axi_awvalid && s_axi_awready) begin
      $display("write %0d %0d", cycle, $time);
      written = written + 1;
      {s_axi_awaddr, s_axi_wdata} <= {s_axi_awaddr + 4'd4, s_axi_wdata + 32'd1};
    end
    if (s_axi_bvalid && s_axi_bready) answered = answered + 1;
    if (!s_axi_awvalid || s_axi_awready) s_axi_awvalid <= running && (written % 2 == 1 || written == answered);
    if (s_axi_arvalid && s_axi_arready) s_axi_araddr <= s_axi_araddr + 4'd4;
    if (!s_axi_arvalid || s_axi_arready) s_axi_arvalid <= running && {$random(seed)} % 100 < 20;
  end

  initial begin
    $dumpfile("dump.vcd");
    $dumpvars(0, dut);
    #(10 * CYCLES + 1) $finish;
  end
endmodule
