// Wishbone, classic and pipelined. Sections are the numbered rules of revision B3, and docs/buses.md explains
// the attributes.

(* title = "Wishbone: classic cycles, or pipelined ones where there is a STALL", bus = "wishbone",
   mentions = "cyc", look_for = "cyc(?!l)",
   needs = "stb cyc ack", if_asked = "stb ack | cyc ack" *)
module wishbone #(
    parameter int MAX_WAIT  = -1,  // cycles that anything may wait; negative for no limit
    parameter int PIPELINED = -1,  // 1 for pipelined cycles, 0 for classic ones; negative to go by STALL
    parameter bit HAS_STALL = 0,
    parameter int ADR_WIDTH = 32,
    parameter int DAT_WIDTH = 32,
    parameter int SEL_WIDTH = 4
) (
    input logic clock,
    input logic reset,
    (* from = "manager", selects *) input logic stb = 1,
    (* from = "manager", selects *) input logic cyc = 1,
    (* from = "subordinate", own *) input logic ack,
    (* from = "subordinate", while_selected *) input logic err = 0,
    (* from = "subordinate", while_selected *) input logic rty = 0,
    (* from = "subordinate" *) input logic stall = 0,
    (* names = "adr addr", from = "manager" *) input logic [ADR_WIDTH-1:0] adr,
    (* from = "manager" *) input logic we = 0,
    (* from = "manager" *) input logic [SEL_WIDTH-1:0] sel = '1,
    (* names = "datw datwr datm datms wdata wdat dat data", from = "manager", lanes = "sel" *)
    input logic [DAT_WIDTH-1:0] dat_w,
    (* names = "datr datrd dats datsm rdata rdat rdt dat data", from = "subordinate" *)
    input logic [DAT_WIDTH-1:0] dat_r,
    (* from = "manager" *) input logic [2:0] cti = 0,
    (* from = "manager" *) input logic [1:0] bte = 0
);

  localparam bit IS_PIPELINED = PIPELINED < 0 ? HAS_STALL : PIPELINED > 0;

  // ERR and RTY are often left unconnected, and so is WE where nothing is written.
  wire writing = we === 1'b1;
  wire refused = err === 1'b1 || rty === 1'b1;
  wire answered = ack || refused;
  wire requested = cyc && stb;
  wire taken = IS_PIPELINED ? !stall : answered;
  wire waiting = !reset && requested && !taken && !refused;
  wire [ADR_WIDTH+DAT_WIDTH+SEL_WIDTH+5:0] payload = {adr, we, sel, writing ? dat_w : DAT_WIDTH'(0), cti, bte};

  (* from = "manager", valid = "STB", ready = "the subordinate", taken = "taken", section = "3.60" *)
  valid_ready #(.MAX_WAIT(MAX_WAIT), .MAY_WITHDRAW(1), .DATA_WIDTH($bits(payload))) request (
      .clock, .reset, .valid(requested), .ready(taken || refused), .data(payload));

  (* blame = "manager", kind = "hold" *)
  stb_hold: assert property (@(posedge clock) disable iff (reset)
      waiting |=> (cyc && !stb) !== 1'b1)
    else $error("STB was withdrawn before it was accepted, though CYC stayed high");

  (* blame = "subordinate", section = "3.45" *)
  one_answer: assert property (@(posedge clock) disable iff (reset)
      !reset && cyc && refused |-> (ack || err && rty) !== 1'b1)
    else $error("more than one of ACK, ERR and RTY is high");

  if (IS_PIPELINED) begin : pipelined
    // A registered answer may trail an aborted cycle by one edge.
    (* blame = "subordinate", section = "3.30" *)
    answer_needs_cycle: assert property (@(posedge clock) disable iff (reset)
        !reset && answered |-> cyc !== 1'b0 || $past(cyc) !== 1'b0)
      else $error("ACK, ERR or RTY is high outside a cycle");

    (* blame = "subordinate", kind = "known" *)
    ack_known: assert property (@(posedge clock) disable iff (reset)
        !reset && cyc |-> !$isunknown(ack))
      else $error("ACK is x or z in a cycle");

    (* tracked, blame = "subordinate", shows = "cyc stb stall ack err rty" *)
    localparam answer_is_owed = "ACK, ERR or RTY came when every request had been answered";

    if (MAX_WAIT >= 0) begin : bounded
      (* tracked, blame = "subordinate", kind = "wait", shows = "cyc stb stall ack err rty" *)
      localparam answer_wait = "a request was not answered within MAX_WAIT cycles";
    end
  end else begin : classic
    // In a registered-feedback burst, the subordinate may answer a beat that the manager has put off.
    wire bursting = (cti == 3'd1 || cti == 3'd2) === 1'b1;

    (* blame = "subordinate", section = "3.35" *)
    answer_needs_request: assert property (@(posedge clock) disable iff (reset)
        !reset && answered |->
            requested !== 1'b0 || $past(waiting) || cyc && (bursting || $past(bursting) || $past(!stb && ack)))
      else $error("ACK, ERR or RTY is high without a request");
  end

endmodule
