// A word takes four steps: req rises, ack rises, req falls, ack falls. The two sides share no clock.
//
// `clockless`: traceguard ticks `clock` after every change of req, ack or the data. In a simulation, connect
// a clock that is faster than both sides. Changes in one tick pass if some order of them is legal.

(* title = "Req and ack rise and then fall in turn, without a clock", clockless = "levels" *)
module four_phase #(
    parameter int DATA_WIDTH = 1
) (
    input logic clock,
    input logic reset,
    (* names = "req" *) input logic req,
    (* names = "ack" *) input logic ack,
    (* payload *) input logic [DATA_WIDTH-1:0] data
);

  (* blame = "sender", kind = "hold" *)
  req_hold: assert property (@(posedge clock) disable iff (reset)
      $past(req) && !req |-> ack !== 1'b0 || $past(ack) !== 1'b0)
    else $error("req fell before ack rose");

  (* blame = "sender", kind = "hold" *)
  data_stable: assert property (@(posedge clock) disable iff (reset)
      $past(req && !ack) |-> !(req === 1'b1 && ack === 1'b0) || $stable(data))
    else $error("the data changed before ack rose");

  (* blame = "sender" *)
  req_waits: assert property (@(posedge clock) disable iff (reset)
      $past(!req) && req |-> ack !== 1'b1 || $past(ack) !== 1'b1)
    else $error("req rose again before ack fell");

  (* blame = "receiver" *)
  ack_needs_req: assert property (@(posedge clock) disable iff (reset)
      $past(!ack) && ack |-> req !== 1'b0 || $past(req) !== 1'b0)
    else $error("ack rose while req was low");

  (* blame = "receiver" *)
  ack_hold: assert property (@(posedge clock) disable iff (reset)
      $past(ack) && !ack |-> req !== 1'b1 || $past(req) !== 1'b1)
    else $error("ack fell before req fell");

  (* blame = "sender", kind = "known" *)
  req_known: assert property (@(posedge clock) disable iff (reset)
      !reset |-> !$isunknown(req))
    else $error("req is x or z out of reset");

  (* blame = "receiver", kind = "known" *)
  ack_known: assert property (@(posedge clock) disable iff (reset)
      !reset && req |-> !$isunknown(ack))
    else $error("ack is x or z while req is high");

endmodule
