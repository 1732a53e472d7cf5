// Ten links of legal traffic, and three signals for windows of any length.
module tb #(parameter CYCLES = 1000);
  reg clk = 0, rst = 1, a = 0, b = 1, late = 0;
  integer cycle = 0;
  always #5 clk = !clk;

  always @(posedge clk) begin
    cycle <= cycle + 1;
    rst <= cycle < 3;
    a <= $urandom % 8 == 0 && cycle % 20000 < 10000;
    b <= cycle % 20000 != 19000;
    late <= $urandom % 4 == 0 || cycle % 8 == 0;
    if (cycle == CYCLES) $finish;
  end

  for (genvar n = 0; n < 10; n++) begin : link
    reg valid = 0, ready = 0, done = 0;
    reg [7:0] data = 0, echo = 0;
    always @(posedge clk) begin
      ready <= $urandom % 2 == 0 || cycle % 8 == 0;
      done  <= valid && ready;
      if (valid && ready) {echo, data} <= {data, data + 8'd1};
      if (!valid || ready) valid <= $urandom % 4 == 0;
    end
  end

  initial begin
    $dumpfile("dump.vcd");
    $dumpvars;
  end
endmodule
