// Avalon streaming. docs/own-bus.md explains the attributes.

(* title = "Avalon-ST: one channel of symbols, in packets", bus = "avalon_st",
   mentions = "packet asi_ aso_ avst av_st _sop _eop",
   look_for = "of_?packet|^as[io]_|av_?st|(^|_)st[0-9]*_[se]op",
   needs = "valid ready | valid data" *)
module avalon_st #(
    parameter int MAX_WAIT      = -1,  // cycles that valid may wait for ready; negative for no limit
    parameter int READY_LATENCY = -1,  // the interface's readyLatency, if that is above 0
    parameter int DATA_WIDTH    = 8,
    parameter int EMPTY_WIDTH   = 1,
    parameter int CHANNEL_WIDTH = 1,
    parameter int ERROR_WIDTH   = 1
) (
    input logic clock,
    input logic reset,
    (* from = "sender" *) input logic valid,
    (* from = "receiver" *) input logic ready = 1,
    (* from = "sender" *) input logic [DATA_WIDTH-1:0] data,
    (* names = "startofpacket sop", from = "sender" *) input logic startofpacket,
    (* names = "endofpacket eop", from = "sender" *) input logic endofpacket = 1,
    (* from = "sender" *) input logic [EMPTY_WIDTH-1:0] empty = 0,
    (* from = "sender" *) input logic [CHANNEL_WIDTH-1:0] channel = 0,
    (* from = "sender" *) input logic [ERROR_WIDTH-1:0] error = 0
);

  wire [DATA_WIDTH+EMPTY_WIDTH+CHANNEL_WIDTH+ERROR_WIDTH+1:0] payload =
      {data, startofpacket, endofpacket, endofpacket ? empty : EMPTY_WIDTH'(0), channel, error};

  // With a ready latency, the sink has promised to take whatever is valid.
  (* from = "sender" *)
  valid_ready #(.MAX_WAIT(MAX_WAIT), .DATA_WIDTH($bits(payload))) beat (
      .clock, .reset, .valid, .ready(READY_LATENCY > 0 ? 1'b1 : ready), .data(payload));

  if (READY_LATENCY > 0) begin : delayed
    (* blame = "sender" *)
    valid_needs_ready: assert property (@(posedge clock) disable iff (reset)
        !reset && valid |-> $past(ready, READY_LATENCY) !== 1'b0)
      else $error("valid is high, though ready was low READY_LATENCY cycles before");
  end

  (* tracked, blame = "sender", needs = "startofpacket",
     shows = "valid ready startofpacket endofpacket channel" *)
  localparam packet_framing = "startofpacket is not on exactly the first beat after an endofpacket";

endmodule
