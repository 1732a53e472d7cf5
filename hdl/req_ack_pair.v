// Raises req with a new word whenever `go` is high.
module requester #(
    // 0: correct
    // 1: gives up, and drops req, after waiting three cycles
    parameter BUG = 0
) (
    input  wire       clk,
    input  wire       rst,
    input  wire       go,
    output reg        cmd_req,
    input  wire       cmd_ack,
    output reg  [7:0] cmd_data
);

  reg [1:0] waited;
  wire gives_up = BUG == 1 && waited == 2'd2;

  always @(posedge clk)
    if (rst) begin
      cmd_req  <= 1'b0;
      cmd_data <= 8'd0;
      waited   <= 2'd0;
    end else if (cmd_req && !cmd_ack) begin
      waited <= waited + 2'd1;
      if (gives_up) cmd_req <= 1'b0;
    end else begin
      waited  <= 2'd0;
      cmd_req <= go;
      if (cmd_ack) cmd_data <= cmd_data + 8'd1;
    end

endmodule

// Acknowledges a request for one cycle, once it is not busy.
module completer (
    input  wire clk,
    input  wire rst,
    input  wire busy,
    input  wire cmd_req,
    output reg  cmd_ack
);

  always @(posedge clk) cmd_ack <= !rst && cmd_req && !cmd_ack && !busy;

endmodule
