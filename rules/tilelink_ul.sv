// TileLink Uncached Lightweight. docs/own-bus.md explains the attributes.

(* title = "TileLink-UL: requests on A, and responses on D that are matched by source", bus = "tilelink",
   mentions = "opcode", look_for = "a_+(bits_+)?opcode|^opcode",
   needs = "a_valid a_ready d_valid d_ready a_opcode",
   if_asked = "a_valid a_ready | d_valid d_ready" *)
module tilelink_ul #(
    parameter int MAX_WAIT      = -1,  // cycles that anything may wait; negative for no limit
    parameter int IRREVOCABLE   = -1,  // 1 to forbid withdrawing or changing a stalled beat, which TileLink allows
    parameter int LANES         = 4,   // bytes in a beat; 0 if that is not known
    parameter int ADDRESS_WIDTH = 32,
    parameter int DATA_WIDTH    = 32,
    parameter int MASK_WIDTH    = 4,
    parameter int SOURCE_WIDTH  = 1
) (
    input logic clock,
    input logic reset,
    (* from = "manager" *) input logic a_valid = 0,
    (* from = "subordinate" *) input logic a_ready,
    (* from = "manager" *) input logic [2:0] a_opcode,
    (* from = "manager" *) input logic [2:0] a_param = 0,
    (* from = "manager" *) input logic [3:0] a_size,
    (* from = "manager" *) input logic [SOURCE_WIDTH-1:0] a_source = 0,
    (* from = "manager" *) input logic [ADDRESS_WIDTH-1:0] a_address,
    (* from = "manager" *) input logic [MASK_WIDTH-1:0] a_mask,
    (* from = "manager", lanes = "a_mask" *) input logic [DATA_WIDTH-1:0] a_data,
    (* from = "subordinate" *) input logic d_valid = 0,
    (* from = "manager" *) input logic d_ready,
    (* from = "subordinate" *) input logic [2:0] d_opcode,
    (* from = "subordinate" *) input logic [2:0] d_param = 0,
    (* from = "subordinate" *) input logic [3:0] d_size,
    (* from = "subordinate" *) input logic [SOURCE_WIDTH-1:0] d_source = 0,
    (* from = "subordinate" *) input logic [DATA_WIDTH-1:0] d_data,
    (* names = "ddenied derror", from = "subordinate" *) input logic d_denied = 0
);

  localparam logic [2:0] PUT_FULL = 0, PUT_PARTIAL = 1, GET = 4;

  wire offered = !reset && a_valid;
  wire is_put = a_opcode == PUT_FULL || a_opcode == PUT_PARTIAL;
  wire is_lightweight = (is_put || a_opcode == GET) && (LANES == 0 || a_size <= 4'($clog2(LANES)));
  wire [SOURCE_WIDTH+ADDRESS_WIDTH+MASK_WIDTH+DATA_WIDTH+9:0] a_payload =
      {a_opcode, a_param, a_size, a_source, a_address, a_mask, is_put ? a_data : DATA_WIDTH'(0)};
  wire [SOURCE_WIDTH+10:0] d_payload = {d_opcode, d_param, d_size, d_source, d_denied};

  (* from = "manager", valid = "a_valid", ready = "a_ready", carries = "a_payload" *)
  valid_ready #(.MAX_WAIT(MAX_WAIT), .MAY_WITHDRAW(IRREVOCABLE <= 0), .DATA_WIDTH($bits(a_payload))) a (
      .clock, .reset, .valid(a_valid), .ready(a_ready), .data(IRREVOCABLE > 0 ? a_payload : '0));

  (* from = "subordinate", valid = "d_valid", ready = "d_ready", carries = "d_payload" *)
  valid_ready #(.MAX_WAIT(MAX_WAIT), .MAY_WITHDRAW(IRREVOCABLE <= 0), .DATA_WIDTH($bits(d_payload))) d (
      .clock, .reset, .valid(d_valid), .ready(d_ready), .data(IRREVOCABLE > 0 ? d_payload : '0));

  (* blame = "manager", warning = "TL-UH and TL-C allow it, and a TL-UL device may deny it" *)
  lightweight: assert property (@(posedge clock) disable iff (reset)
      offered |-> is_lightweight !== 1'b0)
    else $warning("the request is not a Get or a Put of one beat");

  (* blame = "manager" *)
  param_zero: assert property (@(posedge clock) disable iff (reset)
      offered && is_lightweight |-> (a_param != 3'd0) !== 1'b1)
    else $error("a_param is not 0");

  (* blame = "manager" *)
  aligned: assert property (@(posedge clock) disable iff (reset)
      offered |-> (a_address >> a_size << a_size != a_address) !== 1'b1)
    else $error("a_address is not a multiple of the size");

  if (LANES > 0) begin : sized
    wire [LANES-1:0] active = ~({LANES{1'b1}} << (8'd1 << a_size)) << (8'(a_address) & 8'(LANES - 1));

    (* blame = "manager" *)
    mask_within_size: assert property (@(posedge clock) disable iff (reset)
        offered && is_lightweight |-> (|(a_mask & ~active)) !== 1'b1)
      else $error("a_mask is high outside the bytes that are addressed");

    (* blame = "manager" *)
    mask_full: assert property (@(posedge clock) disable iff (reset)
        offered && is_lightweight && a_opcode == PUT_FULL |-> (|(~a_mask & active)) !== 1'b1)
      else $error("a_mask leaves out a byte of a PutFullData");
  end

  // traceguard judges the rest on its table of transactions.

  (* tracked, blame = "manager", shows = "a_valid a_ready a_source d_valid d_ready d_source" *)
  localparam source_free = "a request uses a source that still waits for its response";

  (* tracked, blame = "subordinate", shows = "d_valid d_ready d_source a_valid a_ready a_source" *)
  localparam response_needs_request = "a response answers no request with its source";

  (* tracked, blame = "subordinate", shows = "d_valid d_ready d_source d_opcode a_valid a_ready a_opcode" *)
  localparam response_opcode = "a Get did not get AccessAckData, or a Put did not get AccessAck";

  (* tracked, blame = "subordinate", shows = "d_valid d_ready d_source d_size a_valid a_ready a_size" *)
  localparam response_size = "d_size differs from the size of the request";

  if (MAX_WAIT >= 0) begin : bounded
    (* tracked, blame = "subordinate", kind = "wait",
       shows = "a_valid a_ready a_source d_valid d_ready d_source" *)
    localparam response_wait = "a request was not answered within MAX_WAIT cycles";
  end

endmodule
