// A request stays up until the clock edge at which it is acknowledged. Both sides share one clock.
//
// `tentative`: many signals named req and ack follow some other convention, so a failure is only
// a suspect unless this pack is asked for.

(* title = "A request stays up until it is acknowledged, on one clock", tentative *)
module req_ack #(
    parameter int MAX_WAIT   = -1,  // cycles that req may wait for ack; negative for no limit
    parameter int DATA_WIDTH = 1
) (
    input logic clock,
    input logic reset,
    (* names = "req" *) input logic req,
    (* names = "ack" *) input logic ack,
    (* payload *) input logic [DATA_WIDTH-1:0] data
);

  // `disable iff` sees a reset fall in the edge's own time step, so the sampled reset is needed as well.
  wire requested = !reset && req;
  wire waiting = requested && !ack;

  (* blame = "sender", kind = "hold" *)
  req_hold: assert property (@(posedge clock) disable iff (reset)
      waiting |=> req !== 1'b0)
    else $error("req was withdrawn before ack came");

  (* blame = "sender", kind = "hold" *)
  data_stable: assert property (@(posedge clock) disable iff (reset)
      waiting |=> req !== 1'b1 || $stable(data))
    else $error("the data changed before ack came");

  (* blame = "receiver" *)
  ack_needs_req: assert property (@(posedge clock) disable iff (reset)
      !reset && ack |-> req !== 1'b0)
    else $error("ack is high without req");

  (* blame = "sender", kind = "known" *)
  req_known: assert property (@(posedge clock) disable iff (reset)
      !reset |-> !$isunknown(req))
    else $error("req is x or z out of reset");

  (* blame = "receiver", kind = "known" *)
  ack_known: assert property (@(posedge clock) disable iff (reset)
      requested |-> !$isunknown(ack))
    else $error("ack is x or z while req is high");

  if (MAX_WAIT >= 0) begin : bounded
    (* blame = "receiver", kind = "wait" *)
    max_wait: assert property (@(posedge clock) disable iff (reset)
        requested |-> ##[0:MAX_WAIT] ack || req !== 1'b1)
      else $error("ack did not come within %0d cycles", MAX_WAIT);
  end

endmodule
