// Four registers behind AXI4-Lite. With BUG = 1 it accepts a write while the response to the one before
// is still stalled, and the two then share one response.
module lite_registers #(parameter BUG = 0) (
    input clk, rst_n,
    input s_axi_awvalid, output s_axi_awready, input [3:0] s_axi_awaddr,
    input s_axi_wvalid, output s_axi_wready, input [31:0] s_axi_wdata,
    output reg s_axi_bvalid, input s_axi_bready,
    input s_axi_arvalid, output s_axi_arready, input [3:0] s_axi_araddr,
    output reg s_axi_rvalid, input s_axi_rready, output reg [31:0] s_axi_rdata
);
  reg [127:0] registers;
  wire may_respond = BUG || !s_axi_bvalid || s_axi_bready;

  assign s_axi_awready = s_axi_awvalid && s_axi_wvalid && may_respond;
  assign s_axi_wready  = s_axi_awready;
  assign s_axi_arready = !s_axi_rvalid;

  always @(posedge clk) begin
    s_axi_bvalid <= s_axi_awready || s_axi_bvalid && !s_axi_bready;
    s_axi_rvalid <= s_axi_rvalid ? !s_axi_rready : s_axi_arvalid;
    if (s_axi_awready) registers[32*s_axi_awaddr[3:2]+:32] <= s_axi_wdata;
    if (s_axi_arready) s_axi_rdata <= registers[32*s_axi_araddr[3:2]+:32];
    if (!rst_n) {s_axi_bvalid, s_axi_rvalid, registers} <= 0;
  end
endmodule
