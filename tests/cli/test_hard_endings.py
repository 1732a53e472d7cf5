"""The command ends cleanly, with the right status, when the machine or the input works against it."""

import gzip
import os
import resource
import signal
import subprocess
import sys
import threading
from random import Random

import pytest
from support import COMMAND, SAMPLES, cycles_vcd, ends_with, stream

import traceguard
from traceguard.waves.formats.prefetch import thread_pool

GOOD, BAD = SAMPLES / "sender_correct.vcd", SAMPLES / "sender_data_bug.vcd"
HEADER = "$var wire 1 ! clk $end $var wire 1 # valid $end $var wire 1 % ready $end "
BODY = "$enddefinitions $end\n#0 0! 1# 1%\n#5 1!\n"


def long_trace(cycles):
    valid, ready, data, _ = stream(Random(1), cycles)
    return cycles_vcd({"tb.valid": valid, "tb.ready": ready, "tb.data/8": data}).encode()


def run(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": 120} | options
    return subprocess.run([COMMAND, *arguments], **options)


def test_ctrl_c_while_a_simulation_is_silent(tmp_path):
    def heed_it():  # a background job inherits that it is ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    os.mkfifo(tmp_path / "dump")
    command = [COMMAND, "check", tmp_path / "dump"]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heed_it) as checking,
        open(tmp_path / "dump", "wb", buffering=0) as dump,
    ):
        dump.write(long_trace(5000))  # more than a pipe holds, so the reading has begun
        checking.send_signal(signal.SIGINT)
        assert (checking.wait(60), checking.stderr.read()) == (130, b"")


@pytest.mark.parametrize(
    ("number", "inherited", "status", "left"),
    [
        (signal.SIGTERM, signal.SIG_DFL, 143, []),
        (signal.SIGHUP, signal.SIG_DFL, 129, []),
        (signal.SIGHUP, signal.SIG_IGN, 0, ["part.csv"]),  # under nohup
    ],
)
def test_a_signal_leaves_no_draft(tmp_path, number, inherited, status, left):
    with subprocess.Popen(
        [COMMAND, "export", "-", "-o", tmp_path / "part.csv"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, inherited),
    ) as exporting:
        exporting.stdin.write(long_trace(100))
        while not os.listdir(tmp_path):
            exporting.stdin.write(b"\n" * 4096)
        exporting.send_signal(number)
        _, said = exporting.communicate(timeout=60)
    assert (exporting.returncode, said, os.listdir(tmp_path)) == (status, b"", left)


@pytest.mark.parametrize("mebibytes", [50, 80, 120])
def test_too_little_address_space_does_not_read_as_a_violation(mebibytes):
    ended = run(
        "check", GOOD, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, [mebibytes << 20] * 2)
    )
    assert (ended.returncode, ended.stderr.count("\n"), "ulimit -v" in ended.stderr) == (2, 1, True)


def test_ctrl_c_while_the_command_is_imported(tmp_path):
    (tmp_path / "typer.py").write_text("raise KeyboardInterrupt")
    ended = run("check", GOOD, env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])})
    assert (ended.returncode, ended.stderr) == (130, "")


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_full_disk_under_the_report(form):
    with open("/dev/full", "w") as full:
        ended = run("check", GOOD, "--format", form, stdout=full)
    assert (ended.returncode, ended.stderr) == (
        2,
        "error: Cannot write the report: No space left on device.\n",
    )


@pytest.mark.parametrize("redirection", ["", ">&- 2>&- <&-", "2>/dev/full"])
@pytest.mark.parametrize(("trace", "status"), [(GOOD, 0), (BAD, 1), ("-", 2)])
def test_the_status_does_not_depend_on_anyone_reading(tmp_path, redirection, trace, status):
    reader, closed_pipe = os.pipe()
    os.close(reader)
    command = ["sh", "-c", f'"$@" {redirection}', "sh", COMMAND, "check", trace, "--html", tmp_path / "page"]
    ended = subprocess.run(command, input=b"", stdout=closed_pipe, stderr=closed_pipe)
    os.close(closed_pipe)
    assert (ended.returncode, (tmp_path / "page").exists()) == (status, True)


def test_an_output_that_names_a_pipe():
    named = run("export", GOOD, "--format", "csv", "-o", "/dev/stdout")
    assert (named.returncode, named.stdout) == (0, run("export", GOOD).stdout)


def test_a_full_disk_keeps_the_earlier_file(tmp_path):
    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (tmp_path / "junit.xml").write_text("earlier")
    ended = run("check", BAD, "--junit", tmp_path / "junit.xml", preexec_fn=no_room)
    assert (ended.returncode, "junit.xml" in ended.stderr, "Traceback" in ended.stderr) == (2, True, False)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_file_that_is_still_being_written_never_fails(tmp_path, block_size):
    block_size(3000)
    whole, path = long_trace(1500), tmp_path / "growing.vcd"
    path.write_bytes(whole[:5000])

    def simulate():
        with path.open("ab", buffering=0) as dump:
            for start in range(5000, len(whole), 3):
                dump.write(whole[start : start + 3])

    simulation, statuses = threading.Thread(target=simulate), set()
    simulation.start()
    while simulation.is_alive():
        statuses.add(traceguard.check(path, allow_truncated=True).status)
    assert statuses | {traceguard.check(path).status} == {"pass"}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_is_written_anew_is_not_mixed_with_its_old_names(tmp_path, pack):
    (path := tmp_path / "dump").write_bytes(pack(BAD.read_bytes()))
    trace = traceguard.load(path)
    path.write_bytes(pack(GOOD.read_bytes()))
    assert "has changed since it was opened" in traceguard.check(trace).errors[0]


def test_a_file_that_is_cut_while_it_is_read_does_not_pass(tmp_path, block_size):
    block_size(3000)
    whole, path = long_trace(15_000), tmp_path / "dump.vcd"
    path.write_bytes(whole)
    report = traceguard.check(path, progress=lambda _: lambda *_: os.truncate(path, whole.rindex(b"\n#") + 1))
    assert "has changed since it was opened" in report.errors[0]


ENDLESS_REGRESSION = """
import tempfile, time
from traceguard.regression.workers import in_processes
def check(path):
    if path == "alive":
        with tempfile.TemporaryDirectory(dir="."), open(path, "w"):
            time.sleep(600)
if __name__ == "__main__":
    results = in_processes(check, ["quick", "alive"], 2)
    next(results), input(), results.close()
"""


def test_workers_end_with_their_caller(tmp_path):
    os.mkfifo(tmp_path / "alive")
    (tmp_path / "night.py").write_text(ENDLESS_REGRESSION)
    with subprocess.Popen([sys.executable, "night.py"], cwd=tmp_path, stdin=subprocess.PIPE) as caller:
        assert ends_with(caller, tmp_path / "alive")


def test_a_regression_that_stops_early_does_not_wait_for_its_workers(tmp_path):
    os.mkfifo(tmp_path / "alive")
    (tmp_path / "night.py").write_text(ENDLESS_REGRESSION)
    caller = subprocess.Popen([sys.executable, "night.py"], cwd=tmp_path, stdin=subprocess.PIPE)
    with open(tmp_path / "alive"):
        caller.communicate(b"\n", timeout=60)
    assert (caller.returncode, sorted(os.listdir(tmp_path))) == (0, ["alive", "night.py"])


def test_several_first_runs_at_once(tmp_path):
    (tmp_path / "dump.vcd").write_bytes(long_trace(40_000))
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [COMMAND, "check", tmp_path / "dump.vcd"]
    runs = [subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [each.wait(300) for each in runs] == [0, 0, 0]
    assert {file.suffix for file in tmp_path.glob("cache/traceguard/*")} == {".o"}


READ_ONLY = """
import os, sys
def refuse(event, arguments):
    writes = event == "open" and isinstance(arguments[0], str) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if event == "os.mkdir" or (writes and arguments[0] != os.devnull):
        raise OSError(30, "Read-only file system")
sys.addaudithook(refuse)
"""


def test_a_first_run_where_nothing_can_be_written(tmp_path):
    """Permissions would not stop root, so every Python process is made to refuse."""
    (tmp_path / "sitecustomize.py").write_text(READ_ONLY)
    (tmp_path / "dump.vcd").write_bytes(long_trace(40_000))
    folders = os.pathsep.join([str(tmp_path), *sys.path])
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "PYTHONPATH": folders}
    ended = run("check", tmp_path / "dump.vcd", env=environment)
    assert (ended.returncode, "PASS" in ended.stdout, (tmp_path / "cache").exists()) == (0, True, False)


def test_an_abandoned_pass_does_not_wait_for_its_threads():
    """The garbage collector may close it inside the very code that starts a thread."""

    def reading():
        with thread_pool(1) as submit:
            yield submit(lambda: started.set() or may_end.wait(60))

    started, may_end, abandoned = threading.Event(), threading.Event(), reading()
    task = next(abandoned)
    started.wait(60)
    abandoned.close()
    assert task.running()
    may_end.set()


NO_ROOM_FOR = {
    "a thread": "import threading; threading.stack_size(1 << 50)",
    "LLVM": "import ctypes; ctypes.CDLL.__init__ = lambda *_, **__: open('failed to map segment')",
}


@pytest.mark.parametrize("what", NO_ROOM_FOR)
def test_no_room_for_what_a_large_dump_needs(tmp_path, what):
    (tmp_path / "dump.vcd").write_text(HEADER + BODY + " " * (9 << 20))
    code = f"{NO_ROOM_FOR[what]}; from traceguard.cli import main; main()"
    ended = subprocess.run([sys.executable, "-c", code, "list", tmp_path / "dump.vcd"], capture_output=True)
    assert (ended.returncode, ended.stderr.count(b"\n")) == (2, 1)
    assert f"{what}. Raise the limit on memory".encode() in ended.stderr


PAST_A_LIMIT = {
    "a vector": (lambda: f"{HEADER}$var wire 4000000000 & data $end {BODY}", None, "wider than the limit"),
    "scopes": (lambda: "$scope module m $end\n" * 100_000, None, "nested more than"),
    "a comment": (lambda: "$comment " + "word " * 8_000_000, None, "no $end within"),
    "a token": (lambda: HEADER + BODY + "b" + "1" * 40_000_000, None, "MiB"),
    "a time": (lambda: f"{HEADER}{BODY}#{'9' * 5000}\n0!\n", None, "time"),
    "a repeat": (None, "(valid ##1 ready)[*1000000000]", "20,000"),
    "brackets": (None, "(" * 100_000 + "valid" + ")" * 100_000, "own.sv:1"),
    "a chain": (None, " ^ ".join(["valid"] * 50_000), "4,000 operators"),
    "a replication": (None, "{100000000{valid}} != 0", "own.sv:1"),
    "history": (None, "$past(valid, 2000000000) !== 0", "own.sv:1"),
}


@pytest.mark.parametrize("what", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_under_a_cap(tmp_path, what):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    trace, rule, named = PAST_A_LIMIT[what]
    (tmp_path / "dump.vcd").write_text(trace() if trace else HEADER + BODY)
    (tmp_path / "own.sv").write_text(f"assert property (@(posedge clk) {rule or 'valid'});")
    ended = run("check", "dump.vcd", "--rules", "own.sv", cwd=tmp_path, preexec_fn=cap)
    assert (ended.returncode, named in ended.stderr, len(ended.stderr) < 600) == (2, True, True)


@pytest.mark.parametrize("command", ["check", "list", "list --signals", "transfers", "find 1", "init"])
def test_control_characters_never_reach_the_terminal(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    hostile = BAD.read_text().replace("out_", "o\x1b[2J\x07\x9b_").replace(" dut ", " d\x1b]0;t ")
    (tmp_path / "a\x1b[1m.vcd").write_text(hostile)
    name, *options = command.split()
    status, *printed = cli(name, "a\x1b[1m.vcd", *options)
    assert (status, set("".join(printed)) & set("\x1b\x07\x9b")) == (int(name == "check"), set())


@pytest.mark.parametrize("operator", ["||", "|", "^", "+"])
def test_a_long_chain_is_within_the_limits(tmp_path, operator):
    (tmp_path / "dump.vcd").write_text(cycles_vcd({"tb.a/16": [1, 300, 600, 601]}))
    terms = f" {operator} ".join(f"(a == {number})" for number in range(1, 601))
    (tmp_path / "own.sv").write_text(f"assert property (@(posedge clk) {terms});")
    assert traceguard.check(tmp_path / "dump.vcd", rules=tmp_path / "own.sv").first_violation.cycle == 3
