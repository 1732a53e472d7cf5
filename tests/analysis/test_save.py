"""`--save`: a cut that fails as its trace does, and the files that open it."""

import json
import os
import random
import re
import shutil
import subprocess

import pytest
from other_readers import VCDVCD
from support import COMMAND, SAMPLES, changes_vcd, clock, cycles_vcd, stream
from vcd.reader import tokenize

import traceguard
from traceguard.analysis import slices

LONG = 20_000
SMALL = 40_000  # bytes


@pytest.fixture
def save(cli, tmp_path, monkeypatch):
    """Saves a cut of a file or a text, holds it to the same violation, and returns its path."""
    monkeypatch.chdir(tmp_path)

    def run(trace, *options):
        if isinstance(trace, str):
            (tmp_path / "in.vcd").write_text(trace)
            trace = "in.vcd"
        status, output, diagnostics = cli("check", trace, *options, "--format", "json", "--save", "cuts")
        assert status == 1 and "warning" not in diagnostics, diagnostics
        (cut,) = (tmp_path / "cuts").glob("*.vcd")
        assert identity(cli("check", cut, *options, "--format", "json")[1]) == identity(output)
        return cut

    return run


def identity(output):
    first = json.loads(output)["traces"][0]["first_violation"]
    return [first[field] for field in ("rule", "interface", "time", "start_time", "blame")]


def late_fault(cycles=LONG, seed=0, names=("tb.valid", "tb.ready", "tb.data/8")):
    *columns, _ = stream(random.Random(seed), cycles, fault=cycles - 200)
    return cycles_vcd(dict(zip(names, columns, strict=True)))


def pulses(cycles, *high):
    return [int(cycle in high) for cycle in range(cycles)]


@pytest.mark.parametrize(
    "arguments",
    [
        "sender_data_bug.vcd",
        "sender_data_bug.vcd --from 300ns --to 500ns",
        "sender_withdraws.vcd --dut receiver",
        "req_ack_gives_up.vcd --rules req_ack",
        "crossing_loses_words.vcd",
        "chi_line_missing_arc.vcd --fsm chi_line",
        "capture_gao.csv",
        "capture_ila.vcd",
        "capture_ila_two_windows.csv",
        "capture_litescope.vcd",
        "capture_signaltap.csv",
        "capture_signaltap.vcd",
    ],
)
def test_the_cut_of_a_sample_fails_alike_and_another_reader_takes_it(save, arguments):
    name, *options = arguments.split()
    with save(SAMPLES / name, *options).open("rb") as file:
        assert len(list(tokenize(file))) > 50


def test_a_pin_capture_keeps_the_names_that_options_use(save, tmp_path):
    rows = [f"{n}e-6,{n % 2},{int(4 <= n < 8)},0" for n in range(12)]
    (tmp_path / "pins.csv").write_text("\n".join(["Time [s],Channel 0,Channel 1,Channel 2", *rows]))
    options = ["--clock", "Channel 0", "--bind", "valid=Channel 1", "--bind", "ready=Channel 2"]
    assert "Channel 1" in traceguard.load(save(tmp_path / "pins.csv", *options))


@pytest.mark.parametrize("seed", range(3))
def test_the_cut_of_a_long_trace_is_small(save, seed):
    assert save(late_fault(seed=seed)).stat().st_size < SMALL / 8


def test_a_wait_that_began_long_before_is_kept_whole(save):
    text = cycles_vcd({"tb.valid": [0, 1, 0] + [1] * 3000, "tb.ready": [0, 1] + [0] * 3001})
    assert "#35\n" in save(text, "--param", "MAX_WAIT=2500").read_text()


def test_a_burst_whose_address_came_long_before(save):
    cycles = 700
    columns = {
        "rst": pulses(cycles, 0, 1),
        "m_arvalid": pulses(cycles, 5),
        "m_arready": [1] * cycles,
        "m_araddr/16": [0] * cycles,
        "m_arlen/8": [3] * cycles,
        "m_rvalid": pulses(cycles, 10, 600),
        "m_rready": [1] * cycles,
        "m_rdata/32": [7] * cycles,
        "m_rlast": pulses(cycles, 600),
    }
    cut = save(cycles_vcd({f"tb.{name}": values for name, values in columns.items()}))
    assert traceguard.load(cut).value_at("tb.m_arvalid", 50) == "1"


def test_a_reset_that_was_released_long_before_is_joined_on(save):
    columns = {
        "rst": pulses(LONG, 0, 1),
        "m_arvalid": pulses(LONG, 5),
        "m_arready": [1] * LONG,
        "m_araddr/16": [0] * LONG,
        "m_rvalid": pulses(LONG, 7, LONG - 50),
        "m_rready": [1] * LONG,
        "m_rdata/32": [7] * LONG,
    }
    cut = save(cycles_vcd({f"tb.{name}": values for name, values in columns.items()}))
    assert cut.stat().st_size < SMALL
    assert traceguard.load(cut).value_at("tg_left_out", 5 * LONG) == "1"


def test_a_valid_that_turns_unknown_long_after_reset(save):
    valid = [0, 0, 0, 1, *[0] * LONG, *["x"] * 100]
    text = cycles_vcd({"tb.rst": "110", "tb.valid": valid, "tb.ready": "1"})
    assert save(text).stat().st_size < SMALL


def test_a_race_keeps_enough_failures_to_be_one(save):
    valid, ready = {0: 0}, {0: 0}
    for edge in range(105, 12_000, 1000):
        valid |= {edge - 10: 1, edge: 0}
        ready |= {edge: 1, edge + 10: 0}
    valid, ready = valid | {15: 1, 25: 0}, ready | {15: 1, 25: 0}
    cut = save(changes_vcd({"tb.clk": clock(1300), "tb.valid": valid, "tb.ready": ready}))
    assert traceguard.check(cut).first_violation.blame == "race"


def test_an_assertion_that_looks_far_back_and_has_our_names(save, tmp_path):
    (tmp_path / "far.sv").write_text("far: assert property (@(posedge clk) violation |-> $past(cycle, 300));")
    save(cycles_vcd({"tb.cycle": [0] * 2000, "tb.violation": pulses(2000, 1500)}), "--rules", "far.sv")


def test_the_added_signals_agree_with_the_report(save):
    trace = SAMPLES / "chi_line_wrong_arc.vcd"
    first = traceguard.check(trace, fsm="chi_line").first_violation
    cut = save(trace, "--fsm", "chi_line")
    states = [traceguard.load(cut).value_at(name, first.time - 1) for name in ("tg_golden", "tg_actual")]
    assert states == ["UC", "UD"]
    theirs = VCDVCD(str(cut))
    assert int(theirs["traceguard.tg_cycle"][first.time - 1], 2) == first.cycle
    assert theirs["traceguard.tg_violation"].tv == [(0, "0"), (first.time - 10, "1"), (first.time + 1, "0")]


def test_a_cut_can_be_cut_again(save, tmp_path):
    cut = save(SAMPLES / "capture_litescope.vcd").rename(tmp_path / "first.vcd")
    assert save(cut).read_text().count("tg_violation") == 1


def test_a_capture_whose_radix_is_a_guess_is_cut_all_the_same(save, tmp_path):
    (tmp_path / "in.csv").write_text("valid,ready,data[15:0]\n1,1,20\n1,0,31\n1,0,42\n")
    assert "radix" in str(traceguard.check(tmp_path / "in.csv"))
    save(tmp_path / "in.csv")


def test_a_busy_neighbour_is_left_out_and_a_quiet_one_is_kept(save, monkeypatch):
    columns = {"tb.s_valid": "01110", "tb.s_ready": "01000", "tb.other/8": [1, 2, 3]}
    assert "tb.other" in traceguard.load(save(cycles_vcd(columns)))
    monkeypatch.setattr(slices, "_ROOM_FOR_BYSTANDERS", 100)
    assert "tb.other" not in traceguard.load(save(cycles_vcd(columns)))


def test_a_gap_stays_a_gap(save):
    text = cycles_vcd({"tb.valid": "0111000100", "tb.ready": "0100000000"})
    assert "$dumpoff" in save(text.replace("#40\n", "#40\n$dumpoff $end $dumpon $end\n")).read_text()


def test_names_become_neither_paths_nor_commands(save, tmp_path):
    trace = tmp_path / "-a b;$(c).vcd"
    trace.write_text(late_fault(300, names=("tb.s_valid", "tb.s_ready", "tb.s_data;exit#/8")))
    cut = save(trace, "--bind", "valid=s_valid", "--bind", "ready=s_ready", "--bind", "data=tb.s_data;exit#")
    assert cut.name == "_a_b_c_-data_stable.vcd"
    commands = cut.with_suffix(".sucl").read_text()
    assert "variable_add tb.s_valid\n" in commands
    assert re.fullmatch(r"((variable_add|marker_set|cursor_set|zoom_to) [\w. ]+\n)+", commands)
    assert "exit" not in cut.with_suffix(".gtkw").read_text()


def test_traces_of_one_name_get_cuts_of_their_own_and_no_input_is_lost(cli, tmp_path):
    names = ["a/dump.vcd", "b/dump.vcd", "a_dump-data_stable.vcd"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(SAMPLES / "sender_data_bug.vcd", tmp_path / name)
    assert cli("check", *(tmp_path / name for name in names), "--save", tmp_path)[0] == 1
    assert len(list(tmp_path.glob("*.gtkw"))) == 3
    assert (tmp_path / names[2]).read_text() == (SAMPLES / "sender_data_bug.vcd").read_text()


def test_a_cut_that_would_be_too_large_says_so(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(slices, "MOST_BYTES", 10_000)
    (tmp_path / "in.vcd").write_text(cycles_vcd({"tb.valid": [1] * 9000, "tb.ready": "10"}))
    status, _, diagnostics = cli("check", tmp_path / "in.vcd", "--param", "MAX_WAIT=8000", "--save", tmp_path)
    (cut,) = tmp_path.glob("in-*.vcd")
    assert (status, "too short to fail alike" in diagnostics, cut.stat().st_size < 10_000) == (1, True, True)


def test_a_pass_saves_nothing(cli, tmp_path):
    status, _, diagnostics = cli("check", SAMPLES / "sender_correct.vcd", "--save", tmp_path)
    assert (status, "no violation" in diagnostics, os.listdir(tmp_path)) == (0, True, [])


def test_a_pipe_is_refused_before_it_is_read(tmp_path):
    with subprocess.Popen(
        [COMMAND, "check", "-", "--save", tmp_path], stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.wait(30) == 2
        assert "a pipe" in process.stderr.read()


def test_a_file_is_no_folder(cli):
    trace = SAMPLES / "sender_data_bug.vcd"
    status, output, diagnostics = cli("check", trace, "--save", trace)
    assert (status, output, "cannot make the folder" in diagnostics) == (2, "", True)


@pytest.mark.skipif(
    not (shutil.which("gtkwave") and shutil.which("xvfb-run")), reason="needs GTKWave and Xvfb"
)
def test_gtkwave_finds_a_moved_cut_and_shows_the_judged_values(save, tmp_path):
    save(SAMPLES / "chi_line_wrong_arc.vcd", "--fsm", "chi_line").parent.rename(tmp_path / "moved")
    (tmp_path / "ask.tcl").write_text(
        "foreach name [gtkwave::getDisplayedSignals] "
        '{ puts "$name=[gtkwave::getTraceValueAtMarkerFromName $name]" }\n'
        "gtkwave::/File/Quit\n"
    )
    command = ["xvfb-run", "-a", "gtkwave", "-S", "ask.tcl", *tmp_path.glob("moved/*.gtkw")]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
    assert all(
        text in shown for text in ("tg_violation=1", "tg_golden=UC", "tg_cycle=7", "dut_state[1:0]=3")
    ), shown


def test_the_cut_is_of_the_first_failure_that_is_not_waived(save, tmp_path):
    (tmp_path / "traceguard.toml").write_text(
        '[[waivers]]\nrule = "data_stable"\nto = 300\nreason = "known"\n'
    )
    assert (
        traceguard.check(save(SAMPLES / "sender_data_bug.vcd"), config="traceguard.toml").first_violation.time
        > 300
    )
