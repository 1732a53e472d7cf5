"""Each interface gets its own clock, and its reset with the right polarity."""

from random import Random

import pytest
from support import changes_vcd, checked, clock, cycles_vcd, driven, failing, stream


def link(prefix, seed, cycles, period=10, delay=0, fault=None):
    valid, ready, data, shown = stream(Random(seed), cycles, fault=fault)
    columns = {f"{prefix}_valid": valid, f"{prefix}_ready": ready, f"{prefix}_data/8": data}
    return {name: driven(values, period, delay) for name, values in columns.items()}, shown


def bound(result, field):
    return {each["name"]: each[field] for each in result["interfaces"]}


@pytest.mark.parametrize("size", [300, 1 << 20])
@pytest.mark.parametrize(("period", "delay"), [(14, 0), (20, 5), (30, 0), (10, 3)])
def test_two_clocks_whose_names_do_not_help(tmp_path, block_size, size, period, delay):
    (first, _), (second, cycle) = link("tb.p", 1, 300), link("tb.q", 2, 100, period, delay, fault=3)
    clocks = {"tb.clk1": clock(300), "tb.clk2": clock(100, period, delay)}
    block_size(size)
    result = checked(tmp_path, changes_vcd(clocks | first | second))
    assert bound(result, "clock") == {"tb.p": "tb.clk1", "tb.q": "tb.clk2"}
    assert failing(result) == {("data_stable", "tb.q"): cycle}


def test_an_interface_that_wakes_late_still_finds_its_clock(tmp_path, block_size):
    late, cycle = link("tb.q", 2, 60, 14, delay=1400, fault=20)
    block_size(200)
    result = checked(tmp_path, changes_vcd({"tb.clk1": clock(224), "tb.clk2": clock(160, 14)} | late))
    assert failing(result) == {("data_stable", "tb.q"): cycle + 100}


def test_the_innermost_clock_wins_a_tie(tmp_path):
    signals = {"tb.clk": clock(50), "tb.u.clk_i": clock(50)} | link("tb.u.p", 1, 50)[0]
    assert bound(checked(tmp_path, changes_vcd(signals)), "clock") == {"tb.u.p": "tb.u.clk_i"}


def test_a_skewed_clock_is_preferred_to_its_source(tmp_path):
    signals = {"tb.clk": clock(80), "tb.u.clk": clock(80, delay=1)} | link("tb.p", 1, 80, delay=1)[0]
    result = checked(tmp_path, changes_vcd(signals))
    assert (result["status"], bound(result, "clock")) == ("pass", {"tb.p": "tb.u.clk"})


def test_a_clock_with_any_name_is_found_by_its_rhythm(tmp_path):
    signals = {"tb.enable": driven(stream(Random(9), 80)[0]), "tb.phi": clock(80)} | link("tb.p", 1, 80)[0]
    assert bound(checked(tmp_path, changes_vcd(signals)), "clock") == {"tb.p": "tb.phi"}
    del signals["tb.phi"]
    assert "Name one with --clock" in checked(tmp_path, changes_vcd(signals))["error"]


@pytest.mark.parametrize(
    ("name", "level"),
    [
        ("rst", 1),
        ("i_reset", 1),
        ("srst", 1),
        ("rst_n", 0),
        ("ARESETN", 0),
        ("rst_ni", 0),
        ("nRST", 0),
        ("reset_b", 0),
        ("reset", 0),
        ("ARESETn", 0),
        ("S_AXI_ARESETn", 0),
        ("HRESETn", 0),
        ("RSTn", 0),
        ("nSYSRESET", 0),
        ("rstz", 0),
        ("Rst_RBI", 0),
        ("res_n", 0),
        ("systemreset", 1),
        ("por", 1),
        ("PORn", 0),
        ("sclr", 1),
        ("clr_n", 0),
    ],
)
def test_reset_polarity(tmp_path, name, level):
    active = [1, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0]
    columns = {
        "tb.valid": "xx0111101100",
        "tb.ready": "000100000100",
        f"tb.{name}": [bit ^ 1 ^ level for bit in active],
    }
    result = checked(tmp_path, cycles_vcd(columns))
    assert (result["status"], result["interfaces"][0]["reset"]) == (
        "pass",
        f"{'' if level else '!'}tb.{name}",
    )


@pytest.mark.parametrize(
    "name", ["first", "awburst", "reset_done", "rst_cnt", "bytefirst", "port", "res", "irq_clr"]
)
def test_names_that_are_no_reset(tmp_path, name):
    result = checked(tmp_path, cycles_vcd({"tb.valid": "0101", "tb.ready": "0001", f"tb.{name}": "0110"}))
    assert (result["status"], result["interfaces"][0]["reset"]) == ("fail", None)


def test_a_clear_does_not_displace_a_reset(tmp_path):
    columns = {"tb.u.valid": "01101", "tb.u.ready": "00001", "tb.u.sclr": "0", "tb.rst": "00100"}
    result = checked(tmp_path, cycles_vcd(columns))
    assert (result["status"], result["interfaces"][0]["reset"]) == ("pass", "tb.rst")


def test_another_domains_reset_hides_nothing(tmp_path):
    (first, cycle), (second, _) = link("tb.rx", 1, 50, fault=10), link("tb.tx", 2, 50)
    resets = {"tb.rx_rst": {0: 1, 2: 0}, "tb.tx_rst": {0: 1, 400: 0}}
    result = checked(tmp_path, changes_vcd({"tb.clk": clock(50)} | resets | first | second))
    assert bound(result, "reset") == {"tb.rx": "tb.rx_rst", "tb.tx": "tb.tx_rst"}
    assert failing(result) == {("data_stable", "tb.rx"): cycle}


def test_an_unconnected_reset_hides_nothing(tmp_path):
    result = checked(tmp_path, cycles_vcd({"tb.valid": "0101", "tb.ready": "0001", "tb.rst": "z"}))
    assert result["status"] == "fail"


def test_a_given_reset_replaces_the_discovered_one(tmp_path):
    trace = cycles_vcd({"tb.valid": "01101", "tb.ready": "00001", "tb.rst": "0", "tb.abort": "00100"})
    assert checked(tmp_path, trace)["status"] == "fail"
    assert checked(tmp_path, trace, reset="rst || abort")["status"] == "pass"


@pytest.mark.parametrize("level", [0, 1])
def test_the_reset_of_side_b_is_active_at_either_level(tmp_path, level):
    (first, _), (second, cycle) = link("tb.a", 1, 50), link("tb.b", 2, 50, fault=10)
    resets = {"tb.rst_a": {0: 1, 12: 0}, "tb.rst_b": {0: level, 12: 1 - level}}
    result = checked(tmp_path, changes_vcd({"tb.clk": clock(50)} | resets | first | second))
    assert bound(result, "reset")["tb.b"] == ("tb.rst_b" if level else "!tb.rst_b")
    assert failing(result) == {("data_stable", "tb.b"): cycle}


@pytest.mark.parametrize(
    ("name", "pulse", "status"),
    [
        ("soft_rst", "001000", "pass"),
        ("sync_rst_ni", "110111", "pass"),
        ("rx_sw_reset", "001000", "pass"),
        ("tx_sw_reset", "001000", "fail"),
        ("soft_rst", "000001", "fail"),
        ("soft_rst", "111111", "fail"),
        ("flush_i", "001000", "pass"),
        ("flush_i", "000100", "pass"),
        ("flush_i", "010000", "fail"),
        ("flush_i", "zzzzzz", "fail"),
        ("rx_clear", "001000", "pass"),
        ("clr_n", "110111", "pass"),
        ("clr", "011111", "fail"),
        ("irq_clr", "001000", "fail"),
    ],
)
def test_a_flush_or_a_soft_reset_may_drop_a_waiting_word(tmp_path, name, pulse, status):
    columns = {"tb.rx_valid": "011010", "tb.rx_ready": "000010", "tb.rx_rst": "100000", f"tb.{name}": pulse}
    result = checked(tmp_path, cycles_vcd(columns))
    assert (result["status"], bound(result, "reset")) == (status, {"tb.rx": "tb.rx_rst"})


@pytest.mark.parametrize("size", [100, 1 << 20])
def test_a_flush_hides_no_transfer_and_no_other_fault(tmp_path, block_size, size):
    columns = {"tb.valid": "0110110110", "tb.ready": "0000110000", "tb.flush": "0010110000"}
    block_size(size)
    result = checked(tmp_path, cycles_vcd(columns))
    assert (failing(result), result["interfaces"][0]["transfers"]) == ({("valid_hold", "tb.valid"): 9}, 2)
    assert failing(checked(tmp_path, cycles_vcd(columns), reset="0")) == {("valid_hold", "tb.valid"): 3}


@pytest.mark.parametrize("seed", range(4))
def test_ready_finds_the_clock_of_a_sender_with_random_delays(tmp_path, seed):
    signals, cycle = link("tb.p", seed, 200, fault=150)
    delays = {time: Random(time + seed).randint(1, 8) if time else 0 for time in signals["tb.p_valid"]}
    for name in ("tb.p_valid", "tb.p_data/8"):
        signals[name] = {time + delays[time]: value for time, value in signals[name].items()}
    result = checked(tmp_path, changes_vcd({"tb.clk1": clock(200), "tb.clk2": clock(333, 6)} | signals))
    assert (bound(result, "clock"), failing(result)) == (
        {"tb.p": "tb.clk1"},
        {("data_stable", "tb.p"): cycle},
    )


def test_the_first_alias_names_the_clock_and_the_reset(tmp_path):
    def everywhere(name):
        return "=".join(f"tb.u{number}.{name}" for number in range(20))

    columns = {everywhere("port.valid"): "0110", everywhere("port.ready"): "0010", everywhere("rst"): "1000"}
    (found,) = checked(tmp_path, cycles_vcd(columns, everywhere("clk")))["interfaces"]
    assert (found["name"], found["clock"], found["reset"]) == ("tb.u0.port.valid", "tb.u0.clk", "tb.u0.rst")


@pytest.mark.parametrize(("flush", "is_noted"), [("001000", True), ("000001", False)])
def test_a_flush_that_met_a_waiting_word_is_noted(tmp_path, cli, flush, is_noted):
    (tmp_path / "dump.vcd").write_text(
        cycles_vcd({"tb.valid": "011100", "tb.ready": "000100", "tb.flush": flush})
    )
    assert ("while flush was" in cli("check", tmp_path / "dump.vcd")[1]) == is_noted


def test_clocks_that_tick_alike_for_long_are_told_apart_once_they_part(tmp_path, block_size):
    early = {time: level for time, level in clock(900).items() if time <= 6000}
    skewed = early | {time + 3: level for time, level in clock(900).items() if time > 6000}
    signals, cycle = link("tb.u.p", 1, 900, fault=800)
    block_size(400)
    result = checked(tmp_path, changes_vcd({"tb.clk": clock(900), "tb.u.clk": skewed} | signals))
    assert (bound(result, "clock"), failing(result)) == (
        {"tb.u.p": "tb.clk"},
        {("data_stable", "tb.u.p"): cycle},
    )


@pytest.mark.parametrize("words", [20, 50, 80, 130, 150])
@pytest.mark.parametrize("divisor", [2, 4, 16])
def test_a_divided_clock_does_not_win(tmp_path, words, divisor):
    """A serialiser takes a word in one cycle of every eight periods of its `sclk`."""
    length = 8 * divisor
    cycles = words * length
    data = [cycle // length % 256 for cycle in range(cycles)]
    data[5 * length + 1] ^= 128
    ready = [int(cycle % length == length - 1) for cycle in range(cycles)]
    columns = {"tb.tx_valid": "1", "tb.tx_ready": ready, "tb.tx_data/8": data}
    columns["tb.sclk"] = [int(cycle % divisor < divisor // 2) for cycle in range(cycles)]
    result = checked(tmp_path, cycles_vcd(columns))
    assert (bound(result, "clock"), failing(result)) == (
        {"tb.tx": "tb.clk"},
        {("data_stable", "tb.tx"): 5 * length + 1},
    )


@pytest.mark.parametrize("other", ["clk_n", "clk2x"])
def test_a_combinational_ready_behind_a_bench_on_the_falling_edge(tmp_path, other):
    valid, ready, data, _ = stream(Random(4), 200)
    sent = {"tb.in_valid": driven(valid, 20, 10), "tb.in_data/8": driven(data, 20, 10)}
    answers = driven([bit and cycle % 3 > 0 for cycle, bit in enumerate(ready)], 20)
    answers = {time: int(bit) for time, bit in answers.items()} | driven(ready, 20, 10)
    copy = clock(400, 10, 5) if other == "clk2x" else {t: 1 - level for t, level in clock(200, 20).items()}
    signals = {f"tb.{other}": copy, "tb.clk": clock(200, 20), "tb.in_ready": answers} | sent
    result = checked(tmp_path, changes_vcd(signals))
    assert (result["status"], bound(result, "clock")) == ("pass", {"tb.in": "tb.clk"})


def test_the_output_of_a_clock_crossing_is_on_the_slow_clock(tmp_path):
    """Its data also changes with the fast clock while valid is low, and so does ready in a reset."""
    valid, ready, data, _ = stream(Random(6), 100)
    signals = {"tb.valid": driven(valid, 50), "tb.ready": driven(ready, 50), "tb.data/8": driven(data, 50)}
    for cycle in (cycle for cycle in range(1, 100) if not valid[cycle]):
        signals["tb.data/8"][50 * cycle - 15] = cycle
    result = checked(tmp_path, changes_vcd({"tb.clk1": clock(500), "tb.clk2": clock(100, 50)} | signals))
    assert (result["status"], bound(result, "clock")) == ("pass", {"tb.valid": "tb.clk2"})


def test_each_of_forty_clocks_in_one_scope_counts(tmp_path):
    periods = {f"tb.{chr(97 + n % 20) * (2 + n // 20)}x": 100 + 2 * n for n in range(40)}
    signals = {f"tb.clk{period}": clock(40, period) for period in periods.values()}
    for name, period in periods.items():
        signals |= link(name, period, 40, period)[0]
    result = checked(tmp_path, changes_vcd(signals))
    assert bound(result, "clock") == {name: f"tb.clk{period}" for name, period in periods.items()}


WAITS_INTO_RESET = {"out_valid": "0011001110", "out_ready": "0000000010"}


@pytest.mark.parametrize("tied", ["0", "1"])
def test_a_tied_reset_gives_way_to_one_that_works(tmp_path, tied):
    columns = {f"tb.model.{name}": values for name, values in WAITS_INTO_RESET.items()}
    result = checked(tmp_path, cycles_vcd(columns | {"tb.model.areset_n": tied, "tb.rst": "1000100000"}))
    assert (result["status"], bound(result, "reset")) == ("pass", {"tb.model.out": "tb.rst"})
    assert [each["name"] for each in result["skipped"]] == ["tb.model.areset_n"]


@pytest.mark.parametrize("joint", ["=", None])
def test_a_bus_model_shares_the_reset_of_the_design_that_it_drives(tmp_path, joint):
    columns = {"tb.model.areset_n": "1", "tb.dut.rst": "1000100000"}
    for name, values in WAITS_INTO_RESET.items():
        names = [f"tb.dut.{name}", f"tb.model.{name.replace('out_', 't')}"]
        columns |= dict.fromkeys([joint.join(names)] if joint else names, values)
    result = checked(tmp_path, cycles_vcd(columns))
    assert (result["status"], bound(result, "reset")) == ("pass", {"tb.model.tvalid": "tb.dut.rst"})


@pytest.mark.parametrize("pulses", [[0] * 20 + [1] * 70, [0, 0, 0, 1] * 25])
def test_the_reset_of_one_state_machine_is_not_the_interfaces(tmp_path, pulses):
    signals, cycle = link("tb.rx", 1, 100, fault=41)
    result = checked(
        tmp_path, changes_vcd({"tb.clk": clock(100), "tb.rx_fsm_reset": driven(pulses)} | signals)
    )
    assert (bound(result, "reset"), failing(result)) == ({"tb.rx": None}, {("data_stable", "tb.rx"): cycle})


@pytest.mark.parametrize(
    ("name", "values", "reset"),
    [("RES", "1000100000", "tb.RES"), ("nRES", "0111011111", "!tb.nRES"), ("res", "0000100000", None)],
)
def test_res_is_a_reset_if_it_starts_as_one(tmp_path, name, values, reset):
    columns = {f"tb.{own}": bits for own, bits in WAITS_INTO_RESET.items()} | {f"tb.{name}": values}
    assert bound(checked(tmp_path, cycles_vcd(columns)), "reset") == {"tb.out": reset}


def test_traffic_under_a_reset_that_never_moves_is_checked(tmp_path):
    signals, cycle = link("tb.p", 1, 60, fault=20)
    result = checked(tmp_path, changes_vcd({"tb.clk": clock(60), "tb.reset": {0: 1}} | signals))
    assert failing(result) == {("data_stable", "tb.p"): cycle}


def test_a_block_that_is_held_in_reset_raises_no_alarm(tmp_path):
    columns = {"tb.a_valid": "0010", "tb.a_ready": "1", "tb.rst": "10", "tb.u.rst": "1"}
    result = checked(tmp_path, cycles_vcd(columns | {"tb.u.valid": "x", "tb.u.ready": "0"}))
    assert result["status"] == "pass"
    assert "tb.u.valid was not checked: it is in reset (tb.u.rst) throughout" in result["warnings"][0]
