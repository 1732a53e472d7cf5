never_overfull: assert property (@(posedge clk) disable iff (!rst_n) 3'(tail - head) <= 4);
