"""Users' own assertions: their names, their meaning at the edges of a trace, and what is refused."""

import pytest
from support import changes_vcd, checked, clock, cycles_vcd, driven

TRACE = cycles_vcd({"tb.a": "0110100", "tb.b": "0011000", "tb.dut.count/4": [0, 1, 2, 3, 4, 6, 7]})


@pytest.fixture
def check(tmp_path):
    def with_rules(text, trace=TRACE, **options):
        (tmp_path / "my.sv").write_text(text)
        return checked(tmp_path, trace, rules=tmp_path / "my.sv", **options)

    return with_rules


def test_a_violation_has_its_start_and_message(check, tmp_path):
    result = check('follow: assert property (@(posedge clk) a |=> b) else $error("b is late");')
    assert result["first_violation"] | {"stalled_since": None} == {
        "rule": "follow", "interface": "tb", "cycle": 5, "time": 55, "start_cycle": 4, "start_time": 45,
        "blame": "design", "message": "b is late: b is 0", "environment": False, "stalled_since": None,
        "terms": [{"file": str(tmp_path / "my.sv"), "line": 1, "text": "b"}],
    }  # fmt: skip
    assert (result["checks"][0]["triggered"], result["checks"][0]["failures"]) == (3, 1)


@pytest.mark.parametrize(("name", "scope"), [("dut.count", None), ("tb.dut.count", None), ("count", "dut")])
def test_names_resolve_through_the_hierarchy(check, name, scope):
    result = check(f"assert property (@(posedge clk) {name} == $past({name}) + 4'd1);", scope=scope)
    assert (result["first_violation"]["cycle"], result["checks"][0]["failures"]) == (5, 1)


def test_a_bare_name_in_two_instances_is_not_guessed(check):
    trace = changes_vcd({"t.u0.clk=t.u1.clk": clock(3), "t.u0.a": {0: 1}, "t.u1.a": {0: 0}})
    assert (
        "t.u0 and t.u1. Choose one with --scope"
        in check("assert property (@(posedge clk) a);", trace)["error"]
    )


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("assert property (@(posedge clk) cuont > 0);", "my.sv:1:33: the trace has no signal 'cuont'"),
        ("assert property (@(posedge clk) cuont > 0);", "Did you mean tb.dut.count"),
        ("\nassert property (@(posedge clk) a |-> );", "my.sv:2:39: expected expression"),
        ("// nothing yet", "has no assertion"),
        ("assert property (a);", "has no clock"),
        ("logic r; always @(posedge clk) r <= !r; assert property (@(posedge clk) r);", "my.sv:1:"),
        ("assert property (@(posedge clk) a |-> $urandom > 0);", "is not supported"),
        ("assert property (@(posedge clk) (a ##1 b)[*50000]);", "is too large"),
    ],
)  # fmt: skip
def test_what_cannot_be_checked_is_refused_with_its_place(check, text, problem):
    result = check(text)
    assert result["status"] == "error"
    assert problem in result["error"]


def test_a_rule_that_never_triggers_is_vacuous_and_alone_an_error(check):
    idle = "idle: assert property (@(posedge clk) a && dut.count > 9 |=> b);"
    assert "no rule was triggered" in check(idle)["error"]
    result = check(idle + "busy: assert property (@(posedge clk) b |-> $past(a));")
    assert (result["status"], [each["status"] for each in result["checks"]]) == ("pass", ["vacuous", "pass"])


def test_a_pending_strong_attempt_is_unfinished(check):
    result = check("assert property (@(posedge clk) not (dut.count == 7 ##1 a));")
    assert (result["status"], result["first_violation"]) == ("fail", None)
    assert [result["checks"][0][key] for key in ("status", "failures", "pending")] == ["unfinished", 0, 1]


def test_a_reset_pulse_between_edges_disables_the_attempt_it_overlaps(check):
    trace = changes_vcd({"clk": clock(6), "a": driven("010100"), "b": {0: 0}, "rst": {0: 0, 17: 1, 19: 0}})
    result = check("assert property (@(posedge clk) disable iff (rst) a |=> b);", trace)
    assert (result["first_violation"]["start_cycle"], result["checks"][0]["failures"]) == (3, 1)


def test_nothing_carries_across_dumpoff(check):
    header = "$var wire 1 ! clk $end $var wire 1 # a $end $enddefinitions $end\n"
    body = (
        "#0 0! 1# #5 1! #10 0! #15 1! #16 $dumpoff x! x# $end #40 $dumpon 0! 0# $end #45 1! #50 0! #55 1!\n"
    )
    rules = "assert property (@(posedge clk) a |=> a); assert property (@(posedge clk) $stable(a));"
    assert check(rules, header + body)["status"] == "pass"


def test_a_term_without_history_is_judged_in_the_first_cycle(check):
    result = check("assert property (@(posedge clk) a && $stable(b));")
    assert result["first_violation"]["cycle"] == 0


def test_a_warning_does_not_fail_the_run(check):
    result = check('assert property (@(negedge clk) a) else $warning("low");')
    assert (result["status"], result["checks"][0]["status"], result["first_violation"]) == (
        "pass",
        "warn",
        None,
    )
