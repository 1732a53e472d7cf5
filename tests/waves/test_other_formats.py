"""FST and GHW against the VCD of the same simulation; compression; formats that are closed."""

import bz2
import contextlib
import gzip
import lzma
import os
import shutil
import signal
import subprocess
import sys

import pytest
from simulate import DESIGNS, simulate
from support import COMMAND, SAMPLES, ends_with

import traceguard
from traceguard.isolation import Isolated, IsolatedError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

VERILOG = """module tb;
  reg clk = 0, valid = 0, ready = 0; reg [99:0] data = 100'bx1z; real ratio = 1.5; integer count = -3;
  reg [11:4] page = 8'h81; reg [0:3] up = 4'b1000;
  event tick; always @(posedge clk) -> tick;
  always #5 clk = !clk;
  always @(posedge clk) count <= count + 1;
  initial begin
    $dumpfile("dump"); $dumpvars(0, tb);
    #11 valid = 1; data = ~100'd5; #11 $dumpoff; #9 valid = 0; #11 $dumpon; ratio = 2.25; #21 $finish;
  end
endmodule"""
VHDL = """library ieee; use ieee.std_logic_1164.all;
entity tb is end;
architecture run of tb is
  signal clk, valid, ready : std_logic := '0';
  signal data : std_logic_vector(3 downto 0);
begin
  clk <= not clk after 5 ns;
  valid <= 'H' after 11 ns;
  data <= "01LH" after 11 ns, "0110" after 31 ns;
end;"""

SLICES = """library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;
entity part is port (one : std_logic; some : std_logic_vector(2 downto 0); count : integer); end;
architecture empty of part is begin end;
library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;
entity tb is end;
architecture run of tb is
  type state is (idle, busy); type lone is (only); signal same : lone;
  type words is array (natural range <>) of std_logic_vector;
  type packet is record valid : boolean; payload : unsigned; lanes : words; end record;
  type by_state is array (state) of bit_vector(1 to 2);
  type level is range -3 to 200;
  subtype small_packet is packet(payload(3 downto 0), lanes(1 downto 0)(2 downto -1));
  signal now_in : state; signal sent : small_packet; signal table : by_state; signal fill : level;
  signal ratio : real range 0.0 to 1.0; signal delay : time; signal letter : character; signal flag : bit;
  signal nothing : std_logic_vector(0 downto 1); signal count : integer := 7; signal title : string(1 to 2);
  signal down : std_logic_vector(7 downto 0); signal up : std_logic_vector(0 to 7);
  signal memory : words(1 downto 0)(7 downto 0);
begin
  down <= "10110010" after 1 ns, "0Z1X0H1L" after 2 ns, "01001110" after 3 ns;
  up <= not down; memory <= (down, up);
  lanes : for n in 0 to 2 generate
    falling : entity work.part port map (down(n), down(n + 3 downto n + 1), count);
    rising : entity work.part port map (up(n), up(n to n + 2), count);
    stored : entity work.part port map (memory(1)(n), memory(0)(n + 2 downto n), count);
  end generate;
  states : for s in state generate signal seen : std_logic; begin seen <= down(0); end generate;
end;"""


def verdict(path):
    return traceguard.check(path).to_dict()["traces"][0] | {"file": None}


def run(folder, *command):
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@pytest.fixture
def fst(tmp_path):
    simulate(*DESIGNS["sender_data_bug"], tmp_path)
    run(tmp_path, "vvp", "-n", "sim", "-fst")
    return (tmp_path / "dump.vcd").rename(tmp_path / "dump.fst")


def test_an_fst_gives_the_verdict_of_its_vcd(fst, block_size):
    block_size(160)
    assert verdict(fst)["first_violation"] == verdict(SAMPLES / "sender_data_bug.vcd")["first_violation"]
    fst.write_bytes(gzip.compress(fst.read_bytes()))
    assert verdict(fst)["status"] == "fail"


@pytest.mark.parametrize("flag", ["-fst", "-fst-speed", "-fst-space"])
def test_an_fst_has_the_values_and_the_gaps_of_its_vcd(tmp_path, flag):
    (tmp_path / "tb.v").write_text(VERILOG)
    run(tmp_path, "iverilog", "-o", "sim", "tb.v")
    run(tmp_path, "vvp", "sim")
    vcd = traceguard.load(next(tmp_path.glob("dump*")).rename(tmp_path / "plain.vcd"))
    run(tmp_path, "vvp", "sim", flag)
    fst = traceguard.load(next(tmp_path.glob("dump*")))
    assert (sorted(fst), fst.end_time) == (sorted(vcd), vcd.end_time)
    for name in vcd:
        times = [*range(22), *range(42, 64)]
        assert [fst.value_at(name, time) for time in times] == [vcd.value_at(name, time) for time in times]
    (tmp_path / "own.sv").write_text("assert property (@(posedge clk) page[11] && up[0]);")
    assert traceguard.check(fst, rules=tmp_path / "own.sv").status == "pass"
    assert traceguard.check(fst).status == "pass"  # valid falls while nothing is dumped


@pytest.mark.skipif(not shutil.which("ghdl"), reason="needs GHDL")
def test_a_ghw_gives_the_verdict_of_its_vcd(tmp_path):
    (tmp_path / "tb.vhd").write_text(VHDL)
    run(tmp_path, "ghdl", "-c", "tb.vhd", "-r", "tb", "--stop-time=60ns", "--wave=dump.ghw", "--vcd=dump.vcd")
    ghw, vcd = (traceguard.load(tmp_path / f"dump.{suffix}") for suffix in ("ghw", "vcd"))
    assert (ghw.end_time, ghw.value_at("data", 0), ghw.value_at("data", 11_000_000)) == (
        vcd.end_time,
        "xxxx",
        "0101",
    )
    assert (
        traceguard.check(ghw).first_violation.time == traceguard.check(vcd).first_violation.time == 35_000_000
    )


@pytest.mark.skipif(not shutil.which("ghdl"), reason="needs GHDL")
def test_a_port_on_some_bits_of_a_vector_has_those_bits_in_a_ghw(tmp_path):
    (tmp_path / "tb.vhd").write_text(SLICES)
    run(tmp_path, "ghdl", "-c", "--std=08", "tb.vhd", "-r", "tb", "--wave=dump.ghw", "--vcd=dump.vcd")
    ghw, vcd = (traceguard.load(tmp_path / f"dump.{suffix}") for suffix in ("ghw", "vcd"))
    ports, times = [name for name in vcd if "lanes" in name], range(0, 4_000_000, 1_000_000)
    assert len(ports) == 27
    for name in ports:
        assert [ghw.value_at(name, t) for t in times] == [vcd.value_at(name, t) for t in times], name


@pytest.mark.skipif(not shutil.which("ghdl"), reason="needs GHDL")
def test_an_integer_that_ghdl_cut_to_one_bit_is_never_judged(tmp_path):
    design = VHDL.replace("begin", "signal count, total : integer := 0; begin count <= 2 after 31 ns;")
    (tmp_path / "tb.vhd").write_text(design)
    run(tmp_path, "ghdl", "-c", "tb.vhd", "-r", "tb", "--stop-time=60ns", "--fst=dump.fst")
    (rules := tmp_path / "own.sv").write_text("assert property (@(posedge clk) count < 2);")
    bound = {"valid": "valid", "ready": "ready"}
    for options in ({"rules": rules}, {"bind": bound | {"data": "count"}}):
        result = traceguard.check(tmp_path / "dump.fst", **options).to_dict()["traces"][0]
        assert result["status"] == "fail" or "only the lowest bit of the integer count" in result["error"]
    assert traceguard.check(tmp_path / "dump.fst").first_violation.time == 35_000_000


def test_a_damaged_fst_is_our_own_error(fst, capfd):
    whole, errors = fst.read_bytes(), []
    for damaged in (
        whole[:400],
        whole[:-20],
        whole[:-60] + bytes(60),
        whole[:370] + b"\xff" * 9 + whole[379:],
    ):
        fst.write_bytes(damaged)
        errors.append(verdict(fst)["error"])
    assert all("it is damaged or unfinished" in error for error in errors), errors
    assert capfd.readouterr().err == ""


def test_no_damaged_fst_passes_or_kills_its_caller(fst):
    whole, statuses = fst.read_bytes(), set()
    for at in range(len(whole) - 250, len(whole)):
        fst.with_name(f"{at}.fst").write_bytes(whole[:at] + b"\x7f" + whole[at + 1 :])
        statuses.add(verdict(fst.with_name(f"{at}.fst"))["status"])
    assert statuses == {"error", "fail"}


def test_an_isolated_call_survives_an_abort():
    with contextlib.closing(Isolated()) as other:
        with pytest.raises(IsolatedError, match="crashed"):
            other.call("os:abort")
        with pytest.raises(IsolatedError, match="invalid literal"):
            other.call("builtins:int", "x")
        assert other.call("os:write", 1, b"stray output") == 12


def test_ctrl_c_between_isolated_calls_does_not_fail_the_next():
    with contextlib.closing(Isolated()) as other:
        process = other.call("os:getpid")
        assert other.call("signal:getsignal", signal.SIGINT) == signal.SIG_IGN
        os.kill(process, signal.SIGINT)
        assert other.call("os:getpid") == process


def test_an_isolated_call_ends_with_its_caller(tmp_path):
    os.mkfifo(tmp_path / "alive")
    work = "import time; alive = open('alive', 'w'); time.sleep(600)"
    code = f"from traceguard.isolation import Isolated; Isolated().call('builtins:exec', {work!r})"
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as caller:
        assert ends_with(caller, tmp_path / "alive")


def test_an_fst_that_is_rewritten_is_not_mixed_with_its_old_names(fst):
    trace = traceguard.load(fst)
    fst.write_bytes(fst.read_bytes()[:-1])
    with pytest.raises(traceguard.TraceguardError, match="has changed since"):
        trace["out_valid"]


def test_loaded_fsts_outlive_their_files(fst):
    copies = [shutil.copy(fst, fst.with_name(f"{number}.fst")) for number in range(4)]
    traces = list(map(traceguard.load, copies))
    for copy in copies:
        copy.unlink()
    assert [traceguard.check(trace).status for trace in traces] == ["fail"] * 4


FORKING = """
import os, sys, tempfile, traceguard
trace = traceguard.load(sys.argv[1])
if os.fork():
    os.wait()
print(traceguard.check(trace).status, os.listdir(tempfile.gettempdir()))
"""


def test_a_compressed_fst_leaves_no_copy_and_survives_a_fork(fst, tmp_path_factory):
    fst.write_bytes(gzip.compress(fst.read_bytes()))
    environment = os.environ | {"TMPDIR": str(tmp_path_factory.mktemp("temporary"))}
    ended = subprocess.run([sys.executable, "-c", FORKING, fst], env=environment, capture_output=True)
    assert (ended.stdout, ended.stderr) == (b"fail []\n" * 2, b"")


def test_without_pywellen_an_fst_says_what_to_do(fst, monkeypatch):
    monkeypatch.setitem(sys.modules, "pywellen", None)
    assert "needs pywellen" in verdict(fst)["error"]


@pytest.mark.parametrize("codec", [gzip, bz2, lzma, zstd], ids=lambda codec: codec.__name__)
@pytest.mark.parametrize("name", ["sender_data_bug.vcd", "capture_signaltap.vcd", "capture_gao.csv"])
def test_compressed_files(tmp_path, codec, name):
    path, packed = tmp_path / "packed", codec.compress((SAMPLES / name).read_bytes())
    path.write_bytes(packed)
    assert verdict(path) == verdict(SAMPLES / name)
    path.write_bytes(packed[:20] + bytes(200))
    assert verdict(path)["status"] == "error"


@pytest.mark.parametrize("name", ["capture_signaltap.vcd", "capture_ila_two_windows.csv"])
def test_a_capture_from_a_pipe(name):
    piped = subprocess.run([COMMAND, "check", "-"], input=(SAMPLES / name).read_bytes(), capture_output=True)
    assert (piped.returncode, b"the trigger" in piped.stdout) == (1, True)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("a.fsdb", "fsdb2vcd"),
        ("vsim.WLF", "wlf2vcd"),
        ("a.vpd", "vpd2vcd"),
        ("a.wdb", "open_vcd"),
        ("a.bin", "is not a VCD, FST, GHW, CSV or .ila file"),
    ],
)
def test_a_closed_format_names_its_converter(tmp_path, name, advice):
    (tmp_path / name).write_bytes(bytes(range(256)))
    assert advice in verdict(tmp_path / name)["error"]


def test_a_small_capture_needs_neither_pandas_nor_numba():
    code = (
        "import sys, traceguard; traceguard.check(sys.argv[1]); print({'pandas', 'numba'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, SAMPLES / "capture_gao.csv"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize("command", ["check", "list"])
def test_an_shm_folder_names_its_converter(tmp_path, cli, command):
    (tmp_path / "waves.shm").mkdir()
    status, _, error = cli(command, f"{tmp_path}/waves.shm/")
    assert (status, "simvisdbutil" in error) == (2, True)
