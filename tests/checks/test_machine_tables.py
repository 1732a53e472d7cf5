"""Mistakes in a table are reported with their place."""

import pytest
from support import ROOT, SAMPLES

from traceguard.checks.fsm.elaboration import elaborate
from traceguard.checks.fsm.table import load_machine
from traceguard.waves.hierarchy.signals import Declaration, Hierarchy

TABLE = (ROOT / "rules" / "chi_line.toml").read_text()
LAST_ARC = '  { from = "*", on = "ReadUnique", to = "UC" },\n'


@pytest.fixture
def check(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def with_table(text, *options):
        (tmp_path / "m.toml").write_text(text, newline="")
        status, output, diagnostics = cli(
            "check", SAMPLES / "chi_line_correct.vcd", "--fsm", "m.toml", *options
        )
        return status, " ".join((output + diagnostics).split())

    return with_table


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('to = "SC"', 'to = "SCC"', "m.toml:8: arcs[2].to: there is no state 'SCC'. Did you mean SC?"),
        ('"*", on = "Snp', '["I", "X"], on = "Snp', "m.toml:7: arcs[1].from[2]: there is no state 'X'."),
        ('on = "ReadShared"', 'on = "Readshared"', "m.toml:8: arcs[2].on: there is no event 'Readshared'."),
        ('initial = "I"', 'intial = "I"', "m.toml:5: intial: there is no such key. Did you mean initial"),
        ('initial = "I"', "", "m.toml: `initial` is missing."),
        ('to = "SC"', 'too = "SC"', "m.toml:8: arcs[2].too: there is no such key. Did you mean to?"),
        ("UD = 3", "UD = 2", "m.toml:16: states.UD: UC and UD have the same encoding, 2."),
        ("UD = 3", "UD = 4", "m.toml:16: states.UD: 4 does not fit the register's 2 bits."),
        ("UD = 3", 'UD = "11"', "m.toml:16: states.UD: '11' is text, but the register is 2 bits."),
        ("UD = 3", "UD = -1", "m.toml:16: states.UD: an encoding is a number from 0 up"),
        ("UD = 3", 'UD = "2\'b1x"', "m.toml:16: states.UD: an encoding cannot have x or z bits."),
        ("UD = 3", "UD = 3 3", "m.toml is not valid TOML"),
        ('"ev == 1"', '"evv == 1"', "m.toml:20: events.ReadUnique: the trace has no signal 'evv'. Did you"),
        ('"ev == 1"', '"ev == "', "m.toml:20: events.ReadUnique: expected expression"),
        ('"dut_state"', '"$past(dut_state)"', "m.toml:4: state: only events, guards and outputs can use"),
        ('state = "dut_state"', "", "name the design's register in `state`"),
        ("title", 'clock = "klk"\ntitle', "m.toml:1: clock: The trace has no signal 'klk'."),
        ("title", "latency = 0\ntitle", "m.toml:1: latency: this must be a whole number from 1 to 256"),
        ("title", "format = 2\ntitle", "m.toml:1: format: this release reads format 1, not 2."),
        (
            LAST_ARC,
            LAST_ARC + '{ from = "SC", on = "SnpInvalid", to = "UD" },',
            "m.toml:10: arcs[4]: SC -> UD on SnpInvalid can never be taken, "
            "since SC -> I on SnpInvalid (line 7)",
        ),
    ],
)
def test_a_mistake_is_refused_with_its_place(check, old, new, message):
    status, text = check(TABLE.replace(old, new, 1))
    assert status == 2
    assert message in text


@pytest.mark.parametrize(
    ("arc", "reason"),
    [
        ('from = "I", when = "ev == 4", to = "UD"', "no value of its signals makes it true"),
        ('from = "I", when = "ev < 2", to = "UD"', "an earlier arc applies whenever it does"),
        ('from = "UD", when = "ev == 3", to = "I"', "no arc leads from I to UD"),
    ],
)
def test_an_arc_that_this_design_cannot_take_is_a_warning(check, arc, reason):
    status, text = check(TABLE.replace(LAST_ARC, f"{LAST_ARC}{{ {arc} }},"))
    assert status == 0
    assert "m.toml:10: arcs[4]" in text
    assert f"can never be taken, since {reason}." in text


def test_a_guard_with_a_gated_past_is_not_called_dead(check):
    arc = '{ from = "I", when = "ev == 3 && $past(ev == 3, 1, ev[0])", to = "I" },'
    assert "can never be taken" not in check(TABLE.replace(LAST_ARC, LAST_ARC + arc))[1]


def test_a_table_may_be_saved_in_any_toml_style(check):
    text = '''\ufefftitle = """two
    lines = { # no comment"""
    'state' = 'dut_state'  # a = 1
    initial = "I"
    states = { I = 0, SC = 1, UC = 2, "U D" = 3 }
    events.go = "ev == 0"
    [[arcs]]
    from = "I"
    on = ["go"]
    to = "sc"
    '''
    assert (
        "m.toml:10: arcs[1].to: there is no state 'sc'. Did you mean SC"
        in check(text.replace("\n", "\r\n"))[1]
    )


def test_arcs_below_a_header_are_pointed_out(check):
    head, arcs, tables = TABLE.replace("arcs = [", "|arcs = [").replace("[states]", "|[states]").split("|")
    assert "Move it above [events]" in check(head + tables + arcs)[1]


def test_options_override_the_table(check):
    assert check(TABLE.replace("!rst_n", "absent"), "--reset", "!rst_n", "--clock", "clk")[0] == 0


def test_a_machine_is_elaborated_without_a_trace():
    ports = [("ev", 2), ("dut_state", 2), ("rst_n", 1)]
    hierarchy = Hierarchy(Declaration((), name, width, wire) for wire, (name, width) in enumerate(ports))
    bound = elaborate(load_machine("chi_line"), hierarchy)
    assert [signal.name for signal in (*bound.observed, *bound.stimuli)] == ["dut_state", "ev"]
    assert len(bound.needs) == len(bound.table.arcs) == 12
