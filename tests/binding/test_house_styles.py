"""Handshakes, payloads and resets as other libraries and schools name them."""

from random import Random

import pytest
from support import checked, cycles_vcd, failing, stream

from traceguard.protocols.elaboration import RULES_FOLDER

*FAULTY, FAULT = stream(Random(3), 120, fault=30)
GOOD = stream(Random(4), 120)[:3]
OTHER = stream(Random(5), 120)[:3]
COUNTER = list(range(120))


def named(names, columns, scope="tb"):
    return {
        f"{scope}.{name}{width}": column
        for name, width, column in zip(names.split(), ("", "", "/8"), columns, strict=False)
    }


def pairs(result):
    return [[each["signals"][role][3:] for role in ("valid", "ready")] for each in result["interfaces"]]


@pytest.mark.parametrize(
    ("names", "interface"),
    [
        ("v_o ready_i data_o", "tb.v_o"),
        ("v_i ready_and_o data_i", "tb.v_i"),
        ("valid_o ready_and_i data_o", "tb.valid_o"),
        ("cmd_v_o cmd_ready_and_i cmd_o", "tb.cmd"),
        ("cmd_valid_v cmd_ready_v cmd_data_v", "tb.cmd_valid_v"),
        ("Valid_SO Ready_SI Data_DO", "tb.Valid_SO"),
        ("InValid_SI InReady_SO InData_DI", "tb.In"),
        ("outvalid_so outready_si outdata_do", "tb.out"),
        ("BValid_SO BReady_SI BId_DO", "tb.B"),
        ("ValidxSO ReadyxSI DataxDO", "tb.ValidxSO"),
        ("validxso readyxsi dataxdo", "tb.validxso"),
        ("Valid_S Ready_S Data_D", "tb.Valid_S"),
        ("ax_valid_si ax_ready_si ax_data_si", "tb.ax_valid_si"),  # a slave interface
        ("out_valid_r out_ready out_data_r", "tb.out_valid_r"),
        ("out_valid_q out_ready_i out_data_q", "tb.out_valid_q"),
    ],
)
def test_a_fault_is_found_under_these_names(tmp_path, names, interface):
    assert failing(checked(tmp_path, cycles_vcd(named(names, FAULTY)))) == {("data_stable", interface): FAULT}
    assert checked(tmp_path, cycles_vcd(named(names, GOOD)))["status"] == "pass"


@pytest.mark.parametrize(
    "names",
    [
        "v ready",  # an overflow flag
        "alu_v alu_ready",
        "v_o ready_o",
        "div_o div_ready_i",
        "div_o di_ready_i",
        "fifo_v_lo fifo_ready_lo",  # two outputs of one instance
        "valid_reg ready",
        "out_valid_next out_ready",
        "out_valid_r out_ready_r",
        "skid_valid_q skid_ready",
        "in_valid in_ready_reg",
        "m_valid_r m_ready_o",
    ],
)
def test_these_names_are_no_handshake(tmp_path, names):
    columns = named("m_valid m_ready", GOOD) | named(names, (OTHER[0], FAULTY[1]))
    assert pairs(checked(tmp_path, cycles_vcd(columns))) == [["m_valid", "m_ready"]]


@pytest.mark.parametrize(
    ("names", "other"),
    [
        ("i_valid o_ready i_data", "i_rdy"),
        ("x_valid_i x_ready x_data_i", "x_rdy_o"),
        ("x_valid_o x_ready x_data_o", "x_yumi_i"),
        ("fw.valid fw_ready fw.data", "fw_v"),
    ],
)
def test_a_less_likely_name_does_not_disturb_a_pair(tmp_path, names, other):
    result = checked(tmp_path, cycles_vcd(named(names, FAULTY) | {f"tb.{other}": OTHER[1]}))
    assert (pairs(result), list(failing(result).values())) == ([names.split()[:2]], [FAULT])


def test_wires_that_are_called_valid_and_ready_hold_behind_a_yumi_too(tmp_path):
    columns = named("v_o=tb.u.out_valid yumi_i=tb.u.out_ready data_o=tb.u.out_data", FAULTY)
    assert failing(checked(tmp_path, cycles_vcd(columns))) == {("data_stable", "tb.u.out"): FAULT}


def test_a_pack_may_name_a_role_with_one_letter(tmp_path):
    pack = tmp_path / "terse.sv"
    pack.write_text((RULES_FOLDER / "valid_ready.sv").read_text().replace("valid vld val v", "v"))
    assert checked(tmp_path, cycles_vcd(named("v ready data", FAULTY)), rules=[pack])["status"] == "fail"


@pytest.mark.parametrize(("v", "taker"), [("v", "ready_i"), ("v", "ready_and_i"), ("valid", "yumi_i")])
def test_both_ports_of_a_basejump_module(tmp_path, v, taker):
    columns = named(f"{v}_i ready_o data_i", GOOD) | named(f"{v}_o {taker} data_o", OTHER)
    result = checked(tmp_path, cycles_vcd(columns))
    assert (sorted(pairs(result)), result["warnings"]) == ([[f"{v}_i", "ready_o"], [f"{v}_o", taker]], [])


@pytest.mark.parametrize("taker", ["yumi_i", "ready_then_i"])
def test_yumi_and_ready_then_valid_have_no_hold_rule(tmp_path, taker):
    trace = cycles_vcd(named(f"v_o {taker} data_o", FAULTY))
    assert failing(checked(tmp_path, trace), "warn") == {("data_stable", "tb.v_o"): FAULT}
    assert checked(tmp_path, trace, interfaces="v_o")["status"] == "fail"


def test_a_valid_that_a_yumi_answers_has_no_hold_rule_further_on(tmp_path):
    valid, ready, data = FAULTY
    columns = {
        "tb.arbiter.v_o=tb.fifo.v_i": valid,
        "tb.arbiter.yumi_i": [v & r for v, r in zip(valid, ready, strict=True)],
        "tb.fifo.ready_o": ready,
        "tb.fifo.data_i/8": data,
    }
    assert failing(checked(tmp_path, cycles_vcd(columns)), "warn") == {("data_stable", "tb.fifo.v_i"): FAULT}


@pytest.mark.parametrize(("beside", "count"), [("x_yumi_li", 1), ("x_valid_hi", 2)])
def test_lo_is_an_instances_output_only_beside_an_li(tmp_path, beside, count):
    columns = named("m_valid m_ready", GOOD) | named("x_valid_lo x_ready_lo", OTHER) | {f"tb.{beside}": [0]}
    assert len(pairs(checked(tmp_path, cycles_vcd(columns)))) == count


@pytest.mark.parametrize(("flush", "failures"), [("001000000", [7]), ("001000100", [])])
def test_a_flush_excuses_an_alias_that_has_id_codes_of_its_own(tmp_path, flush, failures):
    wires = "011010100", "000010000"
    columns = named("b_valid b_ready", wires) | named("out_valid out_ready", wires, "tb.u")
    result = checked(tmp_path, cycles_vcd(columns | {"tb.u.flush": flush}))
    assert list(failing(result).values()) == failures


@pytest.mark.parametrize(
    ("name", "pulse"),
    [("Flush_SI", "001000"), ("FlushxSI", "001000"), ("rstxrbi", "010111"), ("RstxRI", "101000")],
)
def test_flushes_and_resets_in_the_zurich_style(tmp_path, name, pulse):
    columns = {"tb.Valid_SO": "011010", "tb.Ready_SI": "000010", f"tb.{name}": pulse}
    assert checked(tmp_path, cycles_vcd(columns))["status"] == "pass"


@pytest.mark.parametrize(
    ("clocks", "resets", "level"),
    [
        ("clka clkb", "rstna rstnb", 0),
        ("CLKA CLKB", "RSTNA RSTNB", 0),
        ("clka clkb", "rstan rstbn", 0),
        ("clka clkb", "rsta rstb", 1),
        ("clka clkb", "reseta_n resetb_n", 0),
        ("clk1 clk2", "resetn1 resetn2", 0),
        ("clk0 clk1", "rst0n rst1n", 0),
        ("clkwr clkrd", "rstnwr rstnrd", 0),
        ("clktx clkrx", "resettx resetrx", 1),
        ("clkcore clkbus", "rstncore rstnbus", 0),
        ("clkin clkout", "rstnin rstnout", 0),
    ],
)
@pytest.mark.parametrize("side", [0, 1])
def test_each_clock_has_the_reset_with_its_label(tmp_path, clocks, resets, level, side):
    own, other = resets.split()[side], resets.split()[1 - side]
    columns = {
        "tb.valid": "000111101100",
        "tb.ready": "000100000100",
        f"tb.{own}": [int(bit) ^ 1 ^ level for bit in "110000100000"],
        f"tb.{other}": [int(bit) ^ 1 ^ level for bit in "100000000000"],
    }
    result = checked(tmp_path, cycles_vcd(columns, f"tb.{clocks.split()[side]}"))
    assert (result["status"], result["interfaces"][0]["reset"]) == ("pass", f"{'' if level else '!'}tb.{own}")


@pytest.mark.parametrize("name", ["resetout", "u.resetout", "u.rstd", "u.rsta", "u.wrstd", "u.presetd"])
def test_a_joined_label_that_is_not_the_clocks_yields_to_a_plain_reset(tmp_path, name):
    columns = named("out_valid out_ready", ("000100", "000001"), "tb.u" if "." in name else "tb")
    result = checked(tmp_path, cycles_vcd(columns | {"tb.rst": "10", f"tb.{name}": "000110"}))
    assert (result["status"], result["interfaces"][0]["reset"]) == ("fail", "tb.rst")


@pytest.mark.parametrize(
    "name", ["rstnxt", "rstart", "rstate", "rstrb", "rstop", "rstnext", "bursta", "resets"]
)
def test_words_that_only_begin_like_a_reset(tmp_path, name):
    result = checked(tmp_path, cycles_vcd({"tb.valid": "0101", "tb.ready": "0001", f"tb.{name}": "0110"}))
    assert (result["status"], result["interfaces"][0]["reset"]) == ("fail", None)


@pytest.mark.parametrize(
    "columns",
    [
        named("valid ready data", GOOD) | {"tb.addr/8": COUNTER},
        named("m_valid m_ready", GOOD)
        | named("src_valid src_ready src_data", ([1], OTHER[1], COUNTER), "tb.u"),
    ],
    ids=["an address", "an inner source that is always valid"],
)
def test_a_counter_that_ignores_ready_fails_although_it_does_so_in_every_stall(tmp_path, columns):
    assert checked(tmp_path, cycles_vcd(columns | {"tb.rst": "10"}))["status"] == "fail"


@pytest.mark.parametrize("size", [8, 1 << 20])
@pytest.mark.parametrize(
    ("rst_n", "valid", "warns"),
    [("011xxx11", "01011001", True), ("011xxx11", "010xxx01", False), ("xxx01111", "01000001", False)],
)
def test_traffic_under_a_reset_that_has_turned_unknown_is_reported(
    tmp_path, block_size, size, rst_n, valid, warns
):
    block_size(size)
    trace = cycles_vcd({"tb.rst_n": rst_n, "tb.valid": valid, "tb.ready": "01000001"})
    result = checked(tmp_path, trace)
    assert (result["status"], any("(!tb.rst_n) was x or z" in each for each in result["warnings"])) == (
        "pass",
        warns,
    )
    assert not warns or checked(tmp_path, trace, reset="rst_n === 0")["status"] == "fail"
