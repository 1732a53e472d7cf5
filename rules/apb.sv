// APB, from APB2 on. docs/own-bus.md explains the attributes.

(* title = "APB: a setup cycle, then access cycles until PREADY", bus = "apb",
   mentions = "enable", look_for = "p_?enable",
   needs = "psel penable" *)
module apb #(
    parameter int MAX_WAIT   = -1,  // cycles that PSEL may wait for PREADY; negative for no limit
    parameter int ADDR_WIDTH = 32,
    parameter int DATA_WIDTH = 32,
    parameter int STRB_WIDTH = 4
) (
    input logic clock,
    input logic reset,
    (* names = "psel pselx", from = "manager", selects *) input logic psel,
    (* from = "manager" *) input logic penable,
    (* rare *) input logic pclken = 1,  // a bridge on a faster clock marks the edges of PCLK with it
    (* from = "subordinate", probe *) input logic pready = 1,
    (* from = "manager" *) input logic [ADDR_WIDTH-1:0] paddr,
    (* from = "manager" *) input logic pwrite = 0,
    (* from = "manager", lanes = "pstrb" *) input logic [DATA_WIDTH-1:0] pwdata,
    (* names = "pstrb pwstrb", from = "manager" *) input logic [STRB_WIDTH-1:0] pstrb,
    (* from = "manager" *) input logic [2:0] pprot = 0,
    (* from = "subordinate" *) input logic [DATA_WIDTH-1:0] prdata,
    (* names = "pslverr pslverror", from = "subordinate" *) input logic pslverr = 0
);

  wire selected = !reset && psel;
  wire writing = pwrite === 1'b1;
  wire done = penable && pready && pclken;
  wire [ADDR_WIDTH+DATA_WIDTH+STRB_WIDTH+3:0] payload =
      {paddr, pwrite, pprot, writing ? pwdata : DATA_WIDTH'(0), writing ? pstrb : STRB_WIDTH'(0)};

  (* from = "manager", valid = "PSEL", ready = "PREADY" *)
  valid_ready #(.MAX_WAIT(MAX_WAIT), .DATA_WIDTH($bits(payload))) transfer (
      .clock, .reset, .valid(psel), .ready(done), .data(payload));

  (* blame = "manager" *)
  setup_first: assert property (@(posedge clock) disable iff (reset)
      !reset && !psel ##1 psel |-> penable !== 1'b1)
    else $error("PENABLE is high in a transfer's first cycle, so there was no setup cycle");

  (* blame = "manager" *)
  access_follows: assert property (@(posedge clock) disable iff (reset)
      selected && !done && (pclken || penable) |=> psel !== 1'b1 || penable !== 1'b0)
    else $error("PENABLE is low, though the setup cycle is over and PREADY has not come");

  (* blame = "manager" *)
  access_ends: assert property (@(posedge clock) disable iff (reset)
      selected && done |=> psel !== 1'b1 || penable !== 1'b1)
    else $error("PENABLE stayed high after PREADY ended the transfer");

  (* blame = "manager", warning = "most subordinates ignore PSTRB on reads" *)
  read_strobes_low: assert property (@(posedge clock) disable iff (reset)
      selected && !penable && !pwrite |-> (|pstrb) !== 1'b1)
    else $warning("PSTRB is not low in a read");

  (* blame = "subordinate", kind = "known", warning = "a subordinate that never fails may leave it open" *)
  error_known: assert property (@(posedge clock) disable iff (reset)
      selected && done |-> pslverr !== 1'bx)
    else $warning("PSLVERR is x in a transfer's last cycle");

endmodule
