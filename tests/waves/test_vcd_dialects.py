"""What real tools write, and what a damaged file gets."""

import gzip
import os
import re
import subprocess
import threading

import pytest
from support import COMMAND, SAMPLES, cycles_vcd

import traceguard
from traceguard import TraceguardError

HEADER = "$var wire 1 ! a $end\n$var wire 8 % v $end\n$enddefinitions $end\n"


@pytest.fixture
def load(tmp_path, both_ways):
    def from_text(text):
        path = tmp_path / "dump.vcd"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return traceguard.load(path)

    return from_text


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("b1", "00000001"),
        ("bx1", "xxxxxxx1"),
        ("bZ10", "zzzzzz10"),
        ("B0x", "0000000x"),
        ("b0b101", "00000101"),
        ("bLHlh", "00000101"),
        ("bH0", "00000010"),
        ("bUW-0", "xxxxxxx0"),
        ("b000011111111", "11111111"),
    ],
)
def test_short_and_nine_state_values(load, written, value):
    assert load(f"{HEADER}#0\n{written} %\n").value_at("v", 0) == value


@pytest.mark.parametrize("code", ["$end", "$comment", "#10", "b1", "0", "x", "abcdefgh", "a" * 40])
def test_any_id_code(load, code):
    header = f"$var wire 2 {code} v $end $var wire 2 {code}2 other $end $enddefinitions $end\n"
    trace = load(f"{header}#0 b01 {code} b11 {code}2 #5 b10 {code} b00 {code}2 #9\n")
    assert [trace.value_at("v", time) for time in (0, 5, 9)] == ["01", "10", "10"]


def test_names_and_joined_vectors(load):
    trace = load(
        b"\xef\xbb\xbf$date \xe9t\xe9 $end $scope module $end $scope top $end\n"
        b"$var wire 1 ! q [0] $end $var wire 1 # q[2] $end $var wire 1 % q [1] $end\n"
        b"$var wire 4 & mem[3] [3:0] $end $var wire 2 ' \\a.b[1] $end $var wire 1 ( far [7] $end\n"
        b"$var wire 1 ) far [0] $end $var wire 1 * u/inner/probe $end $unscope $end\n"
        b"$dumpvars 1! 0# 1% b110 & b1 ' 1( 0) 1* #3.0\n"
    )
    assert trace.signals == [
        "top.q",
        "top.mem[3]",
        "top.\\a.b[1]",
        "top.far[7]",
        "top.far[0]",
        "top.u/inner/probe",
    ]
    names = ["top.q", "top.q[2]", "mem[3]", "top.a.b[1]", "far[7]", "inner.probe"]
    assert [trace.value_at(name, 0) for name in names] == ["011", "0", "0110", "01", "1", "1"]
    assert trace.end_time == 3


def test_reals_and_strings(load):
    trace = load(
        "$var real 64 ! r $end $var string 0 # s $end $var real 1 % e $end $enddefinitions $end\n"
        "#0 r1.5e3 ! sGO\\040ON # sIDLE % #1 R-inf ! s #\n"
    )
    assert [trace.value_at(name, 0) for name in "rse"] == [1500.0, "GO ON", "IDLE"]
    assert [trace.value_at(name, 1) for name in "rs"] == [float("-inf"), ""]


def test_times_are_exact(load):
    trace = load(f"{HEADER}#0 0! #{2**53 + 1} 1! #{2**63 - 1} 0!\n")
    assert list(trace["a"].index) == [0, 2**53 + 1, 2**63 - 1]


@pytest.mark.parametrize("size", [9, 1 << 22])
@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("#3", "time goes backwards, to '#3'"),
        ("#5.5", "the timestamp '#5.5' is not a whole number"),
        (f"#{2**63}", "is not a whole number below 2^63"),
        ("1?", "'1?' does not end in an id code that the header declares"),
        ("b102 %", "'b102' is not a value of bits"),
        ("r1.5 %", "'r1.5' is not a value of bits"),
        ("b111111111 %", "is longer than its variable can hold"),
        ("ERROR: out of disk", "'ERROR:' is not a value change"),
        ("\0\0\0", "is not a value change"),
        ("$var wire 1 ? late $end", "'$var' comes after the declarations"),
    ],
)
def test_a_malformed_body_names_its_line(load, block_size, size, line, problem):
    block_size(size)
    trace = load(f"{HEADER}#0\nb0 %\n#5\n1!\n{line}\n#9\n0!\n")
    with pytest.raises(TraceguardError, match=rf"dump\.vcd:8: .*{re.escape(problem)}"):
        trace["v"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "is empty"),
        ("$date x $end\nhello\n", ":2: found 'hello' where a VCD declaration"),
        ("$date x $end\n\n$var wire 1 ! a", ":3: the file ends among its declarations"),
        ("$var wire one ! a $end\n", ":1: a variable should read"),
        ("$var wire 1 ! a\n$var wire 1 # b $end\n", ":1: a variable should read"),
        ("$var wire 99999999 ! a $end\n", "wider than the limit"),
        ("$enddefinitions $end\n#0\n", "declares no signals"),
        (HEADER, "has declarations but no values"),
    ],
)
def test_a_malformed_header(load, text, problem):
    with pytest.raises(TraceguardError, match=re.escape(problem)):
        load(text)["a"]


def test_a_file_cut_at_any_byte_never_raises_a_false_alarm(tmp_path):
    whole = cycles_vcd(
        {"tb.valid": "0111101", "tb.ready": "0001111", "tb.data/8": [0, 200, 200, 200, 7, 1, 99]}
    )
    path, outcomes = tmp_path / "cut.vcd", set()
    for length in range(len(whole)):
        path.write_text(whole[:length])
        (result,) = traceguard.check(path).traces
        assert result.status != "fail"
        assert result.status == "error" or any(
            check.triggered for check in result.checks if check.rule == "data_stable"
        )
        outcomes.add((result.status, bool(result.truncation)))
    assert outcomes == {("pass", False), ("error", False), ("error", True)}


def test_a_cut_file_is_checked_as_far_as_it_goes(tmp_path):
    for name, status in (("sender_data_bug", "fail"), ("sender_correct", "error")):
        text = (SAMPLES / f"{name}.vcd").read_bytes()
        for cut in (text[: text.rindex(b"\nb") + 3], gzip.compress(text)[:-40]):
            (tmp_path / "cut").write_bytes(cut)
            assert traceguard.check(tmp_path / "cut").status == status
            (accepted,) = traceguard.check(tmp_path / "cut", allow_truncated=True).traces
            assert accepted.status == status.replace("error", "pass")
            assert "is truncated" in str(accepted.diagnostics[0])


def test_a_compressed_file_can_be_read_again(load):
    trace = load(gzip.compress(f"{HEADER}#0 1! b11 %\n".encode()))
    assert (trace.value_at("a", 0), trace.value_at("v", 0)) == ("1", "00000011")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(pack):
    data = pack((SAMPLES / "sender_withdraws.vcd").read_bytes())
    run = subprocess.run([COMMAND, "check", "-"], input=data, capture_output=True, check=False)
    assert (run.returncode, run.stderr) == (1, b"")
    assert b"FAIL valid_hold" in run.stdout


def test_a_named_pipe_is_read_once(tmp_path):
    pipe = tmp_path / "dump.vcd"
    os.mkfifo(pipe)
    writer = threading.Thread(target=pipe.write_bytes, args=[(SAMPLES / "sender_withdraws.vcd").read_bytes()])
    writer.start()
    trace = traceguard.load(pipe)
    assert traceguard.check(trace).first_violation.rule == "valid_hold"
    writer.join()
    assert "was read already" in traceguard.check(trace).traces[0].error


def test_a_variable_without_bits_takes_no_value_from_another(load):
    header = "$var wire 0 ! none $end $var wire 64 % v $end $enddefinitions $end\n"
    trace = load(f"{header}#0 b{'1' * 64} % b ! #1 b0 !\n")
    assert list(trace["none"]["value"]) == [0]


@pytest.mark.parametrize("odd", ["$scope_info module x $end", "$upscopes $end", "$var wire 1 ! a\xa0 $end"])
def test_an_unknown_command_or_a_trailing_space_changes_no_path(tmp_path, odd):
    header = f"$scope module tb $end {odd} $var wire 1 ! a $end $upscope $end $enddefinitions $end"
    (tmp_path / "odd.vcd").write_text(f"{header}\n#0 0!\n", encoding="utf-8")
    assert traceguard.load(tmp_path / "odd.vcd").signals == ["tb.a"]
