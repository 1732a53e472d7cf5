// A host and a device on the bus of cmd_rsp.sv. The device answers its third command twice.
`timescale 1ns / 1ns
module tb;
  reg clk = 0, rst = 1, dma_cmd_go = 0, dma_cmd_take = 0, dma_rsp_take = 1;
  reg [1:0] dma_cmd_op = 0, open = 0;
  reg [7:0] dma_rsp_word = 0, cycle = 0, commands = 0;
  wire dma_rsp_go = open != 0;
  wire accepted = dma_cmd_go && dma_cmd_take;

  always #5 clk = !clk;
  always @(posedge clk) begin
    cycle        <= cycle + 1;
    rst          <= cycle < 2;
    dma_cmd_take <= cycle % 4 == 3;
    dma_cmd_go   <= !rst && !accepted;
    commands     <= commands + accepted;
    if (accepted) open <= commands == 2 ? 2 : 1;
    else if (dma_rsp_go) {open, dma_rsp_word} <= {open - 2'd1, dma_rsp_word + 8'd1};
  end

  initial begin
    $dumpfile("dump.vcd");
    $dumpvars;
    #300 $finish;
  end
endmodule
