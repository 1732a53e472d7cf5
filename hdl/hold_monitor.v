// Checks a handshake inside the simulation, so that traceguard's verdicts can be compared with it.
module hold_monitor #(
    parameter WIDTH = 8
) (
    input wire             clk,
    input wire             in_reset,
    input wire             offer,
    input wire             accept,
    input wire [WIDTH-1:0] word
);

  integer             cycle = 0;
  reg                 waited = 1'b0;
  reg     [WIDTH-1:0] held;

  always @(posedge clk) begin
    if (!in_reset) begin
      if (waited && !offer) $display("withdrawn %0d %0d", cycle, $time);
      if (waited && offer && word !== held) $display("changed %0d %0d", cycle, $time);
      if (offer && accept) $display("transfer %0d %0d", cycle, $time);
      if (!offer && accept) $display("unoffered %0d %0d", cycle, $time);
    end
    waited <= !in_reset && offer && !accept;
    held   <= word;
    cycle  <= cycle + 1;
  end

endmodule
