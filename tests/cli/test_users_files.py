"""No output replaces a file of the user's, and no run in a folder is left out in silence."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from support import SAMPLES

import traceguard
from traceguard.diagnostics import Notice

BUG, GOOD = SAMPLES / "sender_data_bug.vcd", SAMPLES / "sender_correct.vcd"
WRITERS = {
    "report.html": ["check", BUG, "--html"],
    "junit.xml": ["check", BUG, "--junit"],
    "out.vcd": ["export", BUG, "--format", "vcd", "-o"],
    "out.csv": ["export", BUG, "--format", "csv", "-o"],
    "watch.v": ["monitor", "--rules", "valid_ready", "--name", "watch", "-o"],
    "line.dot": ["draw", "chi_line", "-o"],
    "line.mmd": ["draw", "chi_line", "-o"],
    "own.toml": ["init", BUG, "--force", "-o"],
}
PRECIOUS = {
    "run.vcd": GOOD.read_bytes(),
    "run.fst": b"\0" * 7 + b"\x01\x49",
    "capture.csv": b"Sample in Buffer,valid\n0,1\n",
    "fifo.v": b"module fifo; endmodule\n",
    "widths.inc": b"`define WIDTH 8\n",
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("own", WRITERS)
def test_an_output_replaces_only_its_own_kind_and_keeps_the_mode(cli, own):
    for name, content in PRECIOUS.items():
        Path(name).write_bytes(content)
        status, _, said = cli(*WRITERS[own], name)
        assert (status, Path(name).read_bytes()) == (2, content)
        assert "will not be overwritten" in said
    Path(own).touch(0o600)
    assert [cli(*WRITERS[own], own)[0] < 2 for _ in range(2)] == [True, True]
    assert Path(own).stat().st_size > 0
    assert stat.S_IMODE(Path(own).stat().st_mode) == 0o600


def test_a_slice_takes_another_name_than_a_users_file_and_is_no_run(cli):
    Path("runs").mkdir()
    shutil.copy(BUG, "runs/a.vcd")
    shutil.copy(GOOD, theirs := "a-data_stable.vcd")
    assert "Saved a-data_stable-2.vcd" in cli("check", "runs/a.vcd", "--save", ".")[2]
    assert Path(theirs).read_bytes() == GOOD.read_bytes()
    for _ in range(2):
        assert cli("check", "runs", "--save", "runs/cuts")[0] == 1
    assert len(list(Path("runs/cuts").iterdir())) == 3
    for given in ("runs", "runs/**/*.vcd"):
        report = traceguard.check(given)
        assert [trace.file for trace in report.traces] == ["runs/a.vcd"]
        assert Notice.SAVED_SLICE("runs/cuts/a-data_stable.vcd") in report.skipped


def test_linked_folders_are_followed_once():
    for folder in ("runs", "scratch"):
        Path(folder).mkdir()
    shutil.copy(GOOD, "runs/a.vcd")
    shutil.copy(BUG, "scratch/b.vcd")
    for link, target in {
        "runs/first": "../scratch",
        "runs/latest": "../scratch",
        "scratch/up": "../runs",
    }.items():
        os.symlink(target, link)
    assert {trace.file: trace.status for trace in traceguard.check("runs").traces} == {
        "runs/a.vcd": "pass",
        "runs/first/b.vcd": "fail",
    }


def test_a_waveform_that_cannot_be_read_is_named(cli):
    Path("runs/other").mkdir(parents=True)
    shutil.copy(GOOD, "runs/dump.vcd")
    Path("runs/dump.fsdb").write_bytes(b"\0\4")
    status, output, _ = cli("check", "runs")
    assert status == 0 and "warning  runs/dump.fsdb was not checked: it is a Verdi FSDB file" in output
    shutil.copy("runs/dump.fsdb", "runs/other")
    status, _, said = cli("check", "runs")
    assert status == 2 and "runs/other/dump.fsdb is a Verdi FSDB file" in said
