// A command channel and a response channel, with names of their own.
(* bus, title = "Each command gets one response, in order" *)
module cmd_rsp #(
    parameter int MAX_WAIT   = -1,
    parameter int DATA_WIDTH = 8
) (
    input logic clock,
    input logic reset,
    (* from = "host" *)   input logic cmd_go,
    (* from = "device" *) input logic cmd_take,
    (* from = "host" *)   input logic [1:0] cmd_op,
    (* from = "device" *) input logic rsp_go,
    (* from = "host" *)   input logic rsp_take,
    (* from = "device", names = "rsp_word rsp_data" *) input logic [DATA_WIDTH-1:0] rsp_word
);

  valid_ready #(.MAX_WAIT(MAX_WAIT), .DATA_WIDTH(2)) cmd (
      .clock, .reset, .valid(cmd_go), .ready(cmd_take), .data(cmd_op));

  (* answers = "cmd" *)
  valid_ready #(.MAX_WAIT(MAX_WAIT), .DATA_WIDTH(DATA_WIDTH)) rsp (
      .clock, .reset, .valid(rsp_go), .ready(rsp_take), .data(rsp_word));

  (* blame = "host" *)
  op_defined: assert property (@(posedge clock) disable iff (reset)
      !reset && cmd_go |-> cmd_op != 2'd3)
    else $error("the opcode 3 is reserved");

endmodule
