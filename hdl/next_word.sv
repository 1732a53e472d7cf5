// The sender counts: after a handshake, its next word is the previous one plus 1.
module next_word (
    input logic       clk,
    input logic       rst_n,
    input logic       out_valid,
    input logic       out_ready,
    input logic [7:0] out_data
);

  counts_up: assert property (@(posedge clk) disable iff (!rst_n)
      out_valid && out_ready |=> out_data == $past(out_data) + 8'd1)
    else $error("the word after a handshake is not the previous one plus 1");

endmodule
