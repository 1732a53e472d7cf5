// The state of one cache line, in the style of AMBA CHI. rules/chi_line.toml is its golden machine.
module chi_line #(
    // 0: correct
    // 1: ignores SnpInvalid while the line is shared
    // 2: ReadUnique of a shared line makes it dirty
    parameter BUG = 0
) (
    input  wire       clk,
    input  wire       rst_n,
    input  wire [1:0] ev,
    output reg  [1:0] dut_state
);

  localparam I = 2'd0, SC = 2'd1, UC = 2'd2, UD = 2'd3;
  localparam READ_SHARED = 2'd0, READ_UNIQUE = 2'd1, SNP_INVALID = 2'd2;

  always @(posedge clk)
    if (!rst_n) dut_state <= I;
    else
      case (ev)
        READ_SHARED: dut_state <= SC;
        READ_UNIQUE: dut_state <= BUG == 2 && dut_state == SC ? UD : UC;
        SNP_INVALID: if (BUG != 1 || dut_state != SC) dut_state <= I;
        default: ;
      endcase

endmodule
