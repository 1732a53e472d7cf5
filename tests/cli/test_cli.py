"""Commands, streams and exit statuses."""

import json
import os
import subprocess
import sys

import pytest
from support import COMMAND, SAMPLES

GOOD, BAD = SAMPLES / "sender_correct.vcd", SAMPLES / "sender_data_bug.vcd"


@pytest.mark.parametrize(
    ("traces", "status"), [([GOOD], 0), ([GOOD, BAD], 1), ([BAD, "missing.vcd", GOOD], 2)]
)
def test_the_worst_trace_sets_the_status_and_none_is_lost(cli, traces, status):
    found, output, _ = cli("check", traces[0], "--format", "JSON", *traces[1:])
    assert (found, [trace["file"] for trace in json.loads(output)["traces"]]) == (
        status,
        list(map(str, traces)),
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "missing.vcd"], "Cannot read missing.vcd: No such file or directory."),
        (["chekc"], "Did you mean 'check'?"),
        (["check"], "Missing argument 'TRACE...'"),
        (["check", GOOD, "--rule", "x"], "Possible options: --reset, --rules"),
        (["check", GOOD, "--param", "MAX_WAIT"], "--param takes NAME=VALUE"),
        (["check", GOOD, "--param", "MAX_WAIT=soon"], "takes a whole number"),
        (["check", GOOD, "--from", "noon"], "'noon' is not a time"),
        (["rules", "nope"], "is neither a built-in pack nor a file"),
    ],
)
def test_an_error_is_one_message_on_standard_error(cli, arguments, message):
    status, output, diagnostics = cli(*arguments)
    assert (status, output, diagnostics.count("\n")) == (2, "", 1)
    assert message in diagnostics


def test_list(cli):
    _, output, _ = cli("list", GOOD)
    for line in (
        "tb.dut.out_data [7:0]",
        "tb.dut.clk: 80 cycles, period 10 ns",
        "tb.dut.out (valid_ready): 43 transfers",
    ):
        assert line in output
    assert json.loads(cli("list", GOOD, "--format", "json")[1])["clocks"] == [
        {"names": ["tb.dut.clk"], "cycles": 80, "period": 10}
    ]


def test_rules_shows_every_rule_and_its_source_is_a_pack_of_ones_own(cli, tmp_path):
    assert "req_hold, data_stable, ack_needs_req" in cli("rules")[1]
    assert "max_wait (the receiver's; off until --param sets it)" in cli("rules", "valid_ready")[1]
    (tmp_path / "mine.sv").write_text(
        cli("rules", "valid_ready", "--source")[1].replace("data_stable", "my_rule")
    )
    status, output, _ = cli("check", BAD, "--rules", tmp_path / "mine.sv")
    assert (status, output.split(":")[0]) == (1, "FAIL my_rule")


@pytest.mark.parametrize(("trace", "status"), [(GOOD, 0), (BAD, 1)])
def test_a_closed_pipe_keeps_the_verdict(trace, status):
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([COMMAND, "check", trace], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (run.returncode, run.stderr) == (status, b"")


def test_a_long_read_shows_progress_on_a_terminal(cli, monkeypatch, block_size):
    monkeypatch.setattr("traceguard.cli.output._PATIENCE", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.chdir(SAMPLES)
    block_size(500)
    assert " kB" in cli("check", GOOD.name)[2]


def test_a_small_check_imports_neither_a_compiler_nor_pandas():
    script = f"import sys, traceguard; traceguard.check({str(BAD)!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert {"numpy", "numba", "llvmlite", "pandas"} & set(loaded.split()) == {"numpy"}


@pytest.mark.parametrize(
    ("typed", "offered"), [("tr", ["transfers"]), ("check --sample", ["--sample-after"])]
)
def test_a_shell_gets_completions(typed, offered):
    words = f"traceguard {typed}"
    asked = {
        "_TRACEGUARD_COMPLETE": "complete_bash",
        "COMP_WORDS": words,
        "COMP_CWORD": str(words.count(" ")),
    }
    answer = subprocess.run([COMMAND], env=os.environ | asked, capture_output=True, text=True, check=True)
    assert answer.stdout.split() == offered
