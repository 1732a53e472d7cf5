// Sends 0, 1, 2, ... over valid/ready, and offers a new word whenever `go` is high.
module counting_sender #(
    // 0: correct
    // 1: advances the data whenever valid is high, not only on a handshake
    // 2: withdraws valid when `go` falls
    parameter BUG = 0
) (
    input  wire       clk,
    input  wire       rst_n,
    input  wire       go,
    output reg        out_valid,
    input  wire       out_ready,
    output reg  [7:0] out_data
);

  wire stalled = out_valid && !out_ready;
  wire advance = BUG == 1 ? out_valid : out_valid && out_ready;

  always @(posedge clk)
    if (!rst_n) begin
      out_valid <= 1'b0;
      out_data  <= 8'd0;
    end else begin
      if (BUG == 2 || !stalled) out_valid <= go;
      if (advance) out_data <= out_data + 8'd1;
    end

endmodule
