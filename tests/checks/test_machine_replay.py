"""What a golden machine makes of small traces, each written for one point of docs/machines.md."""

import re

import pandas as pd
import pytest
from support import changes_vcd, checked, clock, cycles_vcd, driven

import traceguard

IDLE, RUN, DONE = range(3)
ARCS = """
initial = "IDLE"
arcs = [
  { from = "IDLE", on = "go", to = "RUN" },
  { from = "RUN", on = "stop", to = "DONE" },
  { from = ["DONE"], on = "go", to = "IDLE" },
]
"""
EVENTS = '[events]\ngo = "go"\nstop = "stop"\n'
STATES = "[states]\nIDLE = 0\nRUN = 1\nDONE = 2\n"
OUTPUTS = '[outputs]\nIDLE = "!busy"\nRUN = "busy"\nDONE = "!busy"\n'


def table(folder, head='state = "st"', arcs=ARCS, states=STATES, tail=""):
    path = folder / "job.toml"
    path.write_text(f"{head}\n{arcs}\n{states}\n{EVENTS}\n{tail}")
    return path


def columns(go, stop=None, st=None, **others):
    named = {"go": go, "stop": stop or "0" * len(go), **others}
    if st:
        named["st/2"] = ["x" if state == "x" else int(state) for state in st]
    return {f"tb.{name}": values for name, values in named.items()}


def replay(folder, signals, **parts):
    text = signals if isinstance(signals, str) else cycles_vcd(signals)
    return checked(folder, text, fsm=table(folder, **parts))


def first(result):
    assert result["error"] is None
    found = result["first_violation"]
    return found and tuple(found[key] for key in ("cycle", "arc", "state", "event", "expected", "actual"))


@pytest.mark.parametrize(
    ("go", "stop", "st", "wanted"),
    [
        ("01000", "00010", "00112", None),
        ("01000", "00010", "00111", (4, "missing", "RUN", "stop", "DONE", "RUN")),
        ("01000", "00010", "00110", (4, "wrong", "RUN", "stop", "DONE", "IDLE")),
        ("01100", "00000", "00122", (3, "spurious", "RUN", "go", "RUN", "DONE")),
        ("01000", "00000", "00122", (3, "spurious", "RUN", None, "RUN", "DONE")),
        ("01000", "00000", "00333", (2, "illegal", "IDLE", "go", "RUN", "2'b11")),
        ("01000", "00000", "001xx", (3, "illegal", "RUN", None, "RUN", "2'bxx")),
        ("01100", "00100", "00111", (3, "missing", "RUN", "stop", "DONE", "RUN")),
        ("00000", "01000", "11222", None),
        ("00000", "00010", "xx112", None),
        ("00000", "00010", "33112", (0, "illegal", None, None, None, "2'b11")),
    ],
)
def test_the_first_divergence_is_named(tmp_path, go, stop, st, wanted):
    assert first(replay(tmp_path, columns(go, stop, st))) == wanted


def test_each_faulty_arc_is_listed_once_with_its_count(tmp_path):
    result = replay(tmp_path, columns("1110000000", "0001000000", "0001033333"))
    (machine,) = result["machines"]
    listed = [(fault["arc"], fault["count"], fault["cycle"]) for fault in machine["faulty_arcs"]]
    assert listed == [("missing", 2, 1), ("wrong", 1, 4), ("illegal", 1, 5)]
    assert [(arc["taken"], arc["failures"]) for arc in machine["arcs"]] == [(3, 2), (1, 1), (0, 0)]
    assert result["checks"][0]["failures"] == 4


@pytest.mark.parametrize(
    ("rst_n", "st", "wanted"),
    [
        ("0111111", "x001111", None),
        ("0111111", "x111111", (1, "wrong", None, None, "IDLE", "RUN")),
        ("0111111", "xxxxxxx", (1, "illegal", None, None, "IDLE", "2'bxx")),
        ("0111011", "x001100", None),
        ("0111011", "x001000", None),
        ("0111011", "x001111", (5, "wrong", None, None, "IDLE", "RUN")),
        ("0111011", "x001200", (4, "spurious", "RUN", None, "RUN", "DONE")),
        ("1111111", "xx20000", None),
    ],
)
@pytest.mark.parametrize("head", ['state = "st"', 'state = "st"\nreset = "!rst_n"\nclock = "clk"'])
def test_reset_leads_to_the_initial_state(tmp_path, head, rst_n, st, wanted):
    assert first(replay(tmp_path, columns("0010000", st=st, rst_n=rst_n), head=head)) == wanted


@pytest.mark.parametrize(("after", "passes"), [(IDLE, True), (RUN, True), (DONE, False)])
@pytest.mark.parametrize("size", [8, 1 << 20])
def test_after_a_reset_pulse_either_state_will_do(tmp_path, block_size, size, after, passes):
    block_size(size)
    signals = {
        "tb.clk": clock(6),
        "tb.rst": {0: 1, 8: 0, 37: 1, 39: 0},
        "tb.go": driven("010000"),
        "tb.stop": {0: 0},
        "tb.st/2": {0: IDLE, 15: RUN, 37: after},
    }
    assert (first(replay(tmp_path, changes_vcd(signals))) is None) == passes


def test_nothing_carries_across_a_gap(tmp_path):
    frame = pd.DataFrame({"go": [1, 0, 0, 1, 0], "stop": 0, "st": [IDLE, RUN, DONE, DONE, IDLE]})
    assert traceguard.check(frame, fsm=table(tmp_path)).first_violation.cycle == 2
    frame.index = pd.Index([0, 1, 7, 8, 9], name="cycle")
    assert traceguard.check(frame, fsm=table(tmp_path, head='state = "st"\nclock = "absent"')).ok


@pytest.mark.parametrize(
    ("state", "states", "signals"),
    [
        ("st", '[states]\nIDLE = 1\nRUN = 0b10\nDONE = "3\'b100"', {"st/3": [1, 2, 2, 1]}),
        ("st", f"[states]\nIDLE = 1\nRUN = {1 << 40}\nDONE = {1 << 69}", {"st/70": [1, 1 << 40, 1 << 40, 1]}),
        ("st", STATES, {"st[0]": "0110", "st[1]": "0000"}),
        ("{hi, lo}", STATES, {"lo": "0110", "hi": "0000"}),
        ("u/wait", 'states = ["IDLE", "RUN", "DONE"]', {"u/wait/2": [0, 1, 1, 0]}),
        ("st", '[states]\nIDLE = "I"\nRUN = "R"\nDONE = "D"', {"st/16": list(b"IRRI")}),
    ],
)
def test_registers_of_every_shape(tmp_path, state, states, signals):
    head = f'state = "{state}"'
    result = replay(tmp_path, columns("1000", "0010", **signals), head=head, states=states)
    assert first(result) == (3, "wrong", "RUN", "stop", "DONE", "IDLE")


@pytest.mark.parametrize("kind", ["string", "real"])
def test_states_dumped_as_text_match_in_any_case(tmp_path, kind):
    text = cycles_vcd(columns("1000", "0010", "0113")).replace("wire 2 $ st [1:0]", f"{kind} 1 $ st")
    text = re.sub(r"b(\d\d) \$", lambda bits: f"s{('idle', 'Run', '', 'lost')[int(bits[1], 2)]} $", text)
    assert first(replay(tmp_path, text)) == (3, "illegal", "RUN", "stop", "DONE", "lost")


def test_the_first_arc_whose_guard_holds_is_taken(tmp_path):
    arcs = ARCS.replace("arcs = [", 'arcs = [{ from = "*", on = "go", when = "$past(stop)", to = "DONE" },')
    assert first(replay(tmp_path, columns("00100", "01000", "00022"), arcs=arcs)) is None
    assert first(replay(tmp_path, columns("00100", "01000", "00011"), arcs=arcs))[:2] == (3, "wrong")
    assert first(replay(tmp_path, columns("10100", "00000", "02200"), arcs=arcs)) is None


def test_an_event_with_no_arc_can_be_an_error(tmp_path):
    signals = columns("1010", st="0111")
    assert first(replay(tmp_path, signals)) is None
    result = replay(tmp_path, signals, head='state = "st"\nno_arc = "error"')
    assert first(result) == (2, "unexpected", "RUN", "go", "RUN", "RUN")


@pytest.mark.parametrize(
    ("st", "wanted"),
    [
        ("00000111111", None),
        ("00000001111", None),
        ("00000000111", (7, "missing", "IDLE", "go", "RUN", "IDLE")),
        ("00000022222", (6, "wrong", "IDLE", "go", "RUN", "DONE")),
        ("00001111111", (4, "spurious", "IDLE", None, "IDLE", "RUN")),
        ("00000101111", (6, "spurious", "RUN", None, "RUN", "IDLE")),
    ],
)
def test_a_state_may_come_late_but_not_early(tmp_path, st, wanted):
    signals = columns("00001000000", st=st, rst_n="01111111111")
    assert first(replay(tmp_path, signals, head='state = "st"\nlatency = 3')) == wanted


@pytest.mark.parametrize("width", [4, 32, 100])
def test_each_key_has_its_own_machine(tmp_path, width):
    top = 1 << width - 1
    signals = columns("110000", "001000", "001211", **{f"id/{width}": [top, 1, top, top, 1, top]})
    result = replay(tmp_path, signals, head='state = "st"\nkey = "id"')
    assert first(result) == (5, "spurious", "DONE", None, "DONE", "RUN")
    assert result["first_violation"]["start_cycle"] == 3
    assert int(result["first_violation"]["key"].partition("h")[2], 16) == top
    violation = traceguard.check(tmp_path / "trace.vcd", fsm=tmp_path / "job.toml").first_violation
    assert violation.waveform.rows[2].cells == [".", "RUN", "DONE", ".", "DONE"]


def test_edges_that_are_not_valid_address_no_key(tmp_path):
    signals = columns("1100", st="0331", en="1001", **{"id/2": [1, 1, "x", 1]})
    result = replay(tmp_path, signals, head='state = "st"\nkey = "id"\nvalid = "en"')
    assert (result["status"], result["warnings"]) == ("pass", [])


def test_unknown_keys_and_events_are_never_silent(tmp_path):
    signals = columns("01x00", "00010", "00112", **{"id/2": [1, "x", 1, 1, 1]})
    result = replay(tmp_path, signals, head='state = "st"\nkey = "id"')
    assert result["status"] == "pass"
    assert [warning.split(" at ")[0] for warning in result["warnings"]] == [
        "An event of job was x or z",
        "The key of job was x or z",
    ]


@pytest.mark.parametrize(
    ("go", "stop", "busy", "wanted"),
    [
        ("1010000", "0000100", "0001100", None),  # it began in DONE
        ("1000000", "0000100", "0111100", None),
        ("1000000", "0000100", "0111111", (5, "missing", "RUN", "stop", "DONE", "RUN")),
        ("1000000", "0000000", "0110000", (3, "spurious", "RUN", None, "RUN", None)),
        ("1000000", "0000000", "011x111", (3, "illegal", "RUN", None, "RUN", None)),
        ("0000000", "0000000", "0001111", (3, "wrong", None, None, None, "RUN")),
    ],
)
def test_outputs_stand_in_for_a_register_that_was_not_captured(tmp_path, go, stop, busy, wanted):
    signals = columns(go, stop, busy=busy)
    assert first(replay(tmp_path, signals, head="", tail=OUTPUTS)) == wanted
    result = replay(tmp_path, signals, tail=OUTPUTS)
    assert first(result) == wanted
    assert "checked by its outputs" in result["warnings"][0]


@pytest.mark.parametrize("size", [16, 1 << 20])
def test_a_race_is_told_from_a_bug_and_cured(tmp_path, block_size, size):
    block_size(size)
    racing = columns("001000100100", "000010000000", "001122000111")
    violation = replay(tmp_path, racing)["first_violation"]
    assert violation["blame"] == "race"
    assert "--sample-after tb.go --sample-after tb.stop" in violation["message"]
    assert traceguard.check(tmp_path / "trace.vcd", fsm=table(tmp_path), sample_after=["go", "stop"]).ok
    broken = columns("001000100100", "000010000000", "001122000000")
    assert replay(tmp_path, broken)["first_violation"]["blame"] == "design"


@pytest.mark.parametrize(
    ("signals", "words"),
    [
        (columns("0000", st="0000"), "No arc of job ever applied"),
        (columns("1111", st="xxxx"), "No arc of job ever applied"),
        (columns("1000", st="0111", rst_n="0000"), "in reset (!tb.rst_n) throughout"),
    ],
)
def test_a_machine_that_never_moved_is_no_pass(tmp_path, signals, words):
    assert words in replay(tmp_path, signals)["error"]


def test_a_fault_after_the_last_edge_is_a_warning(tmp_path):
    result = replay(tmp_path, columns("100", "001", "011"))
    assert (result["status"], result["machines"][0]["faulty_arcs"]) == ("pass", [])
    assert "the arc RUN -> DONE is missing" in result["warnings"][0]


def test_more_events_than_a_word_has_bits(tmp_path, both_ways):
    events = "".join(f'e{n} = "op == {n}"\n' for n in range(70))
    arcs = ARCS.replace('"stop"', '"e69"')
    result = replay(tmp_path, columns("1000", st="0111", **{"op/8": [99, 5, 69, 99]}), arcs=arcs, tail=events)
    assert first(result) == (3, "missing", "RUN", "e69", "DONE", "RUN")


@pytest.mark.parametrize("size", [32, 1 << 20])
def test_the_clock_is_the_one_that_the_state_follows(tmp_path, block_size, size):
    block_size(size)
    go, stop, st = "0" * 9 + "1001" * 9, "0" * 9 + "0100" * 9, "0" * 9 + "0122" * 8 + "0111"
    signals = {name: driven(values) for name, values in columns(go, stop, st).items()}
    clocks = {"tb.aux_clk": clock(32, period=14, delay=1), "tb.core_clk": clock(len(go))}
    result = replay(tmp_path, changes_vcd(clocks | signals))
    assert result["machines"][0]["clock"] == "tb.core_clk"
    assert first(result) == (43, "missing", "RUN", "stop", "DONE", "RUN")


@pytest.mark.parametrize("size", [8, 1 << 20])
@pytest.mark.parametrize("head", ['state = "st"', 'state = "st"\nreset = "!rst_n"'])
@pytest.mark.parametrize(
    ("rst_n", "st", "wanted"),
    [
        ("011xxx11", "00111111", None),
        ("011xxx11", "00100000", None),
        ("011xxx11", "00111100", None),
        ("011xxx11", "00111110", (7, "spurious")),
        ("011xxx11", "00112000", (4, "spurious")),
        ("011zzzzz", "00111222", (5, "spurious")),
        ("011xxx11", "0011xx00", (4, "illegal")),
        ("011x0111", "00111111", (5, "wrong")),
    ],
)
def test_an_unknown_reset_after_its_release_may_or_may_not_reset(
    tmp_path, block_size, size, head, rst_n, st, wanted
):
    block_size(size)
    result = replay(tmp_path, columns("01000000", st=st, rst_n=rst_n), head=head)
    assert (first(result) and first(result)[:2]) == wanted
    assert ["The reset of job was x or z at" in warning for warning in result["warnings"]] == [True]


def test_an_unknown_reset_before_its_release_is_a_reset(tmp_path):
    result = replay(tmp_path, columns("0000100", st="x2x0011", rst_n="xx01111"))
    assert (first(result), result["warnings"]) == (None, [])


def test_an_expression_that_is_a_sequence_is_named_alone(tmp_path):
    error = replay(tmp_path, columns("1000", st="0111"), head='state = "st"\nvalid = "go and stop"')["error"]
    assert re.fullmatch(r"\S+job.toml:2: valid must be a plain expression.*", error)
