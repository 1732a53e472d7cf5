module sender_checks (
    input logic clk, rst_n, out_valid, out_ready,
    input logic [7:0] out_data
);
  default clocking @(posedge clk); endclocking
  default disable iff (!rst_n);

  property held_until_taken;
    logic [7:0] word;
    (out_valid && !out_ready, word = out_data)
      |=> (out_valid && out_data == word) until_with out_ready;
  endproperty

  held: assert property (held_until_taken) else $error("the word became %h", out_data);
  stalls: cover property (out_valid && !out_ready);
endmodule
