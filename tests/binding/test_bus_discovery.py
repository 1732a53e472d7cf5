"""Which signals form a bus, and what becomes of its aliases."""

import pytest
from bus_cases import FAULTS, LEAD, bus_vcd
from support import ROOT, checked, cycles_vcd, failing

LITE_FAULT = "arvalid | rvalid | rvalid |"
FROM_SUBORDINATE = (
    "awready",
    "wready",
    "arready",
    "bvalid",
    "bresp",
    "rvalid",
    "rdata",
    "rresp",
    "ack",
    "err",
    "dat_r",
    "tready",
    "hreadyout",
    "hrdata",
    "hresp",
    "pready",
    "prdata",
    "pslverr",
)


def split(name):
    """`awvalid` gives aw and valid."""
    size = 2 if name.startswith("a") else 1
    return name[:size], name[size:]


def struct(name):
    half = "axi_resp" if name in FROM_SUBORDINATE else "axi_req"
    channel, field = split(name)
    return f"tb.{half}.{channel}{'_' if field in ('valid', 'ready') else '.'}{field}"


@pytest.mark.parametrize(
    ("spell", "name"),
    [
        (lambda name: f"tb.S00_AXI_{name.upper()}", "tb.S00_AXI"),
        (lambda name: f"tb.bus.{name}", "tb.bus.awvalid"),
        (lambda name: f"tb.s_{name}_{'o' if name in FROM_SUBORDINATE else 'i'}", "tb.s"),
        (lambda name: "tb.io_{}_{}".format(*split(name)).replace("_addr", "_bits_addr"), "tb.io"),
        (lambda name: "tb.Axi" + "".join(map(str.title, split(name))), "tb.Axi"),
        (struct, "tb.axi"),
        (lambda name: struct(name).replace("req.", "reqs[1].").replace("resp.", "resps[1]."), "tb.axi[1]"),
        (lambda name: "tb.axi.{}.{}".format(*split(name)), "tb.axi.aw.valid"),
        (lambda name: "tb.io.{}.{}".format(*split(name)).replace(".addr", ".bits.addr"), "tb.io.aw.valid"),
        (lambda name: "tb.axi_{}_{}".format(*split(name)).replace("_addr", "_chan.addr"), "tb.axi"),
        (lambda name: "tb.axi__{}__{}".format(*split(name)), "tb.axi"),
    ],
)
def test_spellings_of_axi(tmp_path, spell, name):
    result = checked(tmp_path, bus_vcd("axi_lite", LITE_FAULT, spell=spell))
    assert failing(result) == {("read_needs_address", name): LEAD + 2}
    assert [len(found["signals"]) for found in result["interfaces"]] == [17]


@pytest.mark.parametrize(
    "spell",
    [
        lambda name: f"tb.wb_{name[:3]}_{'o' if name in FROM_SUBORDINATE else 'i'}",
        lambda name: f"tb.{'i' if name in FROM_SUBORDINATE else 'o'}_wb_{name[:3]}",
        lambda name: f"tb.wb_{'s2m' if name in FROM_SUBORDINATE else 'm2s'}_{name[:3]}",
        lambda name: f"tb.wb_{name[:3]}{'o' if name in FROM_SUBORDINATE else 'i'}",
        lambda name: "tb.iBus_" + name.upper().replace("DAT_W", "DAT_MOSI").replace("DAT_R", "DAT_MISO"),
    ],
)
def test_directions_tell_wishbones_write_data_from_its_read_data(tmp_path, spell):
    script = "cyc stb we | cyc stb we dat_r=1 | cyc stb we dat_w=1 ack |"
    assert list(failing(checked(tmp_path, bus_vcd("wishbone", script, spell=spell))).values()) == [LEAD + 2]


def test_completers_share_all_but_their_select(tmp_path):
    script = "psel=1 | psel=1 penable | psel=2 | psel=2 penable paddr=1 |"
    assert failing(checked(tmp_path, bus_vcd("apb", script, "psel/2"))) == {
        ("data_stable", "tb.m[1]"): LEAD + 3
    }


@pytest.mark.parametrize("shares_codes", [True, False])
def test_views_of_a_bus_and_pairs_on_its_wires_are_not_reported_again(tmp_path, shares_codes):
    wires = {"arvalid": "01000", "arready": "1", "rvalid": "00111", "rready": "11011", "rlast": "00001"}
    columns = {
        "tb.rst": "10",
        "tb.m_arlen/8": [1],
        "tb.u.skid_data/8": [0, 0, 0, 1],
        "tb.m_awvalid": "0",
        "tb.m_awready": "1",
    }
    for role, values in wires.items():
        inner = [f"tb.u.s_{role}"] * (role != "rlast") + [f"tb.u.skid_{role[1:]}"] * (
            role in ("rvalid", "rready")
        )
        paths = [f"tb.m_{role}", *inner]
        columns |= dict.fromkeys(["=".join(paths)] if shares_codes else paths, values)
    result = checked(tmp_path, cycles_vcd(columns), reset="rst")
    assert [(found["name"], found["aliases"]) for found in result["interfaces"]] == [("tb.m", ["tb.u.s"])]
    assert failing(result) == {("r.data_stable", "tb.m"): 3, ("request_after_reset", "tb.m"): 1}


def test_a_bus_is_chosen_whole_and_a_channel_as_a_pair(tmp_path):
    trace = bus_vcd("axi_lite", LITE_FAULT)
    for options, found in (
        ({"interfaces": "m"}, [("axi_lite", 3)]),
        ({"rules": "axi4"}, [("axi4", 3)]),
        ({"rules": ["axi4", "axi_lite"]}, [("axi_lite", 3)]),
        ({"interfaces": "m_r"}, [("valid_ready", 2)]),
    ):
        assert [
            (i["protocol"], i["transfers"]) for i in checked(tmp_path, trace, **options)["interfaces"]
        ] == found
    assert len(checked(tmp_path, trace, rules="valid_ready")["interfaces"]) == 5
    assert "Did you mean awaddr" in checked(tmp_path, trace, bind={"awadr": "clk"})["error"]
    assert "Looked for signals named psel" in checked(tmp_path, trace, rules="apb")["error"]


def test_binding_a_bus_by_hand(tmp_path):
    trace = cycles_vcd({"tb.cs": "0110", "tb.en": "0110", "tb.busy": "0"})
    result = checked(tmp_path, trace, bind={"psel": "cs", "penable": "en", "pready": "!busy"})
    assert failing(result) == {("setup_first", "tb.cs"): 1, ("access_ends", "tb.cs"): 2}


def test_a_copy_of_a_bus_pack_is_a_pack(tmp_path):
    source = (ROOT / "rules" / "apb.sv").read_text()
    (tmp_path / "mine.sv").write_text(source.replace("setup_first", "my_rule"))
    result = checked(tmp_path, bus_vcd("apb", FAULTS["apb"]["setup_first"]), rules=tmp_path / "mine.sv")
    assert failing(result) == {("my_rule", "tb.m"): LEAD}


def test_an_undriven_stream_without_a_ready_only_warns(tmp_path):
    used = {"tb.rst": "10", "tb.m_tvalid": "0010", "tb.m_tdata/8": [1]}
    result = checked(tmp_path, cycles_vcd(used | {"tb.spare_tvalid": "z", "tb.spare_tdata/8": ["z"]}))
    assert (result["status"], failing(result, "warn")) == ("pass", {("valid_known", "tb.spare"): 1})


def in_halves(sending, answering):
    return lambda name: f"tb.{answering if name in FROM_SUBORDINATE else sending}{name}"


@pytest.mark.parametrize(
    ("sending", "answering", "name"),
    [
        ("bus_m2s.", "bus_s2m.", "tb.bus"),
        ("bus_req_o.", "bus_rsp_i.", "tb.bus"),
        ("bus_req_i.", "bus_rsp_i.", "tb.bus"),
        ("sBusMaster.", "sBusSlave.", "tb.sBus"),
        ("mbusmasters[2].", "mbusslaves[2].", "tb.mbus[2]"),
        ("bus_h.", "bus_d.", "tb.bus"),
        ("busi.", "buso.", "tb.bus"),
        ("bus_m2s.read.", "bus_s2m.read.", "tb.bus.read"),
        ("bus_req_", "bus_resp_", "tb.bus"),
        ("bus_in_", "bus_out_", "tb.bus"),
    ],
)
@pytest.mark.parametrize(
    ("pack", "script"),
    [
        ("axi_stream", "tvalid tready=0 | tvalid tready=0 | tvalid tdata=1 |"),
        ("apb", "psel | psel penable pready=0 | psel penable paddr=1 |"),
        ("wishbone", "cyc stb we | cyc stb we | cyc stb we ack dat_w=1 |"),
    ],
)
def test_the_halves_of_a_bus_are_one_bus(tmp_path, sending, answering, name, pack, script):
    result = checked(tmp_path, bus_vcd(pack, script, spell=in_halves(sending, answering)))
    assert failing(result) == {("data_stable", name): LEAD + 2}
    assert [(found["protocol"], found["transfers"]) for found in result["interfaces"]] == [(pack, 1)]


@pytest.mark.parametrize(
    "structs",
    [
        "s_req s_rsp m_req m_rsp",
        "slv_req slv_rsp mst_req mst_rsp",
        "x_in_req x_in_rsp x_out_req x_out_rsp",
        "x_req_i x_rsp_o x_req_o x_rsp_i",
        "sAxisMaster sAxisSlave mAxisMaster mAxisSlave",
    ],
)
def test_each_half_finds_its_own_other_half(tmp_path, structs):
    first, its_answer, second, other_answer = (f"tb.{name}" for name in structs.split())
    columns = {
        f"{other_answer}.tready": "00100",
        f"{first}.tvalid": "01110",
        f"{second}.tvalid": "01100",
        f"{its_answer}.tready": "00010",
    }
    found = checked(tmp_path, cycles_vcd(columns))["interfaces"]
    assert len({each["name"] for each in found}) == 2
    assert {each["signals"]["tvalid"]: each["signals"]["tready"] for each in found} == {
        f"{first}.tvalid": f"{its_answer}.tready",
        f"{second}.tvalid": f"{other_answer}.tready",
    }


@pytest.mark.parametrize("label", ["S", "M0", "I", "D", "DBG", "s"])
@pytest.mark.parametrize(
    ("pack", "rule"), [("ahb_lite", "aligned"), ("apb", "setup_first"), ("axi4", "read_length")]
)
def test_a_port_may_be_told_by_letters_right_after_each_role(tmp_path, pack, rule, label):
    script, case = FAULTS[pack][rule], str.lower if label.islower() else str.upper
    result = checked(tmp_path, bus_vcd(pack, f"{script} |", spell=lambda name: f"tb.{case(name)}{label}"))
    assert [(broken, cycle - LEAD) for (broken, _), cycle in failing(result).items()] == [
        (rule, script.count("|"))
    ]


@pytest.mark.parametrize(
    ("pack", "role", "name"),
    [
        ("axi4", "rid", "r_param_id"),
        ("axi4", "awid", "aw_param_id"),
        ("apb", "pslverr", "PSLVERROR"),
        ("wishbone", "dat_w", "dat_ms"),
        ("wishbone", "dat_r", "dat_s"),
        ("avalon_mm", "burstcount", "burst_cnt"),
        ("avalon_mm", "readdatavalid", "rdata_valid"),
    ],
)
def test_other_names_for_a_role(tmp_path, pack, role, name):
    trace = bus_vcd(pack, "|", spell=lambda own: f"tb.m_{name if own == role else own}")
    assert checked(tmp_path, trace)["interfaces"][0]["signals"][role] == f"tb.m_{name}"


@pytest.mark.parametrize("name", ["ready", "waitRequestn", "waitrequest_n"])
def test_avalons_waitrequest_may_be_inverted(tmp_path, name):
    script = "read | read | read waitrequest address=1 | readdatavalid |"
    trace = bus_vcd("avalon_mm", script, spell=lambda own: f"tb.m_{own.replace('waitrequest', name)}")
    result = checked(tmp_path, trace)
    assert (failing(result), result["interfaces"][0]["transfers"]) == ({("data_stable", "tb.m"): LEAD + 2}, 1)


def test_a_stream_with_st_sop_is_avalon_and_may_have_a_ready_latency(tmp_path):
    columns = {"valid": "0011100", "ready": "1110000", "sop": "0010000", "eop": "0000100", "data/8": range(7)}
    result = checked(tmp_path, cycles_vcd({f"tb.rx_st_{name}": values for name, values in columns.items()}))
    assert (result["status"], result["interfaces"][0]["protocol"]) == ("pass", "avalon_st")


@pytest.mark.parametrize(
    "spell", [in_halves("ahbsi.", "ahbso."), lambda name: f"tb.{name}_{'io'[name in FROM_SUBORDINATE]}"]
)
def test_a_second_hready_is_the_subordinates_own(tmp_path, spell):
    """The manager cancels its transfer after an error from another subordinate."""
    script = "hsel=0 htrans=2 | hready=0 htrans=2 | htrans=0 |"
    trace = bus_vcd(
        "ahb_lite", script, "hsel=1 hreadyout=1", spell=lambda name: spell(name).replace("out", "")
    )
    result = checked(tmp_path, trace)
    assert (result["status"], "hreadyout" in result["interfaces"][0]["signals"]) == ("pass", True)


def test_includes_and_defines_reach_a_bus_pack(tmp_path):
    source = (ROOT / "rules" / "apb.sv").read_text()
    (tmp_path / "mine.sv").write_text('`include "mine.svh"\n' + source.replace("setup_first", "`RULE"))
    (folder := tmp_path / "headers").mkdir()
    (folder / "mine.svh").write_text("`define RULE `NAME\n")
    options = {"rules": tmp_path / "mine.sv", "includes": [folder], "defines": ["NAME=my_rule"]}
    result = checked(tmp_path, bus_vcd("apb", FAULTS["apb"]["setup_first"]), **options)
    assert failing(result) == {("my_rule", "tb.m"): LEAD}


def test_a_last_on_every_channel_leaves_axi_lite_as_it_is(tmp_path):
    trace = bus_vcd("axi_lite", "awvalid wvalid | bvalid |", "aw_last w_last b_last ar_last r_last")
    result = checked(tmp_path, trace)
    assert (result["status"], result["waits"], result["interfaces"][0]["protocol"]) == (
        "pass",
        [],
        "axi_lite",
    )


def test_a_wishbone_without_stb_is_checked_if_asked_for(tmp_path):
    trace = cycles_vcd({"tb.wb_cyc": "01110", "tb.wb_ack": "00010", "tb.wb_adr/8": [0, 1, 1, 2, 2]})
    result = checked(tmp_path, trace, rules="wishbone")
    assert (failing(result), result["interfaces"][0]["transfers"]) == ({("data_stable", "tb.wb"): 3}, 1)


@pytest.mark.parametrize("answers", [("in", "out"), ("out", "in")])
def test_halves_that_may_go_together_in_two_ways_are_left_to_the_values(tmp_path, answers):
    columns = {
        "tb.x_req_in.tvalid": "01110",
        f"tb.x_rsp_{answers[0]}.tready": "00010",
        "tb.x_req_out.tvalid": "01100",
        f"tb.x_rsp_{answers[1]}.tready": "00100",
    }
    columns |= {f"tb.x_req_{end}.tdata/8": [1] for end in answers}
    result = checked(tmp_path, cycles_vcd(columns))
    assert result["status"] == "pass"
    assert [(found["protocol"], found["transfers"]) for found in result["interfaces"]] == [
        ("valid_ready", 1)
    ] * 2


def test_a_bus_that_neither_side_drives_only_warns(tmp_path):
    used = {"tb.rst": "10", "tb.m_tvalid": "0010", "tb.m_tready": "1", "tb.spare_tvalid": "x"}
    result = checked(tmp_path, cycles_vcd(used | {"tb.spare_tready": "x"}))
    assert (result["status"], failing(result, "warn")) == ("pass", {("valid_known", "tb.spare"): 1})
    assert failing(checked(tmp_path, cycles_vcd(used | {"tb.spare_tready": "1"})))


def test_the_report_names_the_two_structs_and_not_each_field(tmp_path, cli):
    (tmp_path / "dump.vcd").write_text(bus_vcd("axi_lite", LITE_FAULT, spell=in_halves("busi.", "buso.")))
    assert "signals=busi.*,buso.*" in cli("check", tmp_path / "dump.vcd")[1]


def test_a_port_in_two_records_is_found_beside_its_inner_copy(tmp_path):
    def both(name):
        port, inner = ("o", "out") if name in FROM_SUBORDINATE else ("i", "in")
        return f"tb.slave_{port}.{name}=tb.slave_{inner}.{name}"

    result = checked(tmp_path, bus_vcd("wishbone", "cyc stb we | cyc stb we ack dat_w=1 |", spell=both))
    assert failing(result) == {("data_stable", "tb.slave_i.stb"): LEAD + 1}
    assert "tb.slave" in result["interfaces"][0]["aliases"]


def test_a_spare_port_that_mirrors_the_answers_only_warns(tmp_path):
    spare = {"tb.rst": "1000", "tb.spare_cyc": "0", "tb.spare_stb": "0", "tb.spare_ack": "0010"}
    used = {"tb.wb_cyc": "0110", "tb.wb_stb": "0110", "tb.wb_ack": "0010"}
    result = checked(tmp_path, cycles_vcd(spare | used))
    assert (result["status"], {name for _, name in failing(result, "warn")}) == ("pass", {"tb.spare"})
    assert checked(tmp_path, cycles_vcd(spare))["status"] == "fail"
    assert checked(tmp_path, cycles_vcd(spare | used), interfaces="spare")["status"] == "fail"
