"""four_phase and two_phase against a plain model and a simulation, and how a convention is chosen."""

from itertools import pairwise
from random import Random

import analysers
import pytest
from simulate import DESIGNS, simulate
from support import ROOT, SAMPLES, changes_vcd, checked, cycles_vcd, failing

import traceguard

# What each move of one signal against the order of the phases breaks. A state is req, then ack.
MISSTEPS = {
    "four_phase": {"1000": "req_hold", "0111": "req_waits", "0001": "ack_needs_req", "1110": "ack_hold"},
    "two_phase": {"1000": "req_hold", "0111": "req_hold", "0001": "ack_needs_req", "1110": "ack_needs_req"},
}
WAITING = {"four_phase": ["10"], "two_phase": ["10", "01"]}
ROUND = ["10", "11", "01", "00"]


def steps_vcd(states, data=None, suffix="", more=None):
    """A state every 7 ticks, and no clock."""
    signals = {
        f"tb.{name}{suffix}": {7 * n: state[place] for n, state in enumerate(states)}
        for place, name in enumerate(("req", "ack"))
    }
    if data:
        signals["tb.data/8"] = {7 * n: word for n, word in enumerate(data)}
    return changes_vcd(signals | (more or {}))


def summary(result):
    return result["status"], [(found["protocol"], found["transfers"]) for found in result["interfaces"]]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("pack", MISSTEPS)
def test_every_failure_is_a_plain_models(tmp_path, block_size, pack, seed):
    block_size([40, 4000][seed % 2])
    random = Random(seed)
    states = ["00", *random.choices(ROUND, k=60)]
    data = [random.randrange(2) for _ in states]
    expected = {}
    for step, (old, new) in enumerate(pairwise(states), 1):
        is_unstable = old == new and old in WAITING[pack] and data[step] != data[step - 1]
        if rule := "data_stable" if is_unstable else MISSTEPS[pack].get(old + new):
            expected.setdefault(rule, []).append(7 * step)
    checks = checked(tmp_path, steps_vcd(states, data), rules=pack)["checks"]
    found = {c["rule"]: (c["failures"], c["first_violation"]["time"]) for c in checks if c["failures"]}
    assert found == {rule: (len(times), times[0]) for rule, times in expected.items()}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_lost_words_are_those_that_the_completer_never_got(tmp_path, block_size, seed):
    block_size(300)
    printed = simulate(DESIGNS["crossing_loses_words"][0], {"BUG": 1, "SEED": seed, "CYCLES": 400}, tmp_path)
    sent, received = (
        [int(line.split()[1], 16) for line in printed.splitlines() if line.startswith(verb)]
        for verb in ("sent", "received")
    )
    (result,) = traceguard.check(tmp_path / "dump.vcd").to_dict()["traces"]
    lost = result["first_violation"]["lost"]
    assert summary(result) == ("fail", [("four_phase", len(received))])
    assert lost["count"] == len(sent) - len(received) > 0
    assert [int(word["data"]["data"], 2) for word in lost["first"]] == sorted({*sent} - {*received})[:4]


def test_a_correct_crossing_passes_and_is_not_req_ack(cli):
    (result,) = traceguard.check(SAMPLES / "crossing_correct.vcd").to_dict()["traces"]
    assert (summary(result), result["warnings"]) == (("pass", [("four_phase", 9)]), [])
    status, _, diagnostics = cli("check", SAMPLES / "crossing_correct.vcd", "--rules", "req_ack")
    assert (status, "--rules four_phase" in diagnostics) == (2, True)


@pytest.mark.parametrize(
    ("data", "protocol", "transfers"),
    [
        (None, "four_phase", 6),
        ([0, *(n // 4 + 1 for n in range(24))], "four_phase", 6),
        ([0, *(n // 4 + 1 if n % 4 < 2 else 0 for n in range(24))], "four_phase", 6),
        ([0, *(n // 2 + 1 for n in range(24))], "two_phase", 12),
    ],
    ids=["no data", "a word per rise", "zero between words", "a word per toggle"],
)
def test_traffic_gets_the_convention_that_it_follows(tmp_path, data, protocol, transfers):
    trace = steps_vcd(["00", *ROUND * 6], data)
    assert summary(checked(tmp_path, trace)) == ("pass", [(protocol, transfers)])
    bound = checked(tmp_path, trace, bind={"req": "tb.req", "ack": "tb.ack"})
    assert summary(bound) == ("pass", [(protocol, transfers)])


def test_noise_on_idle_data_is_not_two_phase(tmp_path):
    states = ["00", *["10", "11", "01", "01", "00"] * 6]
    assert summary(checked(tmp_path, steps_vcd(states, range(31)))) == ("pass", [("four_phase", 6)])


def test_a_toggle_by_name(tmp_path):
    trace = steps_vcd(["00", *ROUND * 2], suffix="_toggle")
    assert summary(checked(tmp_path, trace)) == ("pass", [("two_phase", 4)])


def test_on_one_clock_a_withdrawal_only_warns_until_the_pack_is_named(tmp_path):
    trace = cycles_vcd({"tb.req": "0" + "11100" * 3 + "100", "tb.ack": "0" + "01110" * 3 + "000"})
    result = checked(tmp_path, trace)
    assert (summary(result), list(failing(result, "warn"))) == (
        ("pass", [("four_phase", 3)]),
        [("req_hold", "tb.req")],
    )
    assert checked(tmp_path, trace, rules="four_phase")["status"] == "fail"


def test_single_clock_traffic_stays_req_ack():
    (result,) = traceguard.check(SAMPLES / "req_ack_correct.vcd").traces
    assert [found.protocol for found in result.interfaces] == ["req_ack"]


def test_a_capture_counts_samples(tmp_path):
    probes = [
        analysers.Probe("req", 1, [1, 1, 0, 0, 1, 1, 1, 0]),
        analysers.Probe("ack", 1, [1, 1, 1] + [0] * 5),
    ]
    violation = checked(tmp_path, analysers.ila_csv(probes), rules="four_phase")["first_violation"]
    assert (violation["cycle"], violation["start_cycle"]) == (7, 4)


def test_reset_may_withdraw_a_request(tmp_path):
    trace = steps_vcd(["00", "10", "00", *ROUND], more={"tb.rst": {0: 0, 12: 1, 16: 0}})
    assert summary(checked(tmp_path, trace, rules="four_phase")) == ("pass", [("four_phase", 1)])


def test_an_unknown_req_is_one_fault(tmp_path):
    result = checked(tmp_path, steps_vcd(["xx", "00", *ROUND, "x0", "00"]), rules="four_phase")
    assert [rule for rule, _ in failing(result)] == ["req_known"]


@pytest.mark.parametrize("pack", MISSTEPS)
def test_an_idle_pair_is_no_pass(tmp_path, pack):
    assert "Nothing was checked" in checked(tmp_path, steps_vcd(["00"] * 3, [1, 2, 3]), rules=pack)["error"]


def test_a_users_copy_of_a_pack_is_clockless_too(tmp_path):
    (tmp_path / "own.sv").write_text((ROOT / "rules/four_phase.sv").read_text().replace("four_phase", "own"))
    result = checked(tmp_path, steps_vcd(["00", "10", "00"]), rules=tmp_path / "own.sv")
    assert (result["interfaces"][0]["protocol"], result["first_violation"]["time"]) == ("own", 14)
