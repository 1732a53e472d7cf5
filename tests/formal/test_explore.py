"""The explorer, on the built-in models and small ones of its own, and against SPIN."""

import json
import subprocess

import pytest
from other_readers import VCDVCD
from support import changes_vcd

import traceguard
from benchmarks import plain_search
from benchmarks.links import model_text, spin_command, spin_states
from traceguard.formal import search

LOCKS = """
[wires]
left = 0
right = 0
[machines.a]
states = ["FREE", "ONE", "BOTH"]
initial = "FREE"
arcs = [
  { from = "FREE", when = "!left", to = "ONE", set = { left = 1 } },
  { from = "ONE", when = "!right", to = "BOTH", set = { right = true } },
  { from = "BOTH", to = "FREE", set = { left = 0, right = 0 } },
]
[machines.b]
states = ["FREE", "ONE", "BOTH"]
initial = "FREE"
events = { free = "!right" }
arcs = [
  { from = "FREE", on = "free", to = "ONE", set = { right = 1 } },
  { from = "ONE", when = "!left", to = "BOTH", set = { left = 1 } },
  { from = "BOTH", to = "FREE", set = { left = 0, right = 0 } },
]
"""
COUNTER = """
[counters]
n = { max = 3, initial = 1 }
[machines.m]
states = ["ON"]
initial = "ON"
arcs = [{ from = "ON", to = "ON", does = "counts", %s }]
"""


@pytest.fixture
def run(cli, tmp_path):
    def explored(model, *options):
        if "\n" in model:
            (tmp_path / "model.toml").write_text(model)
            model = tmp_path / "model.toml"
        status, output, diagnostics = cli("explore", model, *options, "--format", "json")
        return status, json.loads(output) if output else diagnostics

    return explored


def test_four_phase_keeps_its_promises(run, both_ways):
    status, found = run("four_phase")
    assert (status, found["states"], found["violations"]) == (0, 11, [])
    assert found["unreachable"] == [{"requester": "IDLE", "completer": "ACKED"}]
    assert run("four_phase", "--param", "WORDS=300")[1]["states"] == 1501


def test_dropping_req_early_loses_words(run, both_ways):
    status, found = run("four_phase_early_drop")
    shortest, longer = found["violations"]
    assert (status, found["states"]) == (1, 15)
    assert shortest["path"] == ["requester raises req", "requester drops req"] * 2
    assert (shortest["state"]["sent"], shortest["state"]["captured"]) == (2, 0)
    assert (len(longer["path"]), longer["state"]["captured"]) == (6, 1)


@pytest.mark.parametrize(("name", "macros"), [("four_phase", []), ("four_phase_early_drop", ["EARLY_DROP"])])
def test_spin_counts_the_same_states(run, tmp_path, name, macros):
    command = spin_command(tmp_path, 2, 4, *macros, optimise="-O0")
    spin = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert run(model_text(name, 2), "--param", "WORDS=4")[1]["states"] == spin_states(spin)


@pytest.mark.parametrize(("narrow", "window"), [(0, 4096), (64, 4096), (64, 4), (64, 1)])
def test_terms_too_large_for_a_table_give_the_same_result(run, both_ways, monkeypatch, narrow, window):
    model = model_text("four_phase_early_drop", 2).replace("sent0 < WORDS", "sent0 + captured1 < 3")
    tabulated = run(model)
    monkeypatch.setattr(search, "MOST_TABULATED", 2)
    monkeypatch.setattr(search, "_NARROW", narrow)
    monkeypatch.setattr(search, "_WINDOW", window)
    assert run(model) == tabulated


def test_a_state_may_take_several_words(run, both_ways):
    model = model_text("four_phase", 3).replace('max = "WORDS"', "max = 1_000_000_000")
    assert run(model)[1]["states"] == plain_search.search(3, 2)


def test_a_deadlock_is_a_violation(run):
    status, found = run(LOCKS)
    (violation,) = found["violations"]
    assert (status, violation["message"]) == (1, "deadlock: nobody can move")
    assert violation["path"] == ["a takes FREE -> ONE on [!left]", "b takes FREE -> ONE on free"]
    assert run(LOCKS + '[at_end]\n"both wait" = "a.ONE && b.ONE"')[0] == 0


def test_each_state_that_breaks_an_invariant_is_listed_shortest_first(run):
    _, found = run(LOCKS + '[invariants]\n"right is free" = "!right"')
    assert [len(each["path"]) for each in found["violations"]] == [1, 2, 2, 2]
    messages = {each["message"] for each in found["violations"]}
    broken = 'the invariant "right is free" is broken'
    assert messages == {broken, f"{broken}; deadlock: nobody can move"}


@pytest.mark.parametrize(
    ("arc", "message", "moves"),
    [
        ('set = { n = "n + 1" }', "m counts, and n leaves its range, from 0 to 3", 3),
        ('set = { n = "n - 1" }', "m counts, and n leaves its range, from 0 to 3", 2),
        ('set = { n = "n / 0" }', "m counts, and n leaves its range, from 0 to 3", 1),
        ('set = { n = "(n + 1) % 4" }, requires = "n != 2"', 'm counts, though "n != 2" does not hold', 2),
    ],
)
def test_a_move_can_be_the_violation(run, both_ways, arc, message, moves):
    (violation,) = run(COUNTER % arc)[1]["violations"]
    assert (violation["message"], len(violation["path"])) == (message, moves)


def test_a_move_that_is_never_possible_is_named(run):
    assert run(COUNTER % 'when = "n > 1"')[1]["impossible_moves"] == ["m counts"]


def test_a_limit_is_never_a_pass(run, cli):
    assert run("four_phase", "--max-states", "11")[0] == 0
    status, found = run("four_phase", "--max-states", "10")
    assert (status, found["status"], found["states"], found["unreachable"]) == (2, "incomplete", 10, [])
    assert "incomplete" in cli("explore", "four_phase", "--max-states", "1")[1]


def test_the_counterexample_is_a_waveform_of_its_path(run, tmp_path):
    run("four_phase_early_drop", "--vcd", tmp_path / "cex.vcd")
    dump = VCDVCD(str(tmp_path / "cex.vcd"))
    assert dump["four_phase_early_drop.req"].tv == [(0, "0"), (10, "1"), (20, "0"), (30, "1"), (40, "0")]
    assert run("four_phase_early_drop", "--trace", tmp_path / "cex.vcd")[1]["visited_states"] == 5


def test_the_counterexample_fails_the_four_phase_pack(run, cli, tmp_path):
    run("four_phase_early_drop", "--vcd", tmp_path / "cex.vcd")
    status, output, diagnostics = cli(
        "check", tmp_path / "cex.vcd", "--rules", "four_phase", "--format", "json"
    )
    assert status == 1, diagnostics
    assert json.loads(output)["traces"][0]["first_violation"]["time"] == 20


def test_states_that_no_trace_visited_are_listed(run, tmp_path):
    first, second = tmp_path / "first.vcd", tmp_path / "second.vcd"
    first.write_text(changes_vcd({"tb.left": {0: "x", 5: 0, 10: 1}, "tb.r": {0: 0}, "tb.a/2": {0: 0, 10: 1}}))
    second.write_text(changes_vcd({"tb.left": {0: 1}, "tb.r": {0: 1}, "tb.a/2": {0: 2}}))
    _, found = run(LOCKS, "--trace", first, second, "--bind", "right=r")
    assert [(state["a"], state["b"]) for state in found["unvisited"]] == [
        ("FREE", "ONE"),
        ("ONE", "ONE"),
        ("FREE", "BOTH"),
    ]
    assert found["unobserved"] == ["b"]
    assert "has none of" in run("four_phase", "--trace", first)[1]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (COUNTER % 'set = { m = "1" }', [], "model.toml:7: machines.m.arcs[1].set.m: there is no such key."),
        (COUNTER % 'when = "zzz"', [], "model.toml:7: machines.m.arcs[1].when: the model has no 'zzz'."),
        (COUNTER % 'when = "m.OFF"', [], "model.toml:7: machines.m.arcs[1].when: "),
        (COUNTER % 'when = "$rose(n)"', [], "a model has no clock"),
        (
            COUNTER.replace("max = 3", "max = 0") % "when = 1",
            [],
            "counters.n.initial: 1 must be from 0 to 0.",
        ),
        (COUNTER.replace("max = 3", 'max = "n"') % "when = 1", [], "only numbers and parameters"),
        (LOCKS.replace("left = 0\n", "a = 0\n", 1), [], "wires.a: machines.a has this name already."),
        ("four_phase", ["--param", "WORD=3"], "Did you mean WORDS?"),
        ("four_phase", ["--param", "WORDS=-1"], "WORDS must be from 0 to"),
        ("chi_line", [], "this is one machine, not a model"),
        ("four_fase", [], "Did you mean four_phase"),
    ],
)
def test_a_mistake_in_a_model_is_refused(run, model, options, message):
    status, diagnostics = run(model, *options)
    assert status == 2
    assert message in diagnostics


def test_python_callers_get_the_same():
    found = traceguard.explore("four_phase_early_drop", {"WORDS": 1})
    assert (found.status, [len(each.moves) for each in found.violations()]) == ("fail", [2])
