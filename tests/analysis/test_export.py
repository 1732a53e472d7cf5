"""What `export` writes, read by other libraries and by traceguard again."""

import pandas as pd
import pytest
from other_readers import VCDVCD
from support import SAMPLES, changes_vcd, cycles_vcd

import traceguard

DUMP = SAMPLES / "sender_data_bug.vcd"


def outcome(path):
    (result,) = traceguard.check(path).traces
    failures = sorted((check.rule, check.failures) for check in result.checks if check.failures)
    return failures, result.first_violation and result.first_violation.cycle


@pytest.mark.parametrize("kind", ["csv", "vcd"])
@pytest.mark.parametrize("name", [DUMP.name, "capture_ila_two_windows.csv", "capture_signaltap.vcd"])
def test_an_export_has_the_verdict_of_its_trace(tmp_path, cli, block_size, name, kind):
    block_size(500)
    assert cli("export", SAMPLES / name, "-o", tmp_path / f"out.{kind}") == (0, "", "")
    assert outcome(tmp_path / f"out.{kind}") == outcome(SAMPLES / name)


def test_a_csv_has_a_row_per_cycle(tmp_path, cli):
    (tmp_path / "in.vcd").write_text(
        cycles_vcd({"tb.a": "01x1", "tb.d/12": [1, 0x1E5, "x0000", 7], "tb.z": "0"})
    )
    cli("export", tmp_path / "in.vcd", "a", "d*", "--from", "10ns", "--to", "30", "-o", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").to_dict("list") == {
        "cycle": [1, 2],
        "time [ns]": [15, 25],
        "segment": [0, 0],
        "tb.a": ["1", "x"],
        "tb.d[11:0]": ["0x1e5", "0xxx0"],
    }
    assert traceguard.load(tmp_path / "out.csv").value_at("d", 25) == "xxxxxxxx0000"


def test_a_name_is_never_a_formula(tmp_path, cli):
    (tmp_path / "in.vcd").write_text(cycles_vcd({"@SUM(1)": "01"}, "clk"))
    assert cli("export", tmp_path / "in.vcd")[1].startswith("cycle,time [ns],segment,'@SUM(1)\n")


def test_a_vcd_starts_with_the_values_at_its_start(tmp_path, cli):
    (tmp_path / "in.vcd").write_text(changes_vcd({"t.a=t.u.b/4": {0: 1, 20: "1z", 40: 3}, "t.c": {10: 1}}))
    cli("export", tmp_path / "in.vcd", "--from", "5", "--to", "30", "-o", tmp_path / "out.vcd")
    theirs = VCDVCD(str(tmp_path / "out.vcd"))
    assert theirs["t.a[3:0]"].tv == theirs["t.u.b[3:0]"].tv == [(9, "1"), (20, "001z")]


def test_a_gap_in_the_dump_stays_a_gap(tmp_path, cli):
    whole = cycles_vcd({"tb.valid": "011100", "tb.ready": "010000"})
    (tmp_path / "in.vcd").write_text(whole.replace("#40\n", "#40\n$dumpoff $end $dumpon $end\n"))
    for name in ("out.csv", "out.vcd"):
        cli("export", tmp_path / "in.vcd", "-o", tmp_path / name)
        assert traceguard.check(tmp_path / name).status == "pass"


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["-o", "link.vcd"], "is an input"),
        (["-o", "out.txt"], "neither .csv nor .vcd"),
        (["-o", "no/out.csv"], "a folder that exists"),
        (["-o", "out.csv", "q*"], "No signal matches 'q*'"),
        (["-o", "out.csv"], "Name it with --clock"),
        (["-o", "out.vcd", "--from", "1ms"], "Nothing lies between"),
    ],
)
def test_a_refusal_leaves_no_file(tmp_path, cli, monkeypatch, arguments, problem):
    monkeypatch.chdir(tmp_path)
    text = (SAMPLES / "crossing_correct.vcd").read_text()
    (tmp_path / "in.vcd").write_text(text)
    (tmp_path / "link.vcd").symlink_to("in.vcd")
    status, _, diagnostics = cli("export", "in.vcd", *arguments)
    assert (status, problem in diagnostics) == (2, True), diagnostics
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"in.vcd": text, "link.vcd": text}
