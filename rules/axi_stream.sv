// AXI4-Stream. Sections are those of Arm IHI 0051A, and docs/own-bus.md explains the attributes.

(* title = "AXI4-Stream: one channel of bytes, in packets", bus = "stream", customary = "AXI4STREAM",
   mentions = "valid", look_for = "tvalid|((?<![a-z])t|(?-i:T))_+valid",
   needs = "tvalid tready | tvalid tdata" *)
module axi_stream #(
    parameter int MAX_WAIT   = -1,  // cycles that TVALID may wait for TREADY; negative for no limit
    parameter int XILINX     = -1,  // 1 for AMD's own recommendations
    parameter int DATA_WIDTH = 8,
    parameter int KEEP_WIDTH = 1,
    parameter int ID_WIDTH   = 1,
    parameter int DEST_WIDTH = 1,
    parameter int USER_WIDTH = 1
) (
    input logic clock,
    input logic reset,
    (* from = "sender" *) input logic tvalid,
    (* from = "receiver" *) input logic tready = 1,
    (* from = "sender", lanes = "tstrb tkeep" *) input logic [DATA_WIDTH-1:0] tdata,
    (* from = "sender" *) input logic [KEEP_WIDTH-1:0] tkeep = '1,
    (* from = "sender" *) input logic [KEEP_WIDTH-1:0] tstrb,
    (* from = "sender" *) input logic tlast = 1,
    (* from = "sender" *) input logic [ID_WIDTH-1:0] tid = 0,
    (* from = "sender" *) input logic [DEST_WIDTH-1:0] tdest = 0,
    (* from = "sender" *) input logic [USER_WIDTH-1:0] tuser = 0
);

  wire [DATA_WIDTH+2*KEEP_WIDTH+ID_WIDTH+DEST_WIDTH+USER_WIDTH:0] payload =
      {tdata, tkeep, tstrb, tlast, tid, tdest, tuser};

  (* from = "sender", valid = "TVALID", ready = "TREADY", section = "2.2.1" *)
  valid_ready #(.MAX_WAIT(MAX_WAIT), .DATA_WIDTH($bits(payload))) t (
      .clock, .reset, .valid(tvalid), .ready(tready), .data(payload));

  (* blame = "sender", customary = "AXI4STREAM_ERRM_TKEEP_TSTRB", section = "2.4.3" *)
  strobe_needs_keep: assert property (@(posedge clock) disable iff (reset)
      !reset && tvalid |-> (|(tstrb & ~tkeep)) !== 1'b1)
    else $error("TSTRB is high for a byte whose TKEEP is low");

  (* blame = "sender", kind = "reset", customary = "AXI4STREAM_ERRM_TVALID_RESET", section = "2.7.2" *)
  valid_after_reset: assert property (@(posedge clock) disable iff (reset)
      !reset && $past(reset) === 1'b1 |-> tvalid !== 1'b1)
    else $error("TVALID is high at the first edge after reset");

  if (XILINX > 0) begin : xilinx
    (* blame = "receiver" *)
    ready_in_reset: assert property (@(posedge clock)
        reset && $past(reset) === 1'b1 |-> tready !== 1'b1)
      else $warning("TREADY stays high in reset");

    (* blame = "sender", customary = "XILINX_ARESETN_PULSE_WIDTH" *)
    reset_length: assert property (@(posedge clock)
        $rose(reset) |-> reset [*16])
      else $warning("the reset is shorter than 16 cycles");
  end

endmodule
