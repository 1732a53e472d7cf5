"""Which signals form an interface, and what it is called."""

from random import Random

import pytest
from support import checked, cycles_vcd, failing, stream

VALID, READY, DATA, FAULT = stream(Random(3), 60, fault=30)
GOOD = stream(Random(4), 60)[:3]
OTHER = stream(Random(5), 60)[:3]
NOISE = [Random(cycle).getrandbits(8) for cycle in range(60)]


def named(names, columns, scope="tb"):
    widths = ("", "", "/8")
    return {
        f"{scope}.{name}{width}": column
        for name, width, column in zip(names.split(), widths, columns, strict=False)
    }


@pytest.mark.parametrize(
    ("names", "interface"),
    [
        ("s_axis_tvalid s_axis_tready s_axis_tdata", "tb.s_axis"),
        ("M_AXI_WVALID M_AXI_WREADY M_AXI_WDATA", "tb.M_AXI_W"),
        ("valid_i ready_o data_i", "tb.valid_i"),
        ("i_vld i_rdy i_dat", "tb.i"),
        ("i_valid o_ready i_data", "tb.i"),
        ("rx_valid_o rx_ready_i rx_data_o", "tb.rx"),
        ("InValid InReady InData", "tb.In"),
        ("outvalid outready outdata", "tb.out"),
        ("req_val req_rdy req_msg", "tb.req"),
        ("in_valid in_ready data_in", "tb.in"),
        ("valid_out ready_in dout", "tb.valid_out"),
        ("pixel_valid pixel_ready pixel", "tb.pixel"),
        ("rsp_valid rsp_ready rsp_rdata", "tb.rsp"),
        ("bus.valid bus.ready bus.data", "tb.bus.valid"),
        ("src.valid src.ready src.payload.colour", "tb.src.valid"),
        ("axi_req.w_valid axi_resp.w_ready axi_req.w.data", "tb.axi_req.w"),
        ("fw.valid fw_ready fw.data", "tb.fw.valid"),
        ("cmd_i.valid cmd_ready_o cmd_i.data", "tb.cmd_i.valid"),
        ("tx_valid tx_ready tx_byte", "tb.tx"),
        ("dma_pvld dma_prdy dma_pd", "tb.dma_p"),
        ("ch_valid(2) ch_ready(2) ch_data(2)", "tb.ch(2)"),
        ("source_valid0 source_ready0 source_payload_data0", "tb.source_valid0"),
        ("u/gen/tx_tvalid u/gen/tx_tready u/gen/tx_tdata", "tb.u.gen.tx"),
    ],
)
def test_the_usual_spellings(tmp_path, names, interface):
    result = checked(tmp_path, cycles_vcd(named(names, (VALID, READY, DATA))))
    assert failing(result) == {("data_stable", interface): FAULT}


def test_active_low_names(tmp_path):
    columns = [1 - bit for bit in VALID], [1 - bit for bit in READY], DATA
    result = checked(tmp_path, cycles_vcd(named("tx_valid_n tx_ready_n tx_data", columns)))
    assert list(failing(result).values()) == [FAULT]


def test_packed_lanes(tmp_path):
    pack = [
        [low | high << shift for low, high in zip(*pair, strict=True)]
        for *pair, shift in zip(GOOD, (VALID, READY, DATA), (1, 1, 8), strict=True)
    ]
    trace = cycles_vcd(dict(zip(["tb.s_tvalid/2", "tb.s_tready/2", "tb.s_tdata/16"], pack, strict=True)))
    result = checked(tmp_path, trace)
    assert failing(result) == {("data_stable", "tb.s[1]"): FAULT}
    assert result["interfaces"][1]["signals"]["tdata"] == "tb.s_tdata[15:8]"
    assert checked(tmp_path, trace, interfaces="tb.s[0]")["status"] == "pass"


@pytest.mark.parametrize(
    "neighbours",
    [
        {"tb.m_level/8": NOISE},
        {"tb.m_addr/8": GOOD[2], "tb.m_rdata/8": NOISE},
        {"tb.m_we": [0], "tb.m_wdata/8": NOISE},
        {"tb.m_wstrb/2": [1], "tb.m_wdata/16": [value << 8 for value in NOISE]},
        {"tb.m_valid_next": OTHER[0], "tb.m_ready_next": READY, "tb.m_data_reg/8": NOISE},
        {"tb.M_VALID": OTHER[0], "tb.M_READY": OTHER[1], "tb.M_DATA/8": OTHER[2]},
    ],
)
def test_neighbours_raise_no_alarm(tmp_path, neighbours):
    result = checked(tmp_path, cycles_vcd(named("m_valid m_ready m_data", GOOD) | neighbours))
    assert (result["status"], result["warnings"]) == ("pass", [])


def test_a_guessed_payload_only_warns(tmp_path):
    trace = cycles_vcd(named("m_valid m_ready m_colour", (VALID, READY, DATA)))
    assert failing(checked(tmp_path, trace), "warn") == {("data_stable", "tb.m"): FAULT}
    assert failing(checked(tmp_path, trace, bind={"data": "m_colour"})) == {("data_stable", "tb.m"): FAULT}


@pytest.mark.parametrize("shares_codes", [True, False])
def test_aliases_are_one_interface_with_all_their_payload(tmp_path, shares_codes):
    if shares_codes:
        wires = {"tb.a_valid=tb.u.in_valid": VALID, "tb.a_ready=tb.u.in_ready": READY}
    else:
        wires = named("a_valid a_ready", (VALID, READY)) | named("in_valid in_ready", (VALID, READY), "tb.u")
    trace = cycles_vcd(wires | {"tb.a_last": [0], "tb.u.in_data/8": DATA})
    result = checked(tmp_path, trace)
    assert [(each["name"], each["aliases"]) for each in result["interfaces"]] == [("tb.a", ["tb.u.in"])]
    assert failing(result) == {("data_stable", "tb.a"): FAULT}
    assert checked(tmp_path, trace, interfaces="u.in")["status"] == "fail"


def test_signals_that_part_late_are_two_interfaces(tmp_path, block_size):
    late = [*GOOD[0][:-6], *"110000"]
    ready = [*GOOD[1][:-6], *"100000"]
    columns = named("a_valid a_ready", ([*late[:-5], 0], ready)) | named("b_valid b_ready", (late, ready))
    block_size(50)
    assert failing(checked(tmp_path, cycles_vcd(columns))) == {("valid_hold", "tb.b"): 56}


def test_a_wire_of_a_bus_forms_no_other_pair(tmp_path):
    columns = named("m_axis_tvalid m_axis_tready", GOOD) | named(
        "read_valid read_ready", (GOOD[0], READY), "tb.u"
    )
    result = checked(tmp_path, cycles_vcd(columns))
    assert (result["status"], [each["name"] for each in result["interfaces"]]) == ("pass", ["tb.m_axis"])


@pytest.mark.parametrize(
    "names", ["i_valid o_ready i_data,o_valid i_ready o_data", "i_vld i_rdy i_dat,o_vld o_rdy o_dat"]
)
def test_rival_pairings(tmp_path, names):
    inputs, outputs = names.split(",")
    correct = cycles_vcd(named(inputs, GOOD) | named(outputs, OTHER))
    result = checked(tmp_path, correct)
    assert result["status"] == "pass"
    assert [each["signals"]["ready"] for each in result["interfaces"]] == [
        f"tb.{half.split()[1]}" for half in (inputs, outputs)
    ]
    assert all(half.split()[1] in result["warnings"][0] for half in (inputs, outputs))
    assert checked(tmp_path, correct, interfaces="tb.o")["status"] == "pass"
    faulty = cycles_vcd(named(inputs, GOOD) | named(outputs, (VALID, READY, DATA)))
    assert failing(checked(tmp_path, faulty)) == {("data_stable", "tb.o"): FAULT}


def test_an_alias_settles_rival_pairings(tmp_path):
    columns = named("i_valid o_ready", GOOD, "tb.u") | named("o_valid i_ready", OTHER, "tb.u")
    result = checked(tmp_path, cycles_vcd(columns | named("a_valid a_ready", GOOD)))
    assert ([each["name"] for each in result["interfaces"]], result["warnings"]) == (["tb.a", "tb.u.o"], [])


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        (named("io_x_valid io_x_ready io_x_bits_data", (VALID, READY, DATA)), "tb.io_x"),
        (named("iBusRsp_valid iBusRsp_ready iBusRsp_payload", (VALID, READY, DATA)), "tb.iBusRsp"),
        (named("a_valid a_ready a_opcode", (VALID, READY, DATA)), "tb.a"),
        (named("co_valid co_ready", (VALID, [0])) | named("m_valid m_ready", GOOD), "tb.co"),
    ],
)
def test_doubtful_pairs_warn_until_they_are_named(tmp_path, columns, name):
    result = checked(tmp_path, cycles_vcd(columns))
    assert (result["status"], {interface for _, interface in failing(result, "warn")}) == ("pass", {name})
    assert checked(tmp_path, cycles_vcd(columns), interfaces=name)["status"] == "fail"


def test_a_lone_pair_that_never_transfers_is_checked_in_full(tmp_path):
    assert checked(tmp_path, cycles_vcd(named("co_valid co_ready", (VALID, [0]))))["status"] == "fail"


def test_binding_by_hand(tmp_path):
    pins = {
        "tb.D1": VALID,
        "tb.full": [1 - bit for bit in READY],
        "tb.D3": [value & 1 for value in DATA],
        "tb.D4": [0],
    }
    bind = {"valid": "D1", "ready": "!full", "data": "{D4,D3}"}
    assert failing(checked(tmp_path, cycles_vcd(pins, "tb.D0"), bind=bind)) == {
        ("data_stable", "tb.D1"): FAULT
    }


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"interfaces": "tb.u.m_axsi"}, "Did you mean tb.u.m_axis"),
        ({"scope": "tb.uu"}, "Did you mean tb.u"),
        ({"clock": "clck"}, "Did you mean tb.clk"),
        ({"reset": "!m_axis_tlsat"}, "Did you mean tb.u.m_axis_t"),
        ({"sample_after": "m_axis_tredy"}, "Did you mean tb.u.m_axis_tready"),
        ({"bind": {"vaild": "clk"}}, "Did you mean valid"),
        ({"bind": {"ready": "m_axis_tdata"}}, "is 8 bits wide, and ready takes 1"),
        ({"rules": "valid_redy"}, "Did you mean valid_ready"),
        ({"params": {"MAXWAIT": 1}}, "Did you mean MAX_WAIT"),
        ({"dut": "master"}, "Choose "),
    ],
)
def test_a_misspelt_name_gets_advice(tmp_path, options, advice):
    trace = cycles_vcd(named("m_axis_tvalid m_axis_tready m_axis_tdata", GOOD, "tb.u"))
    assert advice in checked(tmp_path, trace, **options)["error"]


def test_naming_a_pair_whose_rivals_have_rivals_elsewhere(tmp_path):
    wires = {"tb.a_valid=tb.u.o_valid": GOOD[0], "tb.a_ready=tb.u.i_ready": GOOD[1]}
    wires |= {"tb.u.i_valid=tb.b_valid": OTHER[0], "tb.u.o_ready=tb.b_ready": OTHER[1]}
    result = checked(
        tmp_path, cycles_vcd(wires | named("c_valid c_ready", (VALID, READY), "tb.v")), scope="tb.v"
    )
    assert [each["name"] for each in result["interfaces"]] == ["tb.v.c"]


def test_payload_whose_prefix_has_a_role_word_is_no_handshake(tmp_path):
    first = named("pipe_valid_in_valid pipe_valid_in_ready pipe_valid_in_data", (VALID, READY, DATA))
    second = named("pipe_ready_in_valid pipe_ready_in_ready pipe_ready_in_data", OTHER)
    result = checked(tmp_path, cycles_vcd(first | second))
    assert [each["name"] for each in result["interfaces"]] == ["tb.pipe_valid_in", "tb.pipe_ready_in"]
    assert failing(result) == {("data_stable", "tb.pipe_valid_in"): FAULT}


def test_streams_named_i_and_o_are_no_rivals(tmp_path):
    columns = named("i__valid i__ready i__payload", (VALID, READY, DATA))
    result = checked(tmp_path, cycles_vcd(columns | named("o__valid o__ready o__payload", OTHER)))
    assert (failing(result), result["warnings"]) == ({("data_stable", "tb.i"): FAULT}, [])


@pytest.mark.parametrize(
    "neighbours",
    [
        named("wr_data_valid wr_data_ready wr_data", OTHER),
        named("wr_payload_tvalid wr_payload_tready wr_payload_tdata", OTHER),
        {"tb.wr_data_valid": OTHER[0], "tb.wr_data/8": NOISE},
    ],
)
def test_what_has_a_handshake_of_its_own_is_no_payload(tmp_path, neighbours):
    result = checked(
        tmp_path, cycles_vcd(named("wr_valid wr_ready wr_addr", (VALID, READY, DATA)) | neighbours)
    )
    assert failing(result) == {("data_stable", "tb.wr"): FAULT}


def test_a_valid_named_after_the_data_does_not_take_it_away(tmp_path):
    columns = named("m_valid m_ready m_data", (VALID, READY, DATA)) | {"tb.m_data_valid": VALID}
    assert failing(checked(tmp_path, cycles_vcd(columns))) == {("data_stable", "tb.m"): FAULT}


@pytest.mark.parametrize(
    ("data", "stray"),
    [("tx_data", "tx_bits"), ("tx_data", "tx_bits_left"), ("tx_payload", "tx_payload_next")],
)
def test_a_counter_or_a_copy_is_no_field_of_the_payload(tmp_path, data, stray):
    columns = named(f"tx_valid tx_ready {data}", (VALID, READY, DATA)) | {f"tb.{stray}/8": NOISE}
    assert failing(checked(tmp_path, cycles_vcd(columns))) == {("data_stable", "tb.tx"): FAULT}


def test_a_valid_without_a_ready_is_not_blamed_for_its_rivals_fault(tmp_path):
    columns = named("i_valid o_ready i_data", (VALID, READY, DATA))
    columns |= {"tb.o_valid": [value & 1 for value in NOISE], "tb.o_data/8": NOISE}
    assert failing(checked(tmp_path, cycles_vcd(columns))) == {("data_stable", "tb.i"): FAULT}
