// Only wires: cocotbext-axi drives both sides of each bus.
`timescale 1ns / 1ns
module wires (
    input clk, rst,
    input full_awvalid, full_awready, full_wvalid, full_wready, full_wlast, full_bvalid, full_bready,
    input full_arvalid, full_arready, full_rvalid, full_rready, full_rlast, full_awlock, full_arlock,
    input [1:0] full_awburst, full_arburst, full_bresp, full_rresp,
    input [2:0] full_awsize, full_arsize, full_awprot, full_arprot,
    input [3:0] full_awid, full_bid, full_arid, full_rid, full_wstrb, full_awcache, full_arcache,
    input [7:0] full_awlen, full_arlen,
    input [15:0] full_awaddr, full_araddr,
    input [31:0] full_wdata, full_rdata,
    input lite_awvalid, lite_awready, lite_wvalid, lite_wready, lite_bvalid, lite_bready,
    input lite_arvalid, lite_arready, lite_rvalid, lite_rready,
    input [1:0] lite_bresp, lite_rresp,
    input [3:0] lite_wstrb,
    input [15:0] lite_awaddr, lite_araddr,
    input [31:0] lite_wdata, lite_rdata
);
  initial begin
    $dumpfile("dump.vcd");
    $dumpvars;
  end
endmodule
