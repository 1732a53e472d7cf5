"""The circuit evaluator agrees with the plain one on random properties, wherever the blocks end."""

from random import Random

import pytest
from plain_evaluator import attempts, text
from support import changes_vcd, checked, clock, driven

CYCLES = 22


def bounds(random, lowest):
    low = random.choice([lowest, lowest, 1, 2, 3])
    return low, random.choice([max(low, 1), low + 1, low + 3, low + 6, None])


def sequence(random, depth, may_be_empty=False):
    form = random.choice(["signal", "delay", "delay", "repeat"]) if depth else "signal"
    if form == "signal":
        return "signal", random.choice("abc")
    if form == "repeat":
        return "repeat", sequence(random, depth - 1), *bounds(random, 0 if may_be_empty else 1)
    empty_side = random.randrange(2)
    first, second = (sequence(random, depth - 1, may_be_empty=side == empty_side) for side in range(2))
    return "delay", first, *bounds(random, 0), second


def formula(random, depth):
    form = random.choice(["sequence", "not", "|->", "|=>"]) if depth else "sequence"
    if form == "sequence":
        return sequence(random, 2)
    if form == "not":
        return "not", formula(random, depth - 1)
    return form, sequence(random, random.randint(0, 2)), formula(random, depth - 1)


@pytest.mark.parametrize("seed", range(30))
def test_random_properties(tmp_path, both_ways, block_size, seed):
    random = Random(seed)
    density = random.choice([0.3, 0.6, 0.85])
    trace = {name: [random.random() < density for _ in range(CYCLES)] for name in "abc"}
    disabled = [random.random() < 0.06 for _ in range(CYCLES)]
    formulas = [formula(random, 2) for _ in range(8)]
    rules = tmp_path / "rules.sv"
    rules.write_text(
        "".join(f"assert property (@(posedge clk) disable iff (rst) {text(f)});\n" for f in formulas)
    )
    signals = {name: driven(map(int, values)) for name, values in trace.items()}
    signals |= {"clk": clock(CYCLES), "rst": {10 * cycle: int(value) for cycle, value in enumerate(disabled)}}
    block_size(random.choice([8, 40, 150, 1 << 20]))

    result = checked(tmp_path, changes_vcd(signals), rules=rules)

    assert len(result["checks"]) == len(formulas), result["error"]
    for each, check in zip(formulas, result["checks"], strict=True):
        failures, pending = attempts(each, trace, disabled)
        first = check["first_violation"]
        got = (
            first and (first["cycle"], first["start_cycle"], first["start_time"]),
            check["failures"],
            check["pending"],
        )
        wanted = (*failures[0], 10 * failures[0][1] + 5) if failures else None, len(failures), pending
        assert got == wanted, text(each)
