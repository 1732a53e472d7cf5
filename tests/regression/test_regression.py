"""Many traces in one run: finding them, sharing them out, and the merged verdict."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import junitparser
import pytest
from support import COMMAND, SAMPLES, cycles_vcd

import traceguard
from traceguard.regression import workers
from traceguard.regression.merging import by_interest, first_cause

BUG, GOOD, HIDDEN = (SAMPLES / f"sender_{name}.vcd" for name in ("data_bug", "correct", "data_bug_hidden"))


@pytest.fixture
def night(tmp_path, monkeypatch):
    """A regression's folder."""
    (tmp_path / "runs/late").mkdir(parents=True)
    for name, sample in {
        "a": GOOD,
        "late/b": BUG,
        "c": HIDDEN,
        "d": SAMPLES / "sender_withdraws.vcd",
    }.items():
        shutil.copy(sample, tmp_path / f"runs/{name}.vcd")
    soon = {"tb.dut.out_valid": "0111", "tb.dut.out_ready": "0001", "tb.dut.out_data/8": [0, 1, 2, 2]}
    (tmp_path / "runs/e.VCD").write_text(cycles_vcd(soon))
    (tmp_path / "runs/sim.log").write_text("not a trace")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("jobs", [None, 1, 2])
def test_folders_and_globs_give_each_trace_once_in_order(night, jobs):
    report = traceguard.check(["runs/*d.vcd", "runs", "runs/**/b.vcd"], jobs=jobs)
    assert [(Path(trace.file).stem, trace.status) for trace in report.traces] == [
        ("d", "fail"), ("a", "pass"), ("c", "pass"), ("e", "fail"), ("b", "fail"),
    ]  # fmt: skip


def test_the_summary_groups_failures_by_cause(cli, night):
    status, output, _ = cli("check", "runs")
    assert status == 1
    assert output.startswith(
        "FAIL data_stable: the payload changed before ready accepted it\n  trace      runs/e.VCD"
    )
    assert output.endswith(
        """\
fail     data_stable on tb.dut.out: 2 traces, 12 times in all
         soonest in runs/e.VCD, at cycle 2 (25 ns)
         also in runs/late/b.vcd
fail     valid_hold on tb.dut.out: 1 trace, 3 times in all
         soonest in runs/d.vcd, at cycle 28 (285 ns)

note     1 file skipped: runs/sim.log; --verbose says why.

FAIL 5 traces: 2 passed, 3 failed
"""
    )


def test_faulty_arcs_are_causes_and_arcs_are_coverage():
    summary = traceguard.check(str(SAMPLES / "chi_line_*.vcd"), fsm="chi_line").summary
    fixes = {cause.subject.arc.split("; ")[1] for cause in summary.causes}
    assert fixes == {"the arc should be SC -> UC", "the arc SC -> I is missing"}
    alone = traceguard.check(SAMPLES / "chi_line_correct.vcd", fsm="chi_line").summary
    assert set(summary.unexercised) < set(alone.unexercised)


def test_each_cause_of_the_summary_is_shown_before_any_is_shown_twice():
    faulty = [path for path in sorted(SAMPLES.glob("chi_line_*.vcd")) if "correct" not in path.name]
    report = traceguard.check([traceguard.load(path) for path in faulty * 2], fsm="chi_line")
    causes = list(map(first_cause, by_interest(report.traces)))
    assert set(causes[: len(faulty)]) == {cause.subject for cause in report.summary.causes}


def test_coverage_is_merged_and_may_be_required(cli, night):
    shutil.copy(HIDDEN, "runs/c2.vcd")
    assert cli("check", "runs/c*.vcd")[0] == 0
    status, output, _ = cli("check", "runs/c*.vcd", "--require-coverage")
    assert (status, "valid_hold and data_stable on tb.dut.out" in output) == (1, True)
    assert cli("check", "runs/c*.vcd", "runs/a.vcd", "--require-coverage")[0] == 0


@pytest.mark.parametrize("bad", ["runs/sim.log", "runs/none*.vcd", "empty"])
def test_what_cannot_be_checked_never_passes_and_loses_nothing(cli, night, bad):
    os.mkdir("empty")
    status, output, diagnostics = cli("check", "runs/a.vcd", bad, "runs/c.vcd")
    assert (status, bad in diagnostics) == (2, True)
    assert "3 traces: 2 passed, 1 could not be checked" in output


def crashing(path):
    if path.startswith("crash"):
        os.kill(os.getpid(), signal.SIGKILL)
    return traceguard.check(GOOD).traces[0]


def test_a_file_that_kills_its_worker_costs_no_other_its_result():
    paths = [f"crash{n}" if n in (3, 4, 90) else f"file{n}" for n in range(100)]
    results = list(workers.in_processes(crashing, paths, 2))
    assert [result.status for result in results] == ["error" if "crash" in path else "pass" for path in paths]
    assert "crash90 killed its worker" in results[90].error


def test_first_stops_at_the_first_failing_trace(night):
    assert [trace.status for trace in traceguard.check("runs", first=True, jobs=2).traces] == [
        "pass",
        "pass",
        "fail",
    ]


def test_first_ends_a_simulation_that_is_still_running():
    with subprocess.Popen(
        [COMMAND, "check", "-", "--first"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        run.stdin.write(BUG.read_bytes())
        run.stdin.flush()
        assert run.wait(timeout=60) == 1
        assert b"--first stopped the check" in run.stdout.read()


def test_first_waits_until_a_pair_has_shown_itself_to_be_a_handshake(tmp_path, block_size):
    late = "0" * 30 + "110"
    columns = {"tb.co_valid": "0110", "tb.co_ready": "0", "tb.m_valid": late, "tb.m_ready": "0" + late}
    (tmp_path / "t.vcd").write_text(cycles_vcd(columns))
    block_size(40)
    assert traceguard.check(tmp_path / "t.vcd", first=True).ok


def test_junit_as_another_reader_sees_it(cli, night):
    Path("runs/<odd>\x01&.vcd").write_text("")
    assert cli("check", "runs", "--junit", "out.xml")[0] == 2
    document = junitparser.JUnitXml.fromfile("out.xml")
    suites = {suite.name: suite for suite in document}
    assert (document.tests, document.failures, document.errors) == (21, 3, 1)
    assert (suites["runs/c.vcd"].skipped, suites["runs/<odd>\\x01&.vcd"].errors) == (2, 1)
    (failure,) = (result for case in suites["runs/late/b.vcd"] for result in case.result)
    assert "out_data went from 8'h0c to 8'h0d" in failure.message
    assert "▲" in failure.text


def test_an_output_never_replaces_an_input(cli, night):
    status, _, diagnostics = cli("check", "runs", "--junit", "runs/a.vcd")
    assert (status, "is an input" in diagnostics) == (2, True)
    assert Path("runs/a.vcd").read_bytes() == GOOD.read_bytes()


def test_assert_ok_fails_a_test_with_the_report():
    traceguard.check(GOOD).assert_ok()
    with pytest.raises(AssertionError, match=r"(?s)FAIL data_stable.*out_data went from"):
        traceguard.check(BUG).assert_ok()
    with pytest.raises(AssertionError, match=r"Cannot read missing\.vcd"):
        traceguard.check("missing.vcd").assert_ok()


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers, all on the loopback interface."""
    dask, known = Path(sys.executable).with_name("dask"), tmp_path / "scheduler.json"
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        known,
    ]
    commands = [[dask, "scheduler", "--port", "0", *local]] + 2 * [
        [dask, "worker", "--no-nanny", "--nthreads", "1", *local]
    ]
    processes = [subprocess.Popen(each, cwd=tmp_path.parent, stderr=subprocess.DEVNULL) for each in commands]
    try:
        from distributed import Client

        with Client(scheduler_file=str(known), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_that_loses_a_worker_gives_the_local_result(cli, night, cluster):
    client, worker = cluster
    for copy in range(200):
        shutil.copy(BUG if copy % 7 else GOOD, f"runs/copy{copy}.vcd")
    command = [COMMAND, "check", "runs", "--format", "json", "--scheduler", client.scheduler.address]
    with open("remote.json", "w") as output, subprocess.Popen(command, stdout=output) as run:
        while run.poll() is None and not any(client.has_what().values()):
            time.sleep(0.01)
        assert run.poll() is None
        worker.kill()
    assert run.returncode == 1
    assert json.loads(Path("remote.json").read_text()) == json.loads(
        cli("check", "runs", "--format", "json")[1]
    )


@pytest.mark.filterwarnings("ignore")
def test_two_users_of_a_cluster_each_get_their_own_files(cluster, tmp_path):
    client, _ = cluster
    folders_before = client.run(os.getcwd)
    runs = []
    for user, trace in (("good", GOOD), ("bad", BUG)):
        (tmp_path / user / "runs").mkdir(parents=True)
        for copy in range(20):
            shutil.copy(trace, tmp_path / user / "runs" / f"{copy}.vcd")
        command = [COMMAND, "check", "runs", "--format", "json", "--scheduler", client.scheduler.address]
        runs.append(subprocess.Popen(command, cwd=tmp_path / user, stdout=subprocess.PIPE))
    reports = [json.loads(run.communicate()[0]) for run in runs]
    assert [{trace["status"] for trace in report["traces"]} for report in reports] == [{"pass"}, {"fail"}]
    assert client.run(os.getcwd) == folders_before
