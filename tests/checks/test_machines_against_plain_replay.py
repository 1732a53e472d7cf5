"""Random machines, designs and traffic, against a loop over cycles."""

import random
from collections import Counter

import pytest
from support import checked, cycles_vcd

STATES, EVENTS, KEYS, CYCLES = 5, 3, 4, 150


def random_arcs(dice):
    arcs = {(state, 0): (state + 1) % STATES for state in range(STATES)}
    return arcs | {
        (dice.randrange(STATES), dice.randrange(1, EVENTS)): dice.randrange(STATES) for _ in range(6)
    }


def write_table(folder, arcs, head, tail=""):
    rows = "".join(f'{{ from = "S{s}", on = "e{e}", to = "S{to}" }},\n' for (s, e), to in arcs.items())
    events = "".join(f'e{event} = "op == {event}"\n' for event in range(EVENTS))
    states = [f"S{state}" for state in range(STATES)]
    path = folder / "random.toml"
    path.write_text(f'{head}\ninitial = "S0"\nstates = {states}\narcs = [\n{rows}]\n[events]\n{events}{tail}')
    return path


def simulate(dice, arcs, keys, latency=1):
    """Rows of (reset, key, op, state shown), from mid-traffic. Each event shows within `latency` cycles."""
    history = [[dice.randrange(STATES) for _ in range(keys)]]
    rows, shown = [], 0
    for cycle in range(CYCLES + 10):
        reset, key, op = dice.random() < 0.02, dice.randrange(keys), dice.randrange(EVENTS + 1)
        shown = dice.randint(max(shown, cycle - latency + 1), cycle)
        rows.append((int(reset), key, op, history[shown][key]))
        states = list(history[-1])
        states[key] = arcs.get((states[key], op), states[key])
        history.append([0] * keys if reset else states)
    return rows[10:]


def dump(rows):
    reset, key, op, state = zip(*rows, strict=True)
    odd = [each % 2 for each in state]
    return cycles_vcd({"tb.rst": reset, "tb.id/20": key, "tb.op/2": op, "tb.st/3": state, "tb.odd": odd})


def plain_faults(rows, arcs, is_keyed):
    faults, last, was_reset = [], {}, False
    for cycle, (reset, key, op, state) in enumerate(rows):
        if key in last and not (reset and (is_keyed or state == 0)):
            expected = arcs.get(last[key], last[key][0])
            if state != expected:
                faults.append((cycle, f"S{last[key][0]}", f"S{expected}", f"S{state}"))
        assert key in last or not was_reset or reset or state == 0
        last[key] = state, op
        if reset:
            last, was_reset = {}, True
    return faults


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("keys", [1, KEYS])
def test_every_fault_is_found_wherever_the_seams_fall(tmp_path, both_ways, block_size, seed, keys):
    dice = random.Random(seed)
    block_size(dice.choice([64, 300, 1 << 20]))
    golden = random_arcs(dice)
    design = golden | {
        (dice.randrange(STATES), dice.randrange(EVENTS + 1)): dice.randrange(STATES) for _ in range(3)
    }
    rows = simulate(dice, design, keys)
    table = write_table(tmp_path, golden, 'state = "st"\n' + 'key = "id"' * (keys > 1))
    result = checked(tmp_path, dump(rows), fsm=table)

    wanted, found = plain_faults(rows, golden, keys > 1), Counter()
    for fault in result["machines"][0]["faulty_arcs"]:
        found[fault["state"], fault["expected"], fault["actual"]] += fault["count"]
    assert found == Counter(fault[1:] for fault in wanted)
    assert result["first_violation"]["cycle"] == wanted[0][0]
    assert result["first_violation"]["blame"] == "design"


@pytest.mark.parametrize("by_outputs", [False, True], ids=["state", "outputs"])
@pytest.mark.parametrize("keys", [1, KEYS])
@pytest.mark.parametrize("latency", [1, 2, 5])
def test_a_correct_design_passes_and_a_broken_one_fails(
    tmp_path, both_ways, block_size, latency, keys, by_outputs
):
    block_size(500)
    head = f"latency = {latency}\n" + 'key = "id"\n' * (keys > 1) + 'state = "st"' * (not by_outputs)
    outputs = "[outputs]\n" + "".join(f'S{state} = "odd == {state % 2}"\n' for state in range(STATES))
    for seed in range(3):
        dice = random.Random(seed)
        golden = random_arcs(dice)
        table = write_table(tmp_path, golden, head, outputs * by_outputs)
        assert checked(tmp_path, dump(simulate(dice, golden, keys, latency)), fsm=table)["status"] == "pass"
    broken = simulate(dice, golden | {(0, 0): 0, (1, 0): 1, (2, 0): 2}, keys, latency)
    assert checked(tmp_path, dump(broken), fsm=table)["status"] == "fail"
