"""A monitor from a trace excuses what `check` excuses in it."""

from random import Random

import pytest
from monitor_bench import checked_cycles, pulses, simulate
from support import cycles_vcd

from traceguard.formal.monitors.monitor import build_monitor
from traceguard.options import Options
from traceguard.waves.formats import open_source

CYCLES = 300


def noise(seed, chance):
    random = Random(seed)
    return [int(cycle > 2 and random.random() < chance) for cycle in range(CYCLES)]


def monitor_of(folder, columns, **options):
    (folder / "lab.vcd").write_text(cycles_vcd({f"tb.{name}": own for name, own in columns.items()}))
    return build_monitor(
        Options(rules=["valid_ready"], **options), open_source(folder / "lab.vcd"), "monitor"
    )


@pytest.mark.parametrize("language", ["verilog", "vhdl"])
@pytest.mark.parametrize(("name", "level"), [("flush", 1), ("clr_n", 0), ("soft_rst", 0)])
def test_a_monitor_fires_where_check_fails(tmp_path, language, name, level):
    columns = {"rst": [1, 1] + [0] * (CYCLES - 2), "valid": noise(1, 0.7), "ready": noise(2, 0.4)}
    columns |= {"data": noise(3, 0.3), name: [bit ^ 1 ^ level for bit in noise(4, 0.15)]}
    netlist, notes = monitor_of(tmp_path, columns, params={"MAX_WAIT": 3})
    assert f"not checked while {'' if level else '!'}{name} is true." in notes[-1]
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    fired = pulses(simulate(tmp_path, netlist, language, rows))
    _, failed = checked_cycles(tmp_path / "dump.vcd", CYCLES, rules=["valid_ready"], params={"MAX_WAIT": 3})
    assert all(fired.values())
    assert fired == {rule: failed[rule] for rule in ("valid_hold", "data_stable", "max_wait")}


@pytest.mark.parametrize(("flush", "options"), [("1111", {}), ("0100", {"reset": "0"})])
def test_no_pause_for_a_stuck_flush_or_with_a_given_reset(tmp_path, flush, options):
    netlist, _ = monitor_of(tmp_path, {"valid": "0110", "ready": "0010", "flush": flush}, **options)
    assert "flush" not in [port.name for port in netlist.inputs]
