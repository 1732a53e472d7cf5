// AXI4-Lite. Sections are those of Arm IHI 0022E, and docs/own-bus.md explains the attributes.
// LiteX gives every channel a LAST, so beside an AWLAST a WLAST is no sign of bursts.

(* title = "AXI4-Lite: single beats on five channels, in order", bus = "axi", customary = "AXI",
   mentions = "valid resp strb", look_for = "[wr]_*valid|^resp$|^strb$",
   needs = "awvalid awready | arvalid arready | wvalid wready bvalid bready",
   if_asked = "wvalid wready | rvalid rready | bvalid bready",
   unless = "awlen arlen wlast-awlast rlast-arlast awid arid bid rid awsize arsize awlock arlock" *)
module axi_lite #(
    parameter int MAX_WAIT   = -1,  // cycles that anything may wait; negative for no limit
    parameter int XILINX     = -1,  // 1 for AMD's own recommendations
    parameter int LANES      = 4,   // bytes in a beat; 0 if that is not known
    parameter int ADDR_WIDTH = 32,
    parameter int DATA_WIDTH = 32,
    parameter int STRB_WIDTH = 4,
    parameter int RESP_WIDTH = 2    // AXI5 may have 3
) (
    input logic clock,
    input logic reset,

    (* from = "manager" *) input logic awvalid = 0,
    (* from = "subordinate" *) input logic awready,
    (* from = "manager" *) input logic [ADDR_WIDTH-1:0] awaddr,
    (* from = "manager" *) input logic [2:0] awprot = 0,

    (* from = "manager" *) input logic wvalid = 0,
    (* from = "subordinate" *) input logic wready,
    (* from = "manager", lanes = "wstrb" *) input logic [DATA_WIDTH-1:0] wdata,
    (* from = "manager" *) input logic [STRB_WIDTH-1:0] wstrb = '1,

    (* from = "subordinate" *) input logic bvalid = 0,
    (* from = "manager" *) input logic bready,
    (* from = "subordinate" *) input logic [RESP_WIDTH-1:0] bresp = 0,

    (* from = "manager" *) input logic arvalid = 0,
    (* from = "subordinate" *) input logic arready,
    (* from = "manager" *) input logic [ADDR_WIDTH-1:0] araddr,
    (* from = "manager" *) input logic [2:0] arprot = 0,

    (* from = "subordinate" *) input logic rvalid = 0,
    (* from = "manager" *) input logic rready,
    (* from = "subordinate" *) input logic [DATA_WIDTH-1:0] rdata,
    (* from = "subordinate" *) input logic [RESP_WIDTH-1:0] rresp = 0
);

  wire [ADDR_WIDTH+2:0] aw_payload = {awaddr, awprot};
  wire [DATA_WIDTH+STRB_WIDTH-1:0] w_payload = {wdata, wstrb};
  wire [RESP_WIDTH-1:0] b_payload = bresp;
  wire [ADDR_WIDTH+2:0] ar_payload = {araddr, arprot};
  wire [DATA_WIDTH+RESP_WIDTH-1:0] r_payload = {rdata, rresp};

  (* blame = "subordinate", customary = "AXI4LITE_ERRS_BRESP_EXOKAY", section = "B1.1" *)
  write_exokay: assert property (@(posedge clock) disable iff (reset)
      !reset && bvalid |-> bresp !== RESP_WIDTH'(1))
    else $error("a write got EXOKAY, which AXI4-Lite does not have");

  (* blame = "subordinate", customary = "AXI4LITE_ERRS_RRESP_EXOKAY", section = "B1.1" *)
  read_exokay: assert property (@(posedge clock) disable iff (reset)
      !reset && rvalid |-> rresp !== RESP_WIDTH'(1))
    else $error("a read got EXOKAY, which AXI4-Lite does not have");

  if (LANES != 0 && LANES != 4 && LANES != 8) begin : odd_width
    (* blame = "manager", customary = "AXI4LITE_AUXM_DATA_WIDTH", section = "B1.1",
       warning = "both ends may agree on another width" *)
    data_width: assert property (@(posedge clock) disable iff (reset)
        !reset |-> (awvalid || arvalid) !== 1'b1)
      else $warning("the data bus is neither 32 nor 64 bits wide");
  end

  (* from = "manager", valid = "AWVALID", ready = "AWREADY", section = "A3.2.1" *)
  valid_ready #(.MAX_WAIT(MAX_WAIT), .DATA_WIDTH($bits(aw_payload))) aw (
      .clock, .reset, .valid(awvalid), .ready(awready), .data(aw_payload));

  (* from = "manager", valid = "WVALID", ready = "WREADY", section = "A3.2.1" *)
  valid_ready #(.MAX_WAIT(MAX_WAIT), .DATA_WIDTH($bits(w_payload))) w (
      .clock, .reset, .valid(wvalid), .ready(wready), .data(w_payload));

  (* from = "subordinate", valid = "BVALID", ready = "BREADY", section = "A3.2.1" *)
  valid_ready #(.MAX_WAIT(MAX_WAIT), .DATA_WIDTH($bits(b_payload))) b (
      .clock, .reset, .valid(bvalid), .ready(bready), .data(b_payload));

  (* from = "manager", valid = "ARVALID", ready = "ARREADY", section = "A3.2.1" *)
  valid_ready #(.MAX_WAIT(MAX_WAIT), .DATA_WIDTH($bits(ar_payload))) ar (
      .clock, .reset, .valid(arvalid), .ready(arready), .data(ar_payload));

  (* from = "subordinate", valid = "RVALID", ready = "RREADY", section = "A3.2.1" *)
  valid_ready #(.MAX_WAIT(MAX_WAIT), .DATA_WIDTH($bits(r_payload))) r (
      .clock, .reset, .valid(rvalid), .ready(rready), .data(r_payload));

  (* blame = "manager", kind = "reset", customary = "AXI_ERRM_{signal}_RESET", section = "A3.1.2" *)
  request_after_reset: assert property (@(posedge clock) disable iff (reset)
      !reset && $past(reset) === 1'b1 |-> (awvalid || wvalid || arvalid) !== 1'b1)
    else $error("the manager has a valid high at the first edge after reset");

  (* blame = "subordinate", kind = "reset", customary = "AXI_ERRS_{signal}_RESET", section = "A3.1.2" *)
  response_after_reset: assert property (@(posedge clock) disable iff (reset)
      !reset && $past(reset) === 1'b1 |-> (bvalid || rvalid) !== 1'b1)
    else $error("the subordinate has a valid high at the first edge after reset");

  if (XILINX > 0) begin : xilinx
    (* blame = "subordinate", customary = "XILINX_{signal}_RESET" *)
    subordinate_in_reset: assert property (@(posedge clock)
        reset && $past(reset) === 1'b1 |-> (awready || wready || arready || bvalid || rvalid) !== 1'b1)
      else $warning("the subordinate keeps a valid or a ready high in reset");

    (* blame = "manager", customary = "XILINX_{signal}_RESET" *)
    manager_in_reset: assert property (@(posedge clock)
        reset && $past(reset) === 1'b1 |-> (awvalid || wvalid || arvalid || bready || rready) !== 1'b1)
      else $warning("the manager keeps a valid or a ready high in reset");
  end

  // traceguard judges the rest on its table of transactions.

  (* tracked, blame = "manager", customary = "AXI_ERRM_WSTRB", section = "A3.4.3",
     warning = "AXI4-Lite subordinates commonly ignore the low address bits",
     needs = "wstrb", shows = "wvalid wready wstrb awvalid awready awaddr" *)
  localparam write_strobes = "a strobe is high outside the bytes that the beat addresses";

  (* tracked, blame = "subordinate", customary = "AXI_ERRS_BRESP_AW", section = "A3.3.1",
     shows = "bvalid bready awvalid awready wvalid wready" *)
  localparam response_needs_address = "a write response answers no address that was accepted before it";

  (* tracked, blame = "subordinate", customary = "AXI_ERRS_BRESP_WLAST", section = "A3.3.1",
     shows = "bvalid bready awvalid awready wvalid wready" *)
  localparam response_needs_data = "a write response came before the last data beat was accepted";

  (* tracked, blame = "subordinate", customary = "AXI_ERRS_RID", section = "A3.3.1",
     shows = "rvalid rready arvalid arready" *)
  localparam read_needs_address = "read data answers no address that was accepted before it";

  if (MAX_WAIT >= 0) begin : bounded
    (* tracked, blame = "subordinate", customary = "RECS_CONTINUOUS_RTRANSFERS_MAX_WAIT", kind = "wait",
       shows = "arvalid arready rvalid rready" *)
    localparam read_wait = "read data did not come within MAX_WAIT cycles";

    (* tracked, blame = "subordinate", customary = "RECS_WRITE_TO_BVALID_MAX_WAIT", kind = "wait",
       shows = "awvalid awready wvalid wready bvalid bready" *)
    localparam write_wait = "a write was not answered within MAX_WAIT cycles";

    (* tracked, blame = "manager", customary = "RECM_CONTINUOUS_WTRANSFERS_MAX_WAIT", kind = "wait",
       shows = "awvalid awready wvalid wready" *)
    localparam write_data_wait = "write data did not come within MAX_WAIT cycles";

    (* tracked, blame = "manager", customary = "RECM_WLAST_TO_AWVALID_MAX_WAIT", kind = "wait",
       shows = "awvalid awready wvalid wready" *)
    localparam write_address_wait = "the address did not follow its data within MAX_WAIT cycles";
  end

endmodule
