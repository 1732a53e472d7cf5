"""Files as users have them, and the parts of the language that go beyond one property on one clock."""

from random import Random

import pandas as pd
import pytest
from support import changes_vcd, checked, clock, cycles_vcd, driven

import traceguard
from traceguard.sva import threads

COLUMNS = {
    "tb.rst": "11000000",
    "tb.a": "10101100",
    "tb.b": "00010100",
    "tb.x/8": [0, 1, 2, 3, 4, 6, 7, 8],
    "tb.st/2": [0, 0, 1, 2, 0, 1, 3, 0],
    "tb.lane[0].v": "11111111",
    "tb.lane[1].v": "11101111",
    "tb.mem[0]/4": [1] * 8,
    "tb.mem[1]/4": [2, 2, 2, 2, 2, 2, 9, 2],
    "tb.req.op/2": [0, 0, 0, 0, 3, 0, 0, 0],
    "tb.req.ok": "11111111",
    "tb.bus.valid": "00110000",
    "tb.bus.ready": "00000000",
    "tb.u0.go": "00100000",
    "tb.u0.done": "00010000",
    "tb.u1.go": "00001000",
    "tb.u1.done": "00000000",
    "tb.u1.chk.count/4": [0, 0, 0, 0, 0, 1, 1, 5],
}
TRACE = cycles_vcd(COLUMNS, "tb.clk=tb.u0.clk=tb.u1.clk=tb.bus.clk")
AT = "@(posedge clk)"
CHECKER = f"module chk(input clk, go, done); p: assert property ({AT} go |=> done); endmodule\n"
TYPES = """package types;
  typedef enum logic [1:0] {IDLE, BUSY, DONE} state_t;
  typedef struct packed { logic [1:0] op; logic ok; } req_t;
  localparam int TOP = 6;
endpackage
"""
BUS = (
    "interface bus_if(input clk); logic valid, ready; modport mon(input clk, valid, ready); {} endinterface\n"
)


@pytest.fixture
def check(tmp_path):
    def with_rules(*texts, trace=TRACE, **options):
        paths = [tmp_path / f"my{place or ''}.sv" for place in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return checked(tmp_path, trace, rules=paths, **options)

    return with_rules


def first_failures(result):
    assert result["error"] is None, result["error"]
    return [found["first_violation"] and found["first_violation"]["cycle"] for found in result["checks"]]


@pytest.mark.parametrize(
    ("text", "cycles"),
    [
        # defaults
        (f"default clocking {AT}; endclocking default disable iff (rst); assert property (a |=> b);", [6]),
        (f"clocking cb {AT}; endclocking default clocking cb; assert property (a |=> b);", [1]),
        (f"clocking cb {AT}; input x; endclocking assert property (@cb cb.x < 5);", [5]),
        (f"assert property ({AT} a |=> b); default disable iff rst; "
         f"assert property ({AT} disable iff (0) a |=> b);", [6, 1]),
        (f"default disable iff (st); assert property ({AT} x < 2);", [3]),
        (f"default disable iff (rst); if (1) begin : g default disable iff (0); "
         f"assert property ({AT} !a); end assert property ({AT} !a);", [0, 2]),
        ("default disable iff (rst); module m(input clk, a); endmodule", "put this before"),
        (f"`define D default disable iff (rst);\n`D\nassert property ({AT} a |=> b);", [6]),
        (f"assert property ({AT} disable iff (rst || $past(rst)) !a);", [4]),
        (f"assert property ({AT} disable iff (rst || $past(rst) || x == 6) !a);", [5]),
        # modules, interfaces and checkers
        (f"module m(input logic clk, rst, a, b); default clocking {AT}; "
         "endclocking default disable iff rst; p: assert property (a |=> b); endmodule", [6]),
        (f"module m(clk, x); input clk; input [7:0] x; assert property ({AT} x < 5); endmodule", [5]),
        (f"`timescale 1ns/1ps\n`default_nettype none\nmodule m(input wire clk, output wire a); "
         f"assert property ({AT} a); endmodule\n`default_nettype wire", [1]),
        ("module m; assert property (@(posedge tb.clk) tb.u1.go |=> tb.u1.done); endmodule", [5]),
        (f"checker c(logic clk, a, b, rst); default clocking {AT}; endclocking default disable iff rst; "
         "assert property (a |=> b); endchecker", [6]),
        ("checker c(event e, sequence s, property p); assert property (@e s |=> p); "
         "endchecker c u(posedge clk, a ##1 b, !a);", [4]),
        (BUS.format(f"assert property ({AT} valid && !ready |=> valid);"), [4]),
        (BUS.format("") + "module m(bus_if.mon bus); "
         "assert property (@(posedge bus.clk) bus.valid |=> bus.valid); endmodule", [4]),
        (CHECKER + "chk u(.clk, .go(a && !rst), .done(b));", [6]),
        (CHECKER + "bind tb.u1 chk c(.*);", [5]),
        (CHECKER + "bind worker chk c(.clk(clk), .go(go), .done(done));", [None, 5]),
        (CHECKER + "bind worker: u0 chk c(.*);", [None]),
        (CHECKER + "module binds; bind u1 chk c(.*); endmodule", [5]),
        (f"module chk(input clk, go); logic [3:0] count; always {AT} count <= count + go; "
         f"assert property ({AT} count < 2); endmodule bind u1 chk chk(.*);", [7]),
        (BUS.format("") + "module m(bus_if b); assert property (@(posedge b.clk) !b.valid); endmodule "
         "bind bench m u(.b(bus));", [2]),
        ("module tb; reg clk = 0, a, b; always #5 clk = !clk; initial begin a = 0; #10 a = 1; end "
         f"assert property ({AT} a |=> b); endmodule", [1]),
        (f"initial $dumpvars(1, tb); assert property ({AT} x < 5);", [5]),
        ("module m(input clk, input [7:0] x); int top; initial begin $dumpvars(0,\n tb.u0); $vcdpluson; "
         f"if (1) $fsdbDumpvars(0, tb); top = 5; end assert property ({AT} x < top); endmodule", [5]),
        # types, names and generate
        (f"assert property ({AT} $root.tb.u1.go |=> u1.done);", [5]),
        (f"bit [1:0] two; assign two = x[1:0]; assert property ({AT} st < 2 || two[st] == 0);", [None]),
        (f"always {AT} foreach (st[i]) assert (!st[i]);", [3, 2]),
        (TYPES + f"import types::*; assert property ({AT} st == BUSY |=> st == DONE); "
         f"assert property ({AT} x < TOP);", [6, 5]),
        (TYPES + f"module m import types::*; (input clk, input state_t st, input req_t req); "
         f"assert property ({AT} st inside {{IDLE, BUSY, DONE}}); assert property ({AT} req.op != 3); "
         "endmodule", [6, 4]),
        (TYPES + f"module m(input clk, input types::state_t s); "
         f"assert property ({AT} s != types::DONE); endmodule bind tb m u(clk, st);", [3]),
        (f"for (genvar i = 0; i < 2; i++) begin : g p: assert property ({AT} lane[i].v); end", [None, 3]),
        (f"assert property ({AT} mem[1] < 5); assert property ({AT} mem[b] == 1);", [6, 3]),
        (f"localparam int L[3] = '{{9, 9, 2}}; assert property ({AT} st < 3 |-> x < L[st]);", [3]),
        (f"`define CHECK(n, p) n: assert property ({AT} p);\n`CHECK(one, a) `CHECK(two, !b)", [1, 3]),
        (f"let both(p, q) = p && q; assert property ({AT} !both(a, b));", [5]),
        (f"assert property ({AT} x dist {{[0:4] := 1, 6 := 0}}); "
         f"assert property ({AT} $countbits(x, '1) < 3);", [5, 6]),
        (f"assert property ({AT} case (st) 0, 3: 1; 1: ##1 b; default: a; endcase);", [3]),
        *((f"module m(input clk, input [3:0] w[{size}]); assert property ({AT} w[1] != 9); endmodule "
           "bind tb m u(.clk, .w(mem));", [6]) for size in ("2", "0:1", "1:0")),
        *((TYPES + f"module m(input clk, input types::req_t req); assert property ({AT} req != 7); "
           f"endmodule bind tb m u({ports});", [4]) for ports in (".*", "clk, req", ".clk, .req(req)")),
        (f"module m #(W = 1) (input clk, input [1:0][W-1:0] w); assert property ({AT} w != 8'h91); "
         "endmodule bind bench m #(4) u(.clk, .w(mem));", [6]),
        # helpers
        (f"logic fire; assign fire = a && b; wire idle = !fire; assert property ({AT} idle);", [5]),
        (f"logic [1:0] v; assign v[0] = a; assign v[1] = b; assert property ({AT} v != 2);", [3]),
        (f"logic [7:0] m; always_comb begin m = 0; case (st) 1: m = x; 2: m++; "
         f"endcase end assert property ({AT} m < 3);", [5]),
        (f"function automatic int ones(logic [7:0] v); int n = 0; for (int i = 0; i < 8; "
         f"i++) n += v[i]; return n; endfunction assert property ({AT} ones(x) < 3);", [6]),
        (f"function logic low(logic [7:0] v); if (v > 5) return 0; return 1; "
         f"endfunction assert property ({AT} low(x));", [5]),
        (f"logic [7:0] last; always_ff {AT} if (a) last <= x; assert property ({AT} x - last < 2);", [2]),
        (f"logic seen = 0; always {AT} if (b) seen <= 1; assert property ({AT} x > 1 |-> seen);", [2]),
        (f"logic seen; always @(posedge clk or posedge rst) if (rst) seen <= 0; else if (b) seen <= 1; "
         f"assert property ({AT} !seen);", [4]),
        (f"logic [7:0] x; always {AT} x <= x + 1; assert property ({AT} x != 6);", [5]),
        # immediate assertions
        (f"reg f_past_valid; initial f_past_valid = 0; always {AT} f_past_valid <= 1; "
         f"always {AT} if (f_past_valid && !$past(rst)) begin if ($past(a)) assert (b); "
         "else assume (!b); end", [6, None]),
        (f"integer i; always {AT} for (i = 0; i < 2; i = i + 1) assert (!st[i]);", [2, 3]),
        (f"always {AT} casez (st) 2'b1?: assert (b); default: ; endcase", [6]),
        (f"always {AT} begin automatic logic t = a; t = t && b; assert (!t); end", [5]),
        (f"always {AT} if (!rst) assert property (a |=> b);", [6]),
        (f"initial assume property ({AT} rst [*3]);", [2]),
        ("always @(*) assert (!(a && b)); always_comb if (b) assert final (x > 2); "
         "assert #0 (x < 9);", [5, None, None]),
        ("always @(b) assert (x != 2);", [None]),
        (f"logic b; always {AT} begin b = a; assert (b == a); assert property (!b); assert (!$past(b)); end",
         [None, 3, 4]),
        (f"always {AT} begin automatic logic t = b; assert property (!t); end", [3]),
        (f"logic t; always_comb begin t = b; assert property ({AT} !t); end", [3]),
        (f"function void say(int n); int m; m = n - 1; if (n) say(m); endfunction "
         f"always {AT} begin say(2); assert (!b); end", [3]),
        # the rest
        (f"sequence s; a ##1 b; endsequence assert property ({AT} s.triggered |=> !a);", [4]),
        (f"assert property ({AT} x > 0 |-> $past(a, 1, 1, {AT}) || $rose(a, {AT}));", [7]),
        ("assert property (@(posedge clk iff a) x != 0 |=> x == $past(x) + 2);", [None]),
        ("assert property (@(posedge clk iff b) x < 4); assert property (@(negedge clk) x < 4);", [1, 3]),
        (f"p: assert property ({AT} a); if (1) begin : g p: assert property ({AT} b); end", [1, 0]),
        ("module m #(N = 1) (input clk, a); if (N) m #(0) u(.*); "
         f"else assert property ({AT} a); endmodule", [1]),
        ("always @(posedge clk, posedge rst) if (rst && a) assert (b);", [0]),
        # refusals
        (f"bit q; always @(posedge clk or rst) if (rst) q <= 0; else q <= b; assert property ({AT} q);",
         "depends on a condition"),
        ("bit q; always @(posedge clk, posedge rst) if (rst) begin if (a) q <= 0; end else q <= b; "
         f"assert property ({AT} q);", "depends on a condition"),
        (f"tri1 w; assign w = a ? 1'b0 : 1'bz; assert property ({AT} w == !a);", "cannot be followed"),
        (f"logic y; function void copy(); y = a; endfunction always {AT} begin y = 0; copy(); "
         "assert (y == a); end", "this kind of statement"),
        (f"logic y, z; function logic copy(logic v); y = v; return v; endfunction always {AT} begin y = 0; "
         "z = copy(a); assert (y == a); end", "a function that assigns 'y'"),
        (CHECKER + CHECKER.replace("|=>", "|->") + "bind u0 chk c(.*);", "also defined at"),
        (f"assert property ({AT} a); always {AT} if ($initstate) assume (a);", "$initstate"),
        (f"assert property ({AT} a); initial $assertoff;", "switching assertions off"),
        (f"assert property ({AT} u1.goo);", "Did you mean tb.u0.go"),
        (f"module m(input clk, input [3:0] x); assert property ({AT} x < 9); endmodule bind tb m u(.*);",
         "has 4 bits, and 'x' has 8"),
        (f"assert property ({AT} a |=> @(negedge clk) b);", "a second clock"),
        (f"default clocking {AT}; endclocking assert property (a |=> @(negedge clk) b);", "a second clock"),
        (f"sequence s; @(negedge clk) a; endsequence assert property ({AT} s.triggered);", "a second clock"),
        (f"logic r; always @(negedge clk) r <= a; assert property ({AT} r);", "a second clock"),
        (f"property p; disable iff (rst) b; endproperty assert property ({AT} a |-> p);", "disable iff"),
        (f"property p; a and (1 |=> p); endproperty assert property ({AT} p);", "recursive"),
        (f"sequence s(local input logic v); a ##1 b == v; "
         f"endsequence assert property ({AT} s(a));", "`local` formal"),
        (f"property p; logic v; a |=> b == v; "
         f"endproperty assert property ({AT} p);", "before it is assigned"),
        (f"int n; always {AT} n <= n + 1; assert property ({AT} n < 4);", "its own earlier value"),
        (f"logic l; always_comb if (a) l = b; assert property ({AT} l);", "neither combinational"),
        (f"logic l = a; assert property ({AT} l);", "not a constant"),
        (f"logic l; assert property ({AT} l);", "nothing assigns it"),
        (f"bit bad; assert property ({AT} a) else bad = 1; assert property ({AT} !bad);", "my.sv:1:"),
        (f"task t; assert (a); endtask assert property ({AT} a);", "in a task"),
        (f"always {AT} begin #1; assert (a); end", "my.sv:1:"),
        (f"always {AT} while (a) assert (b);", "this kind of statement"),
        (f"always {AT} assert (a) else assert (b);", "in an action block"),
        (f"initial expect ({AT} a);", "`expect`"),
        ("final assert (a);", "does not start with its clock"),
        ("always_comb assert ($past(a));", "need a clock"),
        (f"module m(input clk, input [3:0] x); assert property ({AT} x < 9); "
         "endmodule", "has 4 bits here, and tb.x has 8"),
        (f"module m(input clk, aa); assert property ({AT} aa); endmodule", "no signal 'aa'"),
        (CHECKER, "Choose one with --scope"),
        (CHECKER + "bind tb.u7 chk c(.*);", "no scope 'tb.u7'"),
        ("bind u1 absent c(.*);", "unknown module"),
        ('`include "absent.svh"', "with -I"),
        (f"`ifdef FORMAL\nassert property ({AT} a);\n`endif", "with -D"),
        (f"assert property ({AT} first_match(##[1:$] a ##30 b) |-> b);", "too large"),
    ],
)  # fmt: skip
def test_a_file_gives_its_first_failures_or_is_refused(check, text, cycles):
    result = check(text)
    if isinstance(cycles, str):
        assert cycles in (result["error"] or "")
    else:
        assert first_failures(result) == cycles


@pytest.mark.parametrize(("name", "use"), [("mailbox", "mailbox"), ("process.ok", "process.ok"),
                                           ("semaphore", "semaphore[0]")])  # fmt: skip
def test_a_signal_may_have_the_name_of_a_built_in_class(check, name, use):
    assert first_failures(
        check(f"assert property ({AT} {use});", trace=cycles_vcd({f"tb.{name}": "110"}))
    ) == [2]


def test_files_share_their_definitions_in_any_order(check):
    result = check("bind u1 chk c(.*);", f"assert property ({AT} x < types::TOP);", CHECKER, TYPES)
    named = [(found["interface"], found["rule"]) for found in result["checks"]]
    assert (named, first_failures(result)) == ([("tb", "line_1"), ("tb.u1.c", "p")], [5, 5])


def test_includes_and_defines(check, tmp_path):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc" / "defaults.svh").write_bytes(b"// caf\xe9\ndefault disable iff (rst);\n")
    (tmp_path / "types.svh").write_text(TYPES)
    text = '`include "types.svh"\n`include "defaults.svh"\n\n'
    text += f"assert property ({AT} x > 0 && x < `TOP + types::TOP);"
    result = check(text, includes=tmp_path / "inc", defines=["TOP=1"])
    assert (first_failures(result), result["checks"][0]["rule"]) == ([6], "line_4")


@pytest.mark.parametrize(
    "text",
    [
        f"parameter N = 3; assert property ({AT} x < N);",
        f"assert property ({AT} x < N);",
        f"module m #(N = 3) (input clk, input [7:0] x); assert property ({AT} x < N); endmodule",
        f"module m #(N) (input clk, input [7:0] x); assert property ({AT} x < N); endmodule",
        f"module m #(N = 3) (input clk, input [7:0] x); assert property ({AT} x < N); endmodule\n"
        "bind tb m #(.N(2)) u(.*);",
    ],
)
def test_param_reaches_a_file(check, text):
    assert first_failures(check(text, params={"N": 7})) == [6]
    assert "no parameter 'M'" in check(text, params={"N": 7, "M": 1})["error"]


@pytest.mark.parametrize(
    ("action", "status", "message"),
    [
        ('$error("x=%0d %h %0b, 100%% %s", x, x, $past(x), st.name())', "fail", "x=6 06 100, 100% BUSY"),
        ('$fatal(1, "%m at %0t: ", $time, x)', "fail", "p at 55: 6"),
        ('begin $display("hm"); $warning($sformatf("%s %0d", "over", 5)); end', "warn", "over 5"),
        ('`uvm_error("ID", $sformatf("x is %0d", x))', "fail", "x is 6"),
    ],
)
def test_an_action_gives_the_message_and_the_severity(check, action, status, message):
    ending = "" if action.endswith("end") or "`" in action else ";"
    text = f"{TYPES} types::state_t st; p: assert property ({AT} x < 5) else {action}{ending}"
    (found,) = check(text)["checks"]
    assert (found["status"], found["first_violation"]["message"].rpartition(": x ")[0]) == (status, message)


def test_covers_count_their_hits_and_never_fail(check):
    covers = f"cover property ({AT} a |=> b); cover sequence ({AT} b[*2]); always {AT} if (a) cover (b);"
    result = check(covers)
    tallies = [(found["status"], found["triggered"]) for found in result["checks"]]
    assert (result["status"], tallies) == ("pass", [("pass", 2), ("vacuous", 0), ("pass", 1)])
    assert "Nothing was checked" in check(f"{covers} assert property ({AT} x > 9 |-> a);")["error"]


@pytest.mark.parametrize(
    ("consequent", "status"),
    [
        *(
            (weak, "pass")
            for weak in ["##[1:$] b", "nexttime b", "!b until b", "eventually [1:2] b", "always !b"]
        ),
        *((s, "unfinished") for s in ["strong(##[1:$] b)", "s_nexttime b", "!b s_until b", "s_eventually b"]),
    ],
)
def test_strength_decides_at_the_end(check, consequent, status):
    (found,) = check(f"assert property ({AT} x == 8 |-> {consequent});")["checks"]
    assert (found["status"], found["pending"], found["failures"]) == (status, 1, 0)


@pytest.mark.parametrize("size", [8, 1 << 20])
def test_only_asynchronous_operators_see_a_pulse_between_edges(check, block_size, size):
    block_size(size)
    trace = changes_vcd({"clk": clock(5), "a": driven("01000"), "b": {0: 0}, "r": {0: 0, 27: 1, 29: 0}})
    rules = [f"{word} (r) a |-> ##2 b" for word in ("accept_on", "sync_accept_on")]
    rules += [f"{word} (r) a |-> ##3 !b" for word in ("reject_on", "sync_reject_on")]
    text = "".join(f"assert property ({AT} {rule});" for rule in rules)
    text += "bit s; always @(posedge clk, posedge r) if (r) s <= 0; else if (a) s <= 1;"
    text += f"assert property ({AT} a |=> s[*2]);"
    assert first_failures(check(text, trace=trace)) == [None, 3, 3, None, 3]


@pytest.mark.parametrize(
    "block",
    [
        "@(posedge clk or negedge rst_n) if (rst_n) q <= !clear; else q <= 0;",
        "@(posedge clk or negedge rst_n) if (!rst_n || clear) q <= 0; else q <= 1;",
        "@(negedge rst_n, posedge clk) if (rst_n == 1'b1 && !clear) q <= 1; else q <= 0;",
    ],
)
@pytest.mark.parametrize("size", [8, 1 << 20])
def test_only_the_edge_in_a_registers_event_list_resets_it_at_once(check, block_size, size, block):
    block_size(size)
    signals = {"rst_n": {0: 0, 7: 1, 57: 0, 59: 1}, "clear": driven("00010000"), "want": driven("00110101")}
    text = f"logic q; always {block} assert property ({AT} q == want);"
    assert first_failures(check(text, trace=changes_vcd({"clk": clock(8)} | signals))) == [None]


@pytest.mark.parametrize(
    ("start", "before", "cycles"),
    [
        (0, "", [0, 0]),
        (8, "", [0, 0]),
        (1000, "", [None, 3]),
        (1000, "#0\n0!\n#1\n$dumpoff\n$end\n", [None, 3]),
    ],
)
def test_initial_values_count_only_in_a_recording_from_the_start(check, start, before, cycles):
    signals = {"clk": clock(5), "rst": {0: 0}, "clear": driven("00100")}
    trace = changes_vcd({name: {start + time: v for time, v in own.items()} for name, own in signals.items()})
    trace = trace.replace(f"#{start}\n", f"{before}#{start}\n" + "$dumpon\n$end\n" * bool(before))
    text = f"bit ran; always {AT} ran <= 1; always {AT} if (!ran) assume (rst); "
    text += f"bit armed; always {AT} if (clear) armed <= 0; assert property ({AT} armed);"
    assert first_failures(check(text, trace=trace)) == cycles


@pytest.mark.parametrize(
    ("owed", "status"),
    [("$past(b, 20)", "vacuous"), ("##1 last == x", "vacuous"), ("x < 9 && last == x", "pass")],
)
def test_an_assertion_that_never_has_its_history_is_vacuous(check, owed, status):
    text = f"logic [7:0] last; always {AT} if (x == 99) last <= x; assert property ({AT} a |-> {owed});"
    assert check(text + f"assert property ({AT} x < 9);")["checks"][0]["status"] == status


@pytest.mark.parametrize(
    "text",
    [
        "parameter TOP = 9; {}",
        "module m #(parameter TOP = 9, type T = int) (input clk, input [7:0] x); {} endmodule",
    ],
)
def test_a_default_that_the_simulation_did_not_use_is_pointed_out(check, text):
    text = text.format(f"assert property ({AT} x < TOP);")
    same, other = (cycles_vcd({"tb.x/8": [1, 6], "tb.TOP/32": [top]}) for top in (9, 5))
    (warning,) = check(text, trace=other)["warnings"]
    assert "--param TOP=5" in warning
    assert (
        check(text, trace=same)["warnings"] == check(text, trace=other, params={"TOP": 7})["warnings"] == []
    )


@pytest.mark.parametrize("condition", ["r || $past(r)", "!(!r && !$past(r))", "(r || $past(r)) !== '0"])
def test_a_reset_beside_a_sampled_term_still_disables_between_edges(check, condition):
    signals = {"clk": clock(8), "a": driven("01000100"), "r": {0: 0, 27: 1, 29: 0}}
    text = f"assert property ({AT} disable iff ({condition}) a |-> ##2 a);"
    assert first_failures(check(text, trace=changes_vcd(signals))) == [7]


@pytest.mark.parametrize(
    "helper", [f"always {AT} off <= b;", "always @(posedge clk, posedge r) if (r) off <= 0; else off <= b;"]
)
def test_a_register_disables_alike_whether_it_is_dumped_or_worked_out(check, helper):
    columns = {"tb.r": "000000", "tb.a": "110011", "tb.b": "001000"}
    text = f"bit off; {helper} assert property ({AT} disable iff (off) a);"
    for dumped in ({}, {"tb.off": "000100"}):
        (found,) = check(text, trace=cycles_vcd(columns | dumped))["checks"]
        assert (found["first_violation"]["cycle"], found["failures"]) == (3, 1)


@pytest.mark.parametrize("condition", ["$sampled(off)", f"$past(b, 1, !r, {AT})"])
def test_a_sampled_value_disables_as_it_was_before_the_edge(check, condition):
    trace = cycles_vcd({"tb.r": "000000", "tb.a": "110011", "tb.b": "001000"})
    text = f"bit off; always {AT} off <= b; assert property ({AT} disable iff ({condition}) a);"
    assert first_failures(check(text, trace=trace)) == [2]


@pytest.mark.parametrize("base", [1 << 31, 5 << 32])
def test_a_parameter_may_be_larger_than_an_int(check, base):
    trace = cycles_vcd({"tb.address/40": [base, base - 1]})
    result = check(f"assert property ({AT} address >= BASE);", trace=trace, params={"BASE": base})
    assert first_failures(result) == [1]


@pytest.mark.parametrize(
    "text", ["{}", "module m(input clk, way, input [3:0] tags[1:0][3]); {} endmodule bind cache m u(.*);"]
)
def test_an_array_may_have_several_dimensions(check, text):
    tags = {f"tb.tags[{way}][{line}]/4": [3 * way + line] for way in range(2) for line in range(3)}
    text = text.format(f"assert property ({AT} tags[way][2] != 5);")
    assert first_failures(check(text, trace=cycles_vcd(tags | {"tb.way": "0010"}))) == [2]


def test_a_clock_may_be_an_expression(check):
    trace = changes_vcd({"clk": clock(6), "en": {0: 0, 20: 1, 40: 0}, "n/4": driven(range(6))})
    result = check("wire gclk = clk & en; assert property (@(posedge gclk) n == 2);", trace=trace)
    assert (result["first_violation"]["cycle"], result["first_violation"]["time"]) == (1, 35)


@pytest.mark.parametrize("size", [8, 1 << 20])
def test_gated_history_is_not_judged_until_it_is_full(check, block_size, size):
    block_size(size)
    (found,) = check(f"assert property ({AT} $past(x, 2, b) == 99);")["checks"]
    assert (found["first_violation"]["cycle"], found["failures"]) == (6, 2)


@pytest.mark.parametrize(
    ("body", "terms", "values"),
    [
        ("!rst && a |=> x < 9 && b && !rst", ["b"], "b went from 1 to 0"),
        ("x > 0 |-> x == $past(x) + 1", ["x == $past(x) + 1"], "$past(x) is 8'h04"),
        ("$rose(a) |=> a until st == 3", ["a", "st == 3"], "a went from 1 to 0"),
        ("b |-> x < 5 throughout st[->3]", ["x < 5"], "x went from 8'h04 to 8'h06"),
        ("mem[1][3:2] == 0", ["mem[1][3:2] == 0"], "mem[1][3:2] is 2'h2"),
        ("a |-> a && b", ["b"], "b is 0"),
        ("not (a ##1 b)", ["b"], "b went from 0 to 1"),
        ("(b, v = x) |-> ##[1:2] x == v", ["x == v"], "v is 8'h03"),
    ],
)
@pytest.mark.parametrize("size", [8, 1 << 20])
def test_a_failure_names_its_terms(check, block_size, size, body, terms, values):
    block_size(size)
    found = check(f"property p; logic [7:0] v; {body}; endproperty assert property ({AT} p);")[
        "first_violation"
    ]
    assert sorted(term["text"] for term in found["terms"]) == terms
    assert values in found["message"]


def test_the_report_underlines_the_term(cli, tmp_path):
    (tmp_path / "t.vcd").write_text(TRACE)
    (tmp_path / "my.sv").write_text(f"p: assert property ({AT}\n\ta |=> !rst && b);\n")
    _, output, _ = cli("check", tmp_path / "t.vcd", "--rules", tmp_path / "my.sv")
    assert "  2 |  a |=> !rst && b);\n    |        ^^^^    ^\n" in output


def test_a_clock_through_a_two_state_port_is_the_same_clock(check):
    trace = changes_vcd({"tb.clk": {0: "x", 2: 1, 4: 0, 5: 1, 10: 0, 15: 1}, "tb.a": {0: 0, 3: 1, 12: 0}})
    text = f"module m(input bit clk, a); assert property ({AT} a); endmodule bind tb m u(.*);"
    assert check(text, trace=trace)["first_violation"]["time"] == 15


def test_a_clockless_frame_takes_the_same_file(tmp_path):
    (tmp_path / "my.sv").write_text(CHECKER)
    frame = pd.DataFrame({"go": [0, 1, 1, 0], "done": [0, 0, 1, 0]})
    assert traceguard.check(frame, rules=tmp_path / "my.sv").first_violation.cycle == 3


@pytest.mark.parametrize("kind", ["bit", "logic [4:0]", "int", "logic [69:0]"])
@pytest.mark.parametrize(
    "wait",
    [
        "(!done, n++)",
        "(!done && n != 9, n = n - 1)",
        "(!done, n += x)",
        "(!done, n += $past(x, 40))",
        "(!done && !x or (!done && x, n++))",
        "(!done, n = 3 * n + x)",
    ],
)
def test_an_attempt_that_counts_leaps_to_where_its_steps_lead(check, block_size, monkeypatch, kind, wait):
    random = Random(kind + wait)
    columns = {"go": [int(cycle % 90 in (0, 7)) for cycle in range(400)]}
    columns["done"] = [int(cycle % 90 == 80 and cycle != 170) for cycle in range(400)]
    columns["x/2"] = ["x" if cycle == 300 else random.randrange(4) for cycle in range(400)]
    body = f"{kind} n; (go, n = 0) |=> {wait}[*0:$] ##1 done"
    text = "".join(
        f"property p{k}; {body} && n % 3 == {k}; endproperty assert property ({AT} p{k});" for k in range(3)
    )
    block_size(random.choice([1500, 1 << 20]))
    leaping = check(text, trace=cycles_vcd(columns, "clk"))
    monkeypatch.setattr(threads, "_MOST_LEAPING", 0)
    assert any(first_failures(leaping))
    assert leaping["checks"] == check(text, trace=cycles_vcd(columns, "clk"))["checks"]


def test_attempts_that_pile_up_are_refused_with_their_place(check, monkeypatch):
    monkeypatch.setattr(threads, "MAX_WAITING", 3)
    text = f"property p; int v; (1, v = x) |=> ##[1:$] x == v; endproperty tag: assert property ({AT} p);"
    assert "my.sv:1: tag is too large to follow: more than 3 of its attempts" in check(text)["error"]


@pytest.mark.parametrize(
    ("name", "bind", "scope", "wanted"),
    [
        ("fifo", "fifo", None, {"tb.fifo.c": None, "tb.rx.deep.c": 2}),
        ("fifo", "fifo", "tb.rx", {"tb.rx.deep.c": 2}),
        ("fifo", "tb.fifo", None, {"tb.fifo.c": None}),
        ("fifo", "fifo: fifo", None, {"tb.fifo.c": None}),
        ("u_fifo", "u_fifo", None, {"tb.u_fifo.c": None}),
        ("dut", "dut", None, {"tb.dut.c": None}),
    ],
)
def test_a_module_may_be_named_like_one_of_its_instances(check, name, bind, scope, wanted):
    own = {name: ("0100", "0010"), "rx.deep": ("0100", "0000"), "other": ("1111", "0000")}
    columns = {f"tb.{name}.mem[0]": "0000", "tb.rx.deep.mem[0]": "0000", "tb.rx.deep.mem[1]": "0000"}
    for path, (go, done) in own.items():
        columns |= {f"tb.{path}.go": go, f"tb.{path}.done": done}
    trace = cycles_vcd(columns, "=".join(f"tb.{path}.clk" for path in own))
    result = check(f"{CHECKER}bind {bind} chk c(.*);", trace=trace, scope=scope)
    cycles = first_failures(result)
    assert dict(zip((found["interface"] for found in result["checks"]), cycles, strict=True)) == wanted


def test_a_bind_to_an_instance_names_those_that_look_alike(tmp_path):
    (tmp_path / "dump.vcd").write_text(TRACE)
    (tmp_path / "my.sv").write_text(f"{CHECKER}bind u0 chk c(.*);")
    (result,) = traceguard.check(tmp_path / "dump.vcd", rules=tmp_path / "my.sv").traces
    assert (result.status, ["bind tb.u1 too" in str(note) for note in result.diagnostics]) == ("pass", [True])


def test_undecided_attempts_of_one_name_are_told_apart(tmp_path):
    (tmp_path / "dump.vcd").write_text(TRACE)
    waiting = CHECKER.replace("|=> done", "|-> ##20 done")
    (tmp_path / "my.sv").write_text(f"{waiting}bind unit chk c(.*);")
    report = " ".join(str(traceguard.check(tmp_path / "dump.vcd", rules=tmp_path / "my.sv")).split())
    assert "1 of p on tb.u0.c and 1 of p on tb.u1.c" in report


def with_function(body, lifetime="", call="f(st)"):
    return (
        f"{TYPES} function {lifetime} logic [1:0] f(logic [1:0] v); {body} endfunction\n"
        f"assert property ({AT} {call} != 2);"
    )


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (with_function("static int n = 0; n++; return n;", "automatic"), "n"),
        (with_function("static int n; n += v; return n;"), "n"),
        (with_function("static int n; n += v; return n;", call="f(1) + 0"), "n"),
        (with_function("static logic [1:0] last; f = last; last = v;"), "last"),
        (with_function("static logic [1:0] last = 0; last <= v; return last;"), "last"),
        (with_function("static bit seen; if (v == 1) seen = 1; if (seen) return 2; return 0;"), "seen"),
        (with_function("static logic [1:0] last; if (v[0]) return last; last = v; return 0;"), "last"),
        (with_function("static logic [1:0] t; t[0] = v[0]; return t;"), "t"),
        (with_function("static logic [1:0] t; case (v) 0, 1, 2: t = v; endcase return t;"), "t"),
    ],
)
def test_a_function_that_reads_what_its_last_call_left_is_refused(check, text, name):
    error = check(text)["error"] or ""
    assert ("my.sv:6:" in error, f"{name!r} is static" in error) == (True, True), error


@pytest.mark.parametrize(
    "text",
    [
        with_function("int n; n += v; return n;", "automatic"),
        with_function("automatic int n = 0; n += v; return n;"),
        with_function("static int one = 1; return v * one;"),
        with_function("int n = 0; n += v; return n;"),
        with_function("static int n; n = 0; n += v; return n;"),
        with_function("if (v == 2) return 2; return 0;"),
        with_function("static logic t; if (v == 2) return 2; else t = v[0]; f = t;"),
        with_function("for (int i = 0; i < 2; i++) if (v[i]) f[i] = 1; else f[i] = 0;"),
        with_function("case (v) 0, 1: f = 0; 2: return 2; 3: f = 1; endcase"),
        with_function("case (v) 0, 1, 2: f = v; endcase"),
        with_function("static logic [1:0] t; casez (v) 2'b?1: t = 0; 2'b?0: t = v; endcase return t;"),
        with_function(
            "static logic [1:0] t; case (types::state_t'(v)) types::IDLE, types::BUSY: t = 0; "
            "types::DONE: t = 2; endcase return t;"
        ),
        with_function("for (f = 0; v > 0; f++) v >>= 1;", call="st * f(1)"),
    ],
)
def test_a_function_that_writes_before_it_reads_is_worked_out(check, text):
    assert first_failures(check(text)) == [3]
