// What an AXI request may ask for. The axi4 pack applies this to AW and to AR.

module axi_address #(
    parameter int LANES     = 0,   // bytes in a beat; 0 if that is not known
    parameter int MAX_BURST = -1,
    parameter int XILINX    = -1
) (
    input logic clock,
    input logic reset,
    input logic valid,
    input logic [11:0] addr,
    input logic [7:0] len,
    input logic [2:0] size,
    input logic [1:0] burst,
    input logic [1:0] lock,
    input logic [3:0] cache
);

  localparam logic [1:0] FIXED = 0, INCR = 1, WRAP = 2, EXCLUSIVE = 1;

  // A rule holds when it is not known to be broken, since unknown fields have a rule of their own.
  wire offered = !reset && valid;
  wire exclusive = offered && lock == EXCLUSIVE;
  wire [15:0] bytes = (16'(len) + 16'd1) << size;
  wire [11:0] aligned = addr >> size << size;

  (* blame = "manager", customary = "AXI_ERRM_{channel}ADDR_BOUNDARY", section = "A3.4.1" *)
  boundary: assert property (@(posedge clock) disable iff (reset)
      offered && burst == INCR |-> (16'(aligned) + bytes > 16'd4096) !== 1'b1)
    else $error("the burst crosses a 4 KB boundary");

  (* blame = "manager", customary = "AXI_ERRM_{channel}ADDR_WRAP_ALIGN", section = "A3.4.1" *)
  wrap_aligned: assert property (@(posedge clock) disable iff (reset)
      offered && burst == WRAP |-> (addr != aligned) !== 1'b1)
    else $error("a wrapping burst starts at an address that is not a multiple of its size");

  (* blame = "manager", customary = "AXI_ERRM_{channel}LEN_WRAP", section = "A3.4.1" *)
  wrap_length: assert property (@(posedge clock) disable iff (reset)
      offered && burst == WRAP |-> (len inside {8'd1, 8'd3, 8'd7, 8'd15}) !== 1'b0)
    else $error("a wrapping burst is not 2, 4, 8 or 16 beats long");

  (* blame = "manager", customary = "AXI_ERRM_{channel}LEN_FIXED", section = "A3.4.1" *)
  fixed_length: assert property (@(posedge clock) disable iff (reset)
      offered && burst == FIXED |-> (len > 8'd15) !== 1'b1)
    else $error("a fixed burst is longer than 16 beats");

  (* blame = "manager", customary = "AXI_ERRM_{channel}BURST", section = "A3.4.1" *)
  burst_type: assert property (@(posedge clock) disable iff (reset)
      offered |-> burst !== 2'b11)
    else $error("the burst type is the reserved value 3");

  if (LANES > 0) begin : sized
    (* blame = "manager", customary = "AXI_ERRM_{channel}SIZE", section = "A3.4.1" *)
    size_fits: assert property (@(posedge clock) disable iff (reset)
        offered |-> (size > 3'($clog2(LANES))) !== 1'b1)
      else $error("a beat is wider than the data bus");
  end

  (* blame = "manager", customary = "AXI_ERRM_{channel}CACHE", section = "A4.4" *)
  cache_type: assert property (@(posedge clock) disable iff (reset)
      offered |-> (!cache[1] && cache[3:2] != 2'b00) !== 1'b1)
    else $error("an access that is not modifiable asks for allocation");

  (* blame = "manager", customary = "AXI_ERRM_{channel}LOCK", section = "A7.4" *)
  lock_type: assert property (@(posedge clock) disable iff (reset)
      offered |-> lock !== 2'b11)
    else $error("the AXI3 lock type is the reserved value 3");

  (* blame = "manager", customary = "AXI_ERRM_{channel}LEN_LOCK", section = "A7.2.4" *)
  exclusive_length: assert property (@(posedge clock) disable iff (reset)
      exclusive |-> (len > 8'd15) !== 1'b1)
    else $error("an exclusive access is longer than 16 beats");

  (* blame = "manager", customary = "AXI_ERRM_EXCL_LEN", section = "A7.2.4" *)
  exclusive_bytes: assert property (@(posedge clock) disable iff (reset)
      exclusive |-> ((bytes & (bytes - 16'd1)) != 16'd0) !== 1'b1)
    else $error("the bytes of an exclusive access are not a power of two");

  (* blame = "manager", customary = "AXI_ERRM_EXCL_MAX", section = "A7.2.4" *)
  exclusive_most: assert property (@(posedge clock) disable iff (reset)
      exclusive |-> (bytes > 16'd128) !== 1'b1)
    else $error("an exclusive access moves more than 128 bytes");

  (* blame = "manager", customary = "AXI_ERRM_EXCL_ALIGN", section = "A7.2.4" *)
  exclusive_aligned: assert property (@(posedge clock) disable iff (reset)
      exclusive && $onehot(bytes) |-> ((16'(addr) & (bytes - 16'd1)) != 16'd0) !== 1'b1)
    else $error("an exclusive access is not aligned to its total size");

  if (MAX_BURST > 0) begin : limited
    (* blame = "manager", customary = "XILINX_{channel}_MAX_BURST" *)
    max_burst: assert property (@(posedge clock) disable iff (reset)
        offered |-> (32'(len) >= MAX_BURST) !== 1'b1)
      else $error("the burst is longer than MAX_BURST beats");
  end

  if (XILINX > 0 && LANES > 0) begin : xilinx
    (* blame = "manager", customary = "XILINX_{channel}_SUPPORTS_NARROW_BURST" *)
    narrow_burst: assert property (@(posedge clock) disable iff (reset)
        offered && len != 8'd0 |-> (size < 3'($clog2(LANES))) !== 1'b1)
      else $warning("the burst is narrow, which AMD's cores accept only if they are built for it");

    (* blame = "manager", customary = "XILINX_{channel}_SUPPORTS_NARROW_CACHE" *)
    narrow_cache: assert property (@(posedge clock) disable iff (reset)
        offered && len != 8'd0 |-> cache[1] !== 1'b0)
      else $warning("the burst is not modifiable, so widening it makes a narrow burst");
  end

endmodule
