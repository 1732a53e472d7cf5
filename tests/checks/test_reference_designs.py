"""The designs in `hdl/`, simulated afresh, against a monitor inside the simulation."""

import pytest
from simulate import DESIGNS, simulate
from support import SAMPLES

import traceguard

MONITOR_WORDS = {
    "valid_hold": "withdrawn",
    "req_hold": "withdrawn",
    "data_stable": "changed",
    "ack_needs_req": "unoffered",
}
FAILING_RULES = {
    "sender_correct": set(),
    "sender_data_bug": {"data_stable"},
    "sender_data_bug_hidden": set(),
    "sender_withdraws": {"valid_hold"},
    "req_ack_correct": set(),
    "req_ack_gives_up": {"req_hold", "ack_needs_req"},
}


def pack_of(name):
    return "req_ack" if name.startswith("req_ack") else "valid_ready"


@pytest.mark.parametrize("seed", [2, 3])
@pytest.mark.parametrize("name", FAILING_RULES)
def test_every_verdict_equals_the_monitors(tmp_path, name, seed):
    sources, parameters = DESIGNS[name]
    printed = [
        line.split()
        for line in simulate(sources, parameters | {"SEED": seed, "CYCLES": 400}, tmp_path).splitlines()
    ]
    (result,) = traceguard.check(tmp_path / "dump.vcd", rules=pack_of(name)).traces

    assert {check.rule for check in result.checks if check.failures} == FAILING_RULES[name]
    assert [each.traffic.transfers for each in result.interfaces] == [
        sum(line[0] == "transfer" for line in printed)
    ]
    for check in result.checks:
        seen = [(int(line[1]), int(line[2])) for line in printed if line[0] == MONITOR_WORDS.get(check.rule)]
        first = check.first_violation
        assert (check.failures, [(first.cycle, first.time)] if first else []) == (len(seen), seen[:1])


@pytest.mark.parametrize("name", FAILING_RULES)
def test_the_bundled_sample_is_what_its_design_writes(tmp_path, name):
    simulate(*DESIGNS[name], tmp_path)
    fresh, bundled = traceguard.check(
        [tmp_path / "dump.vcd", SAMPLES / f"{name}.vcd"], rules=pack_of(name)
    ).to_dict()["traces"]
    assert fresh | {"file": None} == bundled | {"file": None}
