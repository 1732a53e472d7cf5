// Avalon memory-mapped. docs/own-bus.md explains the attributes.

(* title = "Avalon-MM: reads and writes, with waitrequest, bursts and pipelined read data", bus = "avalon_mm",
   mentions = "wait valid", look_for = "wait_?req|read_?data_?valid",
   needs = "read waitrequest | write waitrequest | read readdatavalid",
   if_asked = "read address | write address" *)
module avalon_mm #(
    parameter int MAX_WAIT              = -1,  // cycles that anything may wait; negative for no limit
    parameter int WAITREQUEST_ALLOWANCE = -1,  // the interface's waitrequestAllowance, if that is above 0
    parameter int BURSTCOUNT_IN_BYTES   = 0,   // 1 if the interface's burstcountUnits are symbols
    parameter bit HAS_BURSTCOUNT        = 1,
    parameter int ADDRESS_WIDTH         = 32,
    parameter int DATA_WIDTH            = 32,
    parameter int ENABLE_WIDTH          = 4,
    parameter int COUNT_WIDTH           = 1
) (
    input logic clock,
    input logic reset,
    (* from = "manager" *) input logic read = 0,
    (* from = "manager" *) input logic write = 0,
    (* names = "waitrequest waitreq ready", inverse = "ready", from = "subordinate" *)
    input logic waitrequest = 0,
    (* from = "manager" *) input logic chipselect = 1,
    (* names = "address addr", from = "manager" *) input logic [ADDRESS_WIDTH-1:0] address,
    (* names = "burstcount burstcnt", from = "manager" *) input logic [COUNT_WIDTH-1:0] burstcount = 1,
    (* names = "byteenable byteen be", from = "manager" *) input logic [ENABLE_WIDTH-1:0] byteenable = '1,
    (* names = "writedata wdata wrdata", from = "manager", lanes = "byteenable" *)
    input logic [DATA_WIDTH-1:0] writedata,
    (* names = "readdata rdata rddata", from = "subordinate" *) input logic [DATA_WIDTH-1:0] readdata,
    (* names = "readdatavalid rdatavalid rddatavalid rdvalid", from = "subordinate" *)
    input logic readdatavalid,
    (* from = "subordinate" *) input logic writeresponsevalid,
    (* from = "subordinate" *) input logic [1:0] response = 0
);

  wire requested = chipselect && (read || write);
  // Only the first beat of a write burst carries an address and a count: see burst_stable.
  wire addressed = !HAS_BURSTCOUNT || read;
  wire [ADDRESS_WIDTH+COUNT_WIDTH+ENABLE_WIDTH+DATA_WIDTH+1:0] payload = {
    read, write, byteenable,
    addressed ? address : ADDRESS_WIDTH'(0),
    addressed ? burstcount : COUNT_WIDTH'(0),
    write ? writedata : DATA_WIDTH'(0)
  };

  (* from = "manager", valid = "read or write", ready = "a low waitrequest" *)
  valid_ready #(.MAX_WAIT(MAX_WAIT), .DATA_WIDTH($bits(payload))) command (
      .clock, .reset, .valid(requested), .ready(WAITREQUEST_ALLOWANCE > 0 || !waitrequest), .data(payload));

  (* blame = "manager" *)
  read_or_write: assert property (@(posedge clock) disable iff (reset)
      !reset && requested |-> (read && write) !== 1'b1)
    else $error("read and write are both high");

  if (WAITREQUEST_ALLOWANCE > 0) begin : allowance
    (* blame = "manager" *)
    within_allowance: assert property (@(posedge clock) disable iff (reset)
        !reset && waitrequest && requested |=> not (waitrequest throughout requested [->WAITREQUEST_ALLOWANCE]))
      else $error("more than %0d transfers were issued while waitrequest was high", WAITREQUEST_ALLOWANCE);
  end

  (* blame = "subordinate", kind = "known" *)
  readdatavalid_known: assert property (@(posedge clock) disable iff (reset)
      !reset |-> !$isunknown(readdatavalid))
    else $error("readdatavalid is x or z out of reset");

  // traceguard judges the rest on its table of transactions.

  (* tracked, blame = "manager", needs = "burstcount", shows = "read write waitrequest burstcount" *)
  localparam burst_not_empty = "burstcount is 0";

  (* tracked, blame = "manager", needs = "burstcount", shows = "write waitrequest address burstcount" *)
  localparam burst_stable = "the address or count of a write burst changed before its first beat was accepted";

  (* tracked, blame = "manager", needs = "burstcount", shows = "read write waitrequest burstcount" *)
  localparam burst_unbroken = "a read came before the last beat of a write burst";

  (* tracked, blame = "subordinate", shows = "readdatavalid read waitrequest burstcount" *)
  localparam data_needs_read = "read data answers no read that was accepted before it";

  (* tracked, blame = "subordinate", shows = "writeresponsevalid write waitrequest burstcount" *)
  localparam response_needs_write = "a write response answers no write that was completed before it";

  if (MAX_WAIT >= 0) begin : bounded
    (* tracked, blame = "subordinate", kind = "wait", shows = "readdatavalid read waitrequest burstcount" *)
    localparam read_wait = "read data did not come within MAX_WAIT cycles";

    (* tracked, blame = "subordinate", kind = "wait", shows = "writeresponsevalid write waitrequest" *)
    localparam write_wait = "a write was not answered within MAX_WAIT cycles";
  end

endmodule
