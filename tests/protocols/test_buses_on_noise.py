"""Whatever the signals do, the seams between blocks change no first violation and no count of transfers."""

from random import Random

import pytest
from bus_cases import PORTS, bus_vcd
from support import checked

import traceguard

# Noise seldom completes a transaction on these, so one follows it.
ONE_TRANSFER = {"wishbone": "cyc stb ack", "tilelink_ul": "a_valid | d_valid"}


def noise(dice, ports, cycles):
    """Each signal is mostly idle, and seldom unknown."""
    declared = [port.partition("=")[0].partition("/") for port in ports.split()]
    widths = {name: int(width or 1) for name, _, width in declared}
    script = []
    for _ in range(cycles):
        chosen = [name for name, width in widths.items() if dice.random() < (0.4 if width <= 2 else 0.1)]
        values = ["x" if dice.random() < 0.01 else dice.getrandbits(min(widths[name], 3)) for name in chosen]
        script.append(" ".join([*map("{}={}".format, chosen, values), *["rst"] * (dice.random() < 0.03)]))
    return "|".join(script)


def outcome(result):
    firsts = {c["rule"]: c["first_violation"] and c["first_violation"]["cycle"] for c in result["checks"]}
    earliest = result["first_violation"] and result["first_violation"]["cycle"]
    early = {rule for rule, cycle in firsts.items() if cycle == earliest}
    return result["error"], earliest, early, [found["transfers"] for found in result["interfaces"]]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("pack", "extra"), [*((pack, "") for pack in PORTS), ("wishbone", "stall")])
def test_blocks_of_any_size_agree(tmp_path, block_size, pack, extra, seed):
    dice = Random(seed)
    script = f"{noise(dice, f'{PORTS[pack]} {extra}', 80)} | rst | | {ONE_TRANSFER.get(pack, '')} | |"
    trace = bus_vcd(pack, script, extra, lead="rst | |" * (seed % 2))
    whole = outcome(checked(tmp_path, trace, params={"MAX_WAIT": 3}, reset="rst"))
    block_size(150)
    assert outcome(checked(tmp_path, trace, params={"MAX_WAIT": 3}, reset="rst")) == whole
    assert whole[0] is None
    listed = traceguard.transfers(tmp_path / "trace.vcd", reset="rst")
    ended = listed.dropna(subset="latency")
    assert len(ended) > 0
    assert (ended.latency >= 0).all()
    assert (ended.end_cycle >= ended.cycle).all()
