// AXI4 and AXI3. Sections are those of Arm IHI 0022E, and docs/own-bus.md explains the attributes.

(* title = "AXI4 and AXI3: bursts on five channels, matched by ID", bus = "axi", customary = "AXI",
   mentions = "valid resp strb", look_for = "[wr]_*valid|^resp$|^strb$",
   needs = "awvalid awready | arvalid arready | wvalid wready bvalid bready",
   if_asked = "wvalid wready | rvalid rready | bvalid bready" *)
module axi4 #(
    parameter int MAX_WAIT   = -1,  // cycles that anything may wait; negative for no limit
    parameter int MAX_BURST  = -1,  // the most beats in a burst; negative for no limit
    parameter int XILINX     = -1,  // 1 for AMD's own recommendations
    parameter int LANES      = 4,   // bytes in a beat; 0 if that is not known
    parameter int ID_WIDTH   = 1,
    parameter int ADDR_WIDTH = 32,
    parameter int DATA_WIDTH = 32,
    parameter int STRB_WIDTH = 4,
    parameter int USER_WIDTH = 1
) (
    input logic clock,
    input logic reset,

    (* from = "manager" *) input logic awvalid = 0,
    (* from = "subordinate" *) input logic awready,
    (* names = "awid awparamid", from = "manager" *) input logic [ID_WIDTH-1:0] awid = 0,
    (* from = "manager" *) input logic [ADDR_WIDTH-1:0] awaddr,
    (* from = "manager", probe *) input logic [7:0] awlen = 0,
    (* from = "manager", probe *) input logic [2:0] awsize = 3'($clog2(LANES)),
    (* from = "manager", probe *) input logic [1:0] awburst = 1,
    (* from = "manager", probe *) input logic [1:0] awlock = 0,
    (* from = "manager", probe *) input logic [3:0] awcache = 0,
    (* from = "manager" *) input logic [2:0] awprot = 0,
    (* from = "manager" *) input logic [3:0] awqos = 0,
    (* from = "manager" *) input logic [3:0] awregion = 0,
    (* from = "manager" *) input logic [USER_WIDTH-1:0] awuser = 0,
    (* from = "manager" *) input logic [5:0] awatop = 0,
    (* from = "manager", rare *) input logic [4:0] awsnoop = 0,
    (* from = "manager", rare *) input logic [1:0] awdomain = 0,
    (* from = "manager", rare *) input logic [1:0] awbar = 0,

    (* from = "manager" *) input logic wvalid = 0,
    (* from = "subordinate" *) input logic wready,
    (* from = "manager" *) input logic [ID_WIDTH-1:0] wid = 0,
    (* from = "manager", lanes = "wstrb" *) input logic [DATA_WIDTH-1:0] wdata,
    (* from = "manager" *) input logic [STRB_WIDTH-1:0] wstrb = '1,
    (* from = "manager" *) input logic wlast,
    (* from = "manager" *) input logic [USER_WIDTH-1:0] wuser = 0,

    (* from = "subordinate" *) input logic bvalid = 0,
    (* from = "manager" *) input logic bready,
    (* names = "bid bparamid", from = "subordinate" *) input logic [ID_WIDTH-1:0] bid = 0,
    (* from = "subordinate" *) input logic [1:0] bresp = 0,
    (* from = "subordinate" *) input logic [USER_WIDTH-1:0] buser = 0,

    (* from = "manager" *) input logic arvalid = 0,
    (* from = "subordinate" *) input logic arready,
    (* names = "arid arparamid", from = "manager" *) input logic [ID_WIDTH-1:0] arid = 0,
    (* from = "manager" *) input logic [ADDR_WIDTH-1:0] araddr,
    (* from = "manager", probe *) input logic [7:0] arlen = 0,
    (* from = "manager", probe *) input logic [2:0] arsize = 3'($clog2(LANES)),
    (* from = "manager", probe *) input logic [1:0] arburst = 1,
    (* from = "manager", probe *) input logic [1:0] arlock = 0,
    (* from = "manager", probe *) input logic [3:0] arcache = 0,
    (* from = "manager" *) input logic [2:0] arprot = 0,
    (* from = "manager" *) input logic [3:0] arqos = 0,
    (* from = "manager" *) input logic [3:0] arregion = 0,
    (* from = "manager" *) input logic [USER_WIDTH-1:0] aruser = 0,
    (* from = "manager", rare *) input logic [3:0] arsnoop = 0,
    (* from = "manager", rare *) input logic [1:0] ardomain = 0,
    (* from = "manager", rare *) input logic [1:0] arbar = 0,

    (* from = "subordinate" *) input logic rvalid = 0,
    (* from = "manager" *) input logic rready,
    (* names = "rid rparamid", from = "subordinate" *) input logic [ID_WIDTH-1:0] rid = 0,
    (* from = "subordinate" *) input logic [DATA_WIDTH-1:0] rdata,
    (* from = "subordinate" *) input logic [1:0] rresp = 0,
    (* from = "subordinate" *) input logic rlast,
    (* from = "subordinate" *) input logic [USER_WIDTH-1:0] ruser = 0
);

  wire [ID_WIDTH+ADDR_WIDTH+USER_WIDTH+44:0] aw_payload =
      {awid, awaddr, awlen, awsize, awburst, awlock, awcache, awprot, awqos, awregion, awuser, awatop,
       awsnoop, awdomain, awbar};
  wire [ID_WIDTH+DATA_WIDTH+STRB_WIDTH+USER_WIDTH:0] w_payload = {wid, wdata, wstrb, wlast, wuser};
  wire [ID_WIDTH+USER_WIDTH+1:0] b_payload = {bid, bresp, buser};
  wire [ID_WIDTH+ADDR_WIDTH+USER_WIDTH+37:0] ar_payload =
      {arid, araddr, arlen, arsize, arburst, arlock, arcache, arprot, arqos, arregion, aruser,
       arsnoop, ardomain, arbar};
  wire [ID_WIDTH+DATA_WIDTH+USER_WIDTH+2:0] r_payload = {rid, rdata, rresp, rlast, ruser};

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

  // An AtomicCompare of one beat wraps within that beat, so the rules of a wrapping burst do not apply.
  wire [1:0] aw_burst = (awatop == 6'b110001 && awburst == 2'd2 && awlen == 8'd0) === 1'b1 ? 2'd0 : awburst;

  (* channel = "aw" *)
  axi_address #(.LANES(LANES), .MAX_BURST(MAX_BURST), .XILINX(XILINX)) aw_request (
      .clock, .reset, .valid(awvalid), .addr(12'(awaddr)), .len(awlen), .size(awsize), .burst(aw_burst),
      .lock(awlock), .cache(awcache));

  (* channel = "ar" *)
  axi_address #(.LANES(LANES), .MAX_BURST(MAX_BURST), .XILINX(XILINX)) ar_request (
      .clock, .reset, .valid(arvalid), .addr(12'(araddr)), .len(arlen), .size(arsize), .burst(arburst),
      .lock(arlock), .cache(arcache));

  // traceguard judges the rest on its table of transactions.

  (* tracked, blame = "manager", customary = "AXI_ERRM_WDATA_NUM", section = "A3.4.1",
     needs = "wlast", shows = "wvalid wready wlast awvalid awready awid awlen" *)
  localparam write_length = "WLAST does not mark the last beat that AWLEN asks for";

  (* tracked, blame = "manager", customary = "AXI_ERRM_WSTRB", section = "A3.4.3",
     needs = "wstrb", shows = "wvalid wready wstrb awvalid awready awaddr awsize awburst" *)
  localparam write_strobes = "a strobe is high outside the bytes that the beat addresses";

  (* tracked, blame = "subordinate", customary = "AXI_ERRS_BRESP_AW", section = "A3.3.1",
     shows = "bvalid bready bid awvalid awready awid awlen wvalid wready wlast" *)
  localparam response_needs_address = "a write response answers no address that was accepted before it";

  (* tracked, blame = "subordinate", customary = "AXI_ERRS_BRESP_WLAST", section = "A3.3.1",
     shows = "bvalid bready bid awvalid awready awid awlen wvalid wready wlast" *)
  localparam response_needs_data = "a write response came before the last data beat was accepted";

  (* tracked, blame = "subordinate", customary = "AXI_ERRS_RID", section = "A3.3.1",
     shows = "rvalid rready rid rlast arvalid arready arid arlen" *)
  localparam read_needs_address = "read data answers no address that was accepted before it";

  (* tracked, blame = "subordinate", customary = "AXI_ERRS_RDATA_NUM", section = "A3.4.1",
     needs = "rlast", shows = "rvalid rready rid rlast arvalid arready arid arlen" *)
  localparam read_length = "RLAST does not mark the last beat that ARLEN asks for";

  (* tracked, blame = "subordinate", customary = "AXI_ERRS_BRESP_EXOKAY", section = "A3.4.4",
     needs = "bresp", shows = "bvalid bready bid bresp awvalid awready awlock" *)
  localparam write_exokay = "a write that is not exclusive got EXOKAY";

  (* tracked, blame = "subordinate", customary = "AXI_ERRS_RRESP_EXOKAY", section = "A3.4.4",
     needs = "rresp", shows = "rvalid rready rid rlast rresp arvalid arready arlock" *)
  localparam read_exokay = "a read that is not exclusive got EXOKAY";

  (* tracked, blame = "manager", customary = "AXI_RECM_EXCL_PAIR", section = "A7.2",
     warning = "it is a recommendation",
     needs = "awlock", shows = "awvalid awready awid awlen awlock" *)
  localparam exclusive_pair = "an exclusive write follows no exclusive read with its ID";

  (* tracked, blame = "manager", customary = "AXI_RECM_EXCL_MATCH", section = "A7.2.4",
     warning = "it is a recommendation",
     needs = "awlock", shows = "awvalid awready awid awlen awlock awaddr awsize" *)
  localparam exclusive_match = "an exclusive write differs from its read in address, size or length";

  if (MAX_WAIT >= 0) begin : bounded
    (* tracked, blame = "subordinate", customary = "RECS_CONTINUOUS_RTRANSFERS_MAX_WAIT", kind = "wait",
       shows = "arvalid arready arid arlen rvalid rready rid rlast" *)
    localparam read_wait = "read data did not come within MAX_WAIT cycles";

    (* tracked, blame = "subordinate", customary = "RECS_WRITE_TO_BVALID_MAX_WAIT", kind = "wait",
       shows = "awvalid awready awid awlen wvalid wready wlast bvalid bready bid" *)
    localparam write_wait = "a write was not answered within MAX_WAIT cycles";

    (* tracked, blame = "manager", customary = "RECM_CONTINUOUS_WTRANSFERS_MAX_WAIT", kind = "wait",
       shows = "awvalid awready awid awlen wvalid wready wlast" *)
    localparam write_data_wait = "write data did not come within MAX_WAIT cycles";

    (* tracked, blame = "manager", customary = "RECM_WLAST_TO_AWVALID_MAX_WAIT", kind = "wait",
       shows = "awvalid awready awid awlen wvalid wready wlast" *)
    localparam write_address_wait = "the address did not follow its data within MAX_WAIT cycles";
  end

endmodule
