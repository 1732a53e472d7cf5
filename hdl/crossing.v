// Sends a counting word across a clock-domain crossing, by four phases.
module crossing_requester #(
    // 0: correct
    // 1: drops req after one cycle, which a slower clock may never see
    parameter BUG = 0
) (
    input  wire       src_clk,
    input  wire       rst,
    input  wire       go,
    output reg        req,
    input  wire       ack,
    output reg  [7:0] data
);

  reg ack_meta, ack_sync;

  always @(posedge src_clk)
    if (rst) begin
      {req, ack_meta, ack_sync} <= 3'b000;
      data <= 8'ha0;
    end else begin
      {ack_sync, ack_meta} <= {ack_meta, ack};
      if (req) req <= BUG == 0 && !ack_sync;
      else if (go && !ack_sync) begin
        req  <= 1'b1;
        data <= data + 8'd1;
      end
    end

endmodule

// Takes the word once req has come through a two-flop synchroniser.
module crossing_completer (
    input  wire       dst_clk,
    input  wire       rst,
    input  wire       req,
    output reg        ack,
    input  wire [7:0] data
);

  reg req_meta, req_sync;

  always @(posedge dst_clk)
    if (rst) {req_meta, req_sync, ack} <= 3'b000;
    else begin
      {ack, req_sync, req_meta} <= {req_sync, req_meta, req};
      if (req_sync && !ack) $display("received %h", data);
    end

endmodule
