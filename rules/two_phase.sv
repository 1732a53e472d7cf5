// Each change of req presents a word, and the same change of ack accepts it. The two sides share no clock.
//
// `clockless`: traceguard ticks `clock` after every change of req, ack or the data. In a simulation, connect
// a clock that is faster than both sides. Changes in one tick pass if some order of them is legal.

(* title = "Req toggles for each word and ack follows, without a clock", clockless = "toggles" *)
module two_phase #(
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
      req != $past(req) |-> ($past(req != ack) && $stable(ack)) !== 1'b1)
    else $error("req toggled again before ack had followed");

  (* blame = "sender", kind = "hold" *)
  data_stable: assert property (@(posedge clock) disable iff (reset)
      $past(req != ack) |-> !($stable(req) && $stable(ack)) || $stable(data))
    else $error("the data changed before ack had followed");

  (* blame = "receiver" *)
  ack_needs_req: assert property (@(posedge clock) disable iff (reset)
      ack != $past(ack) |-> ($past(req == ack) && $stable(req)) !== 1'b1)
    else $error("ack toggled although req had not");

  (* blame = "sender", kind = "known" *)
  req_known: assert property (@(posedge clock) disable iff (reset)
      !reset |-> !$isunknown(req))
    else $error("req is x or z out of reset");

  (* blame = "receiver", kind = "known" *)
  ack_known: assert property (@(posedge clock) disable iff (reset)
      !reset && req != $past(req) |-> !$isunknown(ack))
    else $error("ack is x or z when req toggles");

endmodule
