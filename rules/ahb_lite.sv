// AHB-Lite. Sections are those of Arm IHI 0033B, and docs/own-bus.md explains the attributes.

(* title = "AHB-Lite: an address phase that overlaps the data phase before it", bus = "ahb",
   mentions = "trans", look_for = "h_?trans",
   needs = "htrans hready | htrans hreadyout", unless = "hgrant hbusreq" *)
module ahb_lite #(
    parameter int MAX_WAIT      = -1,  // cycles that a data phase may wait; negative for no limit
    parameter int BE32          = 0,   // 1 for word-invariant big-endian byte lanes
    parameter bit HAS_HADDR     = 1,
    parameter bit HAS_HSIZE     = 1,
    parameter bit HAS_HSEL      = 1,
    parameter bit HAS_HREADY    = 1,
    parameter bit HAS_HREADYOUT = 1,
    parameter int LANES         = 4,   // bytes in a beat; 0 if that is not known
    parameter int ADDR_WIDTH    = 32,
    parameter int DATA_WIDTH    = 32
) (
    input logic clock,
    input logic reset,
    (* from = "manager" *) input logic [1:0] htrans,
    (* names = "hreadyin hreadymux hready" *) input logic hready = 1,
    (* names = "hreadyout hreadyresp hready", from = "subordinate" *) input logic hreadyout = 1,
    (* names = "hsel hselx", from = "manager", selects *) input logic hsel = 1,
    (* from = "manager" *) input logic [ADDR_WIDTH-1:0] haddr,
    (* from = "manager" *) input logic hwrite = 0,
    (* from = "manager" *) input logic [2:0] hsize,
    (* from = "manager" *) input logic [2:0] hburst,
    (* from = "manager" *) input logic [6:0] hprot = 0,
    (* from = "manager" *) input logic hmastlock = 0,
    (* from = "manager" *) input logic [DATA_WIDTH-1:0] hwdata,
    (* from = "subordinate" *) input logic [DATA_WIDTH-1:0] hrdata,
    (* from = "subordinate" *) input logic [1:0] hresp = 0
);

  wire bus_ready = HAS_HREADY ? hready : hreadyout;
  wire own_ready = HAS_HREADYOUT ? hreadyout : hready;
  wire failing = (hresp != 2'b00) === 1'b1;  // HRESP may be left unconnected
  wire requested = hsel && htrans[1];
  wire addressed = !reset && hsel && bus_ready;  // the next data phase is this subordinate's
  wire accepted = !reset && requested && bus_ready;
  wire [ADDR_WIDTH+16:0] payload = {htrans, haddr, hwrite, hsize, hburst, hprot, hmastlock};

  // An error lets the manager cancel what waits, and this port cannot see another subordinate's error.
  (* from = "manager", valid = "HTRANS", ready = "HREADY", taken = "bus_ready", section = "3.6" *)
  valid_ready #(.DATA_WIDTH($bits(payload))) address (
      .clock, .reset, .valid(requested), .ready(bus_ready || own_ready || failing), .data(payload));

  if (HAS_HADDR && HAS_HSIZE && LANES > 1) begin : by_lane
    localparam int LOW = $clog2(LANES);
    wire [LOW-1:0] first = (LOW'(haddr) ^ LOW'(BE32 > 0 ? 3 : 0)) >> hsize << hsize;
    // The bits of the data bus that an address phase asks for, or all of them if that is unknown.
    wire [DATA_WIDTH-1:0] used = $isunknown({first, hsize}) ? {DATA_WIDTH{1'b1}} :
        ~({DATA_WIDTH{1'b1}} << (11'd8 << hsize)) << {first, 3'b000};

    (* blame = "manager", section = "3.1" *)
    write_data_stable: assert property (@(posedge clock) disable iff (reset)
        accepted && hwrite ##1 (!bus_ready && !failing) [*1:$] |=>
            (hwdata & $past(used, 1, bus_ready)) === ($past(hwdata) & $past(used, 1, bus_ready)))
      else $error("HWDATA changed in a wait state of its data phase");
  end else begin : whole
    (* blame = "manager", section = "3.1" *)
    write_data_stable: assert property (@(posedge clock) disable iff (reset)
        accepted && hwrite ##1 (!bus_ready && !failing) [*1:$] |=> $stable(hwdata))
      else $error("HWDATA changed in a wait state of its data phase");
  end

  (* blame = "manager", section = "3.5" *)
  aligned: assert property (@(posedge clock) disable iff (reset)
      !reset && requested |-> (haddr >> hsize << hsize != haddr) !== 1'b1)
    else $error("HADDR is not a multiple of the size");

  if (LANES > 0) begin : sized
    (* blame = "manager", section = "3.4" *)
    size_fits: assert property (@(posedge clock) disable iff (reset)
        !reset && requested |-> (hsize > 3'($clog2(LANES))) !== 1'b1)
      else $error("HSIZE is wider than the data bus");
  end

  (* blame = "subordinate", section = "3.2" *)
  idle_okay: assert property (@(posedge clock) disable iff (reset)
      addressed && !htrans[1] |=> (!own_ready || failing) !== 1'b1)
    else $error("an IDLE or BUSY transfer did not get OKAY at once");

  if (HAS_HSEL) begin : selected
    // Outside its own data phases, the HRESP beside a subordinate may be that of another.
    (* blame = "subordinate", section = "5.1.3" *)
    error_starts: assert property (@(posedge clock) disable iff (reset)
        addressed && (own_ready || !failing) ##1 (!bus_ready && !failing) [*0:$] ##1 failing |->
            own_ready !== 1'b1)
      else $error("an error response lacks its first cycle, with HREADY low");

    (* blame = "subordinate", section = "5.1.3" *)
    error_ends: assert property (@(posedge clock) disable iff (reset)
        addressed ##1 !bus_ready [*0:$] ##1 failing && !own_ready |=> (failing && own_ready) !== 1'b0)
      else $error("an error response lacks its second cycle, with HREADY high");
  end else begin : alone
    (* blame = "subordinate", section = "5.1.3" *)
    error_starts: assert property (@(posedge clock) disable iff (reset)
        !reset && (own_ready || !failing) ##1 failing |-> own_ready !== 1'b1)
      else $error("an error response lacks its first cycle, with HREADY low");

    (* blame = "subordinate", section = "5.1.3" *)
    error_ends: assert property (@(posedge clock) disable iff (reset)
        !reset && failing && !own_ready |=> (failing && own_ready) !== 1'b0)
      else $error("an error response lacks its second cycle, with HREADY high");
  end

  (* blame = "subordinate", kind = "known" *)
  response_known: assert property (@(posedge clock) disable iff (reset)
      accepted |=> !$isunknown(own_ready) && hresp[0] !== 1'bx)
    else $error("HREADY or HRESP is unknown in a data phase");

  // traceguard judges the rest on its table of transactions.

  (* tracked, blame = "manager", section = "3.2", shows = "htrans hready hsel hburst" *)
  localparam burst_started = "SEQ or BUSY continues no burst";

  (* tracked, blame = "manager", section = "3.5", shows = "htrans hready haddr hsize hburst" *)
  localparam burst_address = "the address of a SEQ beat does not follow from the beat before";

  (* tracked, blame = "manager", section = "3.2", shows = "htrans hready hwrite hsize hburst hprot" *)
  localparam burst_control = "HWRITE, HSIZE, HBURST or HPROT changed within a burst";

  (* tracked, blame = "manager", section = "3.5", shows = "htrans hready haddr hburst" *)
  localparam burst_boundary = "the burst crosses a 1 KB boundary";

  (* tracked, blame = "manager", section = "3.5", shows = "htrans hready hburst" *)
  localparam burst_too_long = "the burst has more beats than HBURST says";

  (* tracked, blame = "manager", section = "3.5.2", shows = "htrans hready hburst hresp",
     warning = "an interconnect may cut a burst short" *)
  localparam burst_too_short = "the burst ended early, without an error";

  if (MAX_WAIT >= 0) begin : bounded
    (* blame = "subordinate", kind = "wait" *)
    max_wait: assert property (@(posedge clock) disable iff (reset)
        accepted |-> ##[1:(MAX_WAIT > 0 ? MAX_WAIT : 1)] bus_ready)
      else $error("the data phase did not end within MAX_WAIT cycles");
  end

endmodule
