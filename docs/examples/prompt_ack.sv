(* title = "A request is acknowledged in time" *)
module prompt_ack #(
    parameter int LIMIT = 8
) (
    input logic clock,
    input logic reset,
    (* names = "req request" *) input logic request,
    (* names = "ack gnt grant" *) input logic grant
);

  (* blame = "receiver", kind = "wait" *)
  in_time: assert property (@(posedge clock) disable iff (reset)
      !reset && $rose(request) |-> ##[0:LIMIT] grant)
    else $error("no grant within %0d cycles", LIMIT);

  (* blame = "sender", kind = "hold" *)
  patient: assert property (@(posedge clock) disable iff (reset)
      !reset && request && !grant |=> request)
    else $error("the request was withdrawn");

endmodule
