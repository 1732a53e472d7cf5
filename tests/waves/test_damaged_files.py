"""Cut or corrupted, a file in any layout gives a verdict or our own error.

`TRACEGUARD_THOROUGH=1` cuts at every byte, and tries fifty times as many corruptions.
"""

import bz2
import gzip
import io
import lzma
import re
import subprocess
import zipfile
from random import Random

import analysers
import pytest
from support import IS_THOROUGH, cycles_vcd, stream
from waves.test_captures import BOUND, ON_CHIP, PINS, link

import traceguard
from traceguard.waves.hierarchy.signals import Hierarchy

SPLINTERS = [b"\n", b" ", b",", b'"', b"#", b"$end", b"b", b"r", b"x", b"-", b"[", b"\0", b"\xff", b"9" * 25]
CODECS = {"vcd": bytes, "vcd.gz": lambda text: gzip.compress(text, mtime=0), "vcd.bz2": bz2.compress}
CODECS["vcd.xz"] = lzma.compress
VERILOG = """module tb; reg clk = 0, valid = 1, ready = 0; reg [7:0] data = 0;
  always #5 clk = !clk;
  always @(posedge clk) begin ready <= !ready; data <= data + ready; end
  initial begin $dumpfile("dump.fst"); $dumpvars; #140 $finish; end
endmodule"""
VHDL = """library ieee; use ieee.std_logic_1164.all;
entity tb is end;
architecture run of tb is signal clk, ready : std_logic := '0'; signal valid : std_logic := '1';
begin clk <= not clk after 5 ns; ready <= not ready when rising_edge(clk); end;"""
SIMULATIONS = {
    "fst": (VERILOG, "iverilog -o sim tb && vvp sim -fst"),
    "ghw": (VHDL, "ghdl -c tb -r tb --stop-time=140ns --wave=dump.ghw"),
}
SEALED = ["vcd.gz", "vcd.bz2", "vcd.xz", "ila", *SIMULATIONS]  # any cut shows
LAYOUTS = ["vcd", *SEALED, *ON_CHIP, *PINS]

pytestmark = pytest.mark.usefixtures("checked_bounds")


def correct_trace(layout, folder):
    """Its bytes, and the options that it needs."""
    valid, ready, data, _ = stream(Random(3), 14, width=4 if layout in PINS else 12)
    if layout in PINS:
        return PINS[layout](analysers.pins(link(valid, ready, data, 4))).encode(), BOUND
    if layout in ON_CHIP:
        return ON_CHIP[layout](link(valid, ready, data, 12)).encode(), {}
    if layout in SIMULATIONS:
        source, command = SIMULATIONS[layout]
        (folder / "tb").write_text(source)
        subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)
        return (folder / f"dump.{layout}").read_bytes(), {}
    if layout == "ila":
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("waveform.csv", analysers.ila_csv(link(valid, ready, data, 12)))
        return packed.getvalue(), {}
    return CODECS[layout](cycles_vcd({"tb.valid": valid, "tb.ready": ready, "tb.data/12": data}).encode()), {}


def result_of(folder, content, **options):
    (folder / "trace").write_bytes(content)
    # Only our own errors become results. A single trace lets any other exception through, to fail the test.
    report = traceguard.check(folder / "trace", **options)
    (result,) = report.traces
    assert result.status.upper() in str(report) or result.suspects
    assert not re.search(r"Traceback|broke off", result.error or "")
    assert result.status != "pass" or any(check.triggered for check in result.checks)
    return result


@pytest.mark.parametrize("layout", ["vcd", "ila"])
def test_a_crash_would_fail_these_tests(tmp_path, monkeypatch, layout):
    whole, options = correct_trace(layout, tmp_path)
    monkeypatch.setattr(Hierarchy, "select", lambda *_, **__: [][0])
    with pytest.raises(IndexError):
        result_of(tmp_path, whole, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cut_never_makes_a_correct_trace_fail(tmp_path, layout):
    whole, options = correct_trace(layout, tmp_path)
    assert result_of(tmp_path, whole, **options).status == "pass"
    lengths = range(len(whole)) if IS_THOROUGH else Random(layout).sample(range(len(whole)), 25)
    allowed = {"error"} if layout in SEALED else {"error", "pass"}
    assert [n for n in lengths if result_of(tmp_path, whole[:n], **options).status not in allowed] == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_corruption_gives_a_verdict_or_an_error(tmp_path, layout):
    whole, options = correct_trace(layout, tmp_path)
    random, statuses = Random(layout), set()
    for _ in range(1000 if IS_THOROUGH else 20):
        content = bytearray(whole)
        for _ in range(random.randint(1, 3)):
            at, elsewhere = random.randrange(len(content)), random.randrange(len(whole))
            new = random.choice([b"", random.choice(SPLINTERS), whole[elsewhere : elsewhere + 9]])
            content[at : at + random.choice([0, 1, 1, 6])] = new
        statuses.add(result_of(tmp_path, content, **options).status)
    assert "error" in statuses
