"""What a person reads."""

import os
import pty
import subprocess
from random import Random

import pytest
from support import COMMAND, SAMPLES, cycles_vcd, stream


def test_the_look_of_a_violation(cli, monkeypatch):
    monkeypatch.chdir(SAMPLES)
    assert cli("check", "sender_withdraws.vcd", "--context", "2") == (
        1,
        """\
FAIL valid_hold: valid was withdrawn before ready accepted the word
  interface  tb.dut.out
  at         cycle 28 (285 ns)
  stalled    since cycle 27 (275 ns)
  at fault   the sender
  values     out_valid went from 1 to 0

  cycle      26  27  28  29  30
  out_valid ▁▁▁▁▅▅▅▅▁▁▁▁▅▅▅▅▅▅▅▅
  out_ready ▅▅▅▅▁▁▁▁▅▅▅▅▅▅▅▅▅▅▅▅
  out_data  ═0f═════════════╳10═
                     ▲

fail     valid_hold on tb.dut.out: 3 times, first at cycle 28 (285 ns)

tb.dut.out (valid_ready): 40 transfers, 11 stalled cycles
  clock=clk  reset=!rst_n  valid=out_valid  ready=out_ready  data=out_data

FAIL sender_withdraws.vcd: 1 of 4 checks failed
""",
        "",
    )


def test_a_hidden_bug_is_reported_as_never_exercised(cli):
    status, output, _ = cli("check", SAMPLES / "sender_data_bug_hidden.vcd")
    assert status == 0
    assert "valid_hold and data_stable were never exercised on tb.dut.out" in output


@pytest.mark.parametrize("size", [40, 1 << 20])
def test_a_long_stall_is_folded_and_wide_data_shows_the_bits_that_changed(cli, tmp_path, block_size, size):
    word = int("5a" * 64, 16)
    data = [0] * 5 + [word] * 200 + [word ^ 1 << 301] * 5
    (tmp_path / "t.vcd").write_text(
        cycles_vcd({"tb.s_valid": "000001", "tb.s_ready": "0", "tb.s_data/512": data})
    )
    block_size(size)
    _, output, _ = cli("check", tmp_path / "t.vcd")
    assert "stalled    since cycle 5 (55 ns)" in output
    assert "s_data[319:256] went from 64'h5a5a5a5a5a5a5a5a to\n             64'h5a5a7a5a5a5a5a5a" in output
    assert " 4    5    6   ┊ 201  202  203  204  205  206  207  208" in output
    assert "s_data[303:288] ═0000╳5a5a═════┊═5a5a═══════════════╳7a5a" in output


def test_five_hundred_interfaces_fit_on_two_screens(cli, tmp_path):
    columns = {}
    for link in range(500):
        names = (f"tb.link{link}.m_{role}" for role in ("valid", "ready", "data/8"))
        columns |= dict(zip(names, stream(Random(link), 30, fault=10), strict=False))
    (tmp_path / "t.vcd").write_text(cycles_vcd(columns))
    status, output, _ = cli("check", tmp_path / "t.vcd")
    assert status == 1
    assert len(output.splitlines()) < 60
    assert max(len(line) for line in output.splitlines() if "t.vcd" not in line) <= 80
    assert "and 492 more interfaces" in output


@pytest.mark.parametrize(
    "command", [["check"], ["list"], ["list", "--signals"], ["check", "--clock", "clk2"]]
)
def test_names_stay_text(cli, tmp_path, command):
    scope = "[bold]:smile:\x9b2J\x1b[2J"  # a VCD's words end at an ASCII control character
    (tmp_path / "t.vcd").write_text(
        cycles_vcd({f"{scope}.valid": "0101", f"{scope}.ready": "0001"}, f"{scope}.clk")
    )
    _, output, diagnostics = cli(*command, tmp_path / "t.vcd")
    assert "[bold]:smile:\\x9b2J" in output + diagnostics
    assert not {"\x1b", "\x9b"} & set(output + diagnostics)


@pytest.mark.parametrize(("settings", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(settings, has_colour):
    ours, theirs = pty.openpty()
    environment = (
        {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | {"TERM": "xterm"} | settings
    )
    subprocess.run(
        [COMMAND, "check", SAMPLES / "sender_withdraws.vcd"], stdout=theirs, env=environment, check=False
    )
    output = os.read(ours, 1 << 16)
    for end in (ours, theirs):
        os.close(end)
    assert (b"31m" in output, b"FAIL" in output) == (has_colour, True)


def test_an_ascii_terminal_gets_an_ascii_waveform():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = subprocess.run(
        [COMMAND, "check", SAMPLES / "sender_withdraws.vcd"],
        capture_output=True,
        env=environment,
        check=False,
    )
    assert b"out_valid ____/---\\___/---\\___/---" in run.stdout
