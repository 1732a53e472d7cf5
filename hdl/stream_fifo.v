// A FIFO of four words. With BUG = 1 its ready comes from a register, so it is a cycle late: the word
// that arrives as the FIFO fills is accepted and dropped. Every handshake rule still holds.
module stream_fifo #(parameter BUG = 0) (
    input clk, rst_n,
    input s_axis_tvalid,
    output s_axis_tready,
    input [15:0] s_axis_tdata,
    output m_axis_tvalid,
    input m_axis_tready,
    output [15:0] m_axis_tdata
);
  reg [15:0] words[0:3];
  reg [2:0] head, tail;
  reg was_full;
  wire full = tail - head == 3'd4;

  assign s_axis_tready = BUG ? !was_full : !full;
  assign m_axis_tvalid = tail != head;
  assign m_axis_tdata  = words[head[1:0]];

  always @(posedge clk) begin
    was_full <= full;
    if (s_axis_tvalid && s_axis_tready && !full) begin
      words[tail[1:0]] <= s_axis_tdata;
      tail <= tail + 1;
    end
    if (m_axis_tvalid && m_axis_tready) head <= head + 1;
    if (!rst_n) {head, tail, was_full} <= 0;
  end
endmodule
