"""Every rule of every bus pack fails on the right cycle, and legal traffic fails none."""

import re

import pytest
from bus_cases import FAULTS, LEAD, LEGAL, PORTS, bus_vcd
from support import checked, failing

import traceguard
from traceguard.protocols.catalogue import built_in, find_rules
from traceguard.sva.frontend.design import Design

PIPELINED = ("answer_needs_cycle", "ack_known", "answer_is_owed", "answer_wait")
CASES = [(pack, rule) for pack in FAULTS for rule in FAULTS[pack]]


def broken(result):
    return {
        rule: cycle for status in ("fail", "warn") for (rule, _), cycle in failing(result, status).items()
    }


def setup_of(pack, rule):
    """The parameters and further signals that a rule needs."""
    wanted = {
        "MAX_WAIT": 2 if rule.endswith("wait") else None,
        "MAX_BURST": 8,
        "XILINX": 1 if "narrow" in rule or rule.endswith(("in_reset", "reset_length")) else None,
        "IRREVOCABLE": 1,
        "WAITREQUEST_ALLOWANCE": 2 if rule == "within_allowance" else None,
        "READY_LATENCY": int(rule == "valid_needs_ready"),
    }
    params = {name: wanted[name] for name in built_in(pack).parameters if wanted.get(name) is not None}
    extra = "stall" if rule in PIPELINED else "wdata/16 rdata/16 wstrb/2" if rule == "data_width" else ""
    return params, extra


@pytest.mark.parametrize("pack", PORTS)
def test_every_rule_has_a_case(pack):
    assert {rule.name for rule in built_in(pack).every_rule} == FAULTS[pack].keys()


@pytest.mark.parametrize(("pack", "rule"), CASES)
def test_a_rule_fails_on_its_cycle(tmp_path, block_size, pack, rule):
    script, (params, extra) = FAULTS[pack][rule], setup_of(pack, rule)
    is_about_reset = rule.endswith(("in_reset", "reset_length"))
    trace = bus_vcd(pack, f"{script} | |", extra, lead="| | |" if is_about_reset else "rst | rst | |")
    for size in (1 << 22, 24):
        block_size(size)
        result = checked(tmp_path, trace, params=params, reset="rst")
        assert [found["protocol"] for found in result["interfaces"]] == [pack]
        assert broken(result).get(rule) == LEAD + script.count("|")


@pytest.mark.parametrize(("pack", "script"), LEGAL)
def test_legal_traffic_is_silent(tmp_path, both_ways, pack, script):
    result = checked(tmp_path, bus_vcd(pack, f"{script} | |"))
    assert (result["status"], broken(result), result["waits"], result["warnings"]) == ("pass", {}, [], [])


@pytest.mark.parametrize(
    ("pack", "script", "extra"),
    [
        ("wishbone", "cyc stb ack | cyc ack | ack", "ack=1"),
        ("wishbone", "cyc stb stall | cyc stb | cyc stb ack | ack | cyc stb ack", "stall"),
        ("axi4", "awvalid awatop=32 wvalid | rvalid bvalid", "awatop/6"),
        (
            "axi4",
            "awvalid awlen=1 | awvalid awid=1 | wvalid wlast=0 | wvalid wid=1 | wvalid bvalid bid=1 | bvalid",
            "wid/4 awlen/4",
        ),
        ("ahb_lite", "htrans=2 hsel hready=0 | hready=1", "hsel hreadyout=1"),
    ],
)
def test_legal_variants_are_silent(tmp_path, pack, script, extra):
    result = checked(tmp_path, bus_vcd(pack, f"{script} | | htrans=2 hsel | |", extra))
    assert (result["status"], broken(result), result["waits"]) == ("pass", {}, [])


def test_a_ready_latency_is_suspected_from_the_values(tmp_path):
    trace = bus_vcd("avalon_st", "valid data=1 | valid data=2 ready=0 | | valid data=3 |")
    assert failing(checked(tmp_path, trace), "warn") == {("valid_hold", "tb.m"): LEAD + 2}
    assert checked(tmp_path, trace, params={"READY_LATENCY": 1})["interfaces"][0]["transfers"] == 3
    assert checked(tmp_path, trace, params={"READY_LATENCY": 0}, interfaces="m")["status"] == "fail"


def test_a_violation_has_its_customary_name_and_section(tmp_path):
    found = checked(tmp_path, bus_vcd("axi4", "awvalid awready=0 | awvalid awlen=1 |"))["first_violation"]
    assert (found["customary"], found["section"]) == ("AXI_ERRM_AWLEN_STABLE", "IHI 0022E A3.2.1")


def test_in_mid_traffic_a_response_is_no_fault_until_a_silence_or_a_reset(tmp_path):
    orphans = "rvalid rlast=0 | rvalid bvalid wvalid |"
    assert broken(checked(tmp_path, bus_vcd("axi4", orphans, lead=""))) == {}
    after_silence = checked(tmp_path, bus_vcd("axi4", f"{orphans} {'|' * 70} rvalid |", lead=""))
    assert failing(after_silence, "warn") == {("read_needs_address", "tb.m"): 72}
    after_reset = checked(tmp_path, bus_vcd("axi4", f"{orphans} rst | | rvalid |", lead=""))
    assert failing(after_reset) == {("read_needs_address", "tb.m"): 4}


def test_open_waits_are_listed_oldest_first(tmp_path, cli):
    script = "arvalid araddr=64 arid=3 arlen=1 | rvalid rid=3 rlast=0 | awvalid awaddr=8 | arvalid arready=0"
    result = checked(tmp_path, bus_vcd("axi4", script))
    assert [(wait["cycle"] - LEAD, wait["waiter"], wait["awaited"]) for wait in result["waits"]] == [
        (0, "manager", "read data (address 0x40, ID 3, 1 of 2 beats came)"),
        (2, "subordinate", "write data (address 0x8)"),
        (3, "manager", "ARREADY"),
    ]
    status, output, _ = cli("check", tmp_path / "trace.vcd")
    assert (status, output.split()[0]) == (0, "WAITING")


def test_the_other_side_of_the_design_is_the_environment(tmp_path):
    trace = bus_vcd("axi_lite", "rvalid |")
    assert checked(tmp_path, trace, dut="manager")["first_violation"]["environment"]
    assert not checked(tmp_path, trace, dut="subordinate")["first_violation"]["environment"]


@pytest.mark.parametrize("pack", PORTS)
def test_the_source_of_a_pack_is_the_same_pack_in_one_file(tmp_path, cli, pack):
    (copy := tmp_path / "mine.sv").write_text(cli("rules", pack, "--source")[1])
    rules, own = find_rules(copy).every_rule, built_in(pack).every_rule
    assert {rule.place.file for rule in rules} == {str(copy)}
    assert [rule._replace(place=rule.place.text) for rule in rules] == [
        rule._replace(place=rule.place.text) for rule in own
    ]


def test_the_sources_of_all_packs_compile_together(cli):
    design = Design("".join(cli("rules", pack, "--source")[1] for pack in PORTS))
    design.raise_errors()
    assert {top.name for top in design.tops} == set(PORTS)


def test_axi4_and_axi4_lite_agree_on_their_channels():
    """Both spell these rules out, so that a simulator needs no include path for either."""
    shared = re.compile(r'(?s)from = "manager", valid = "AWVALID".*?in reset"\);\s+end')
    full, lite = (shared.search(built_in(pack).source)[0] for pack in ("axi4", "axi_lite"))
    assert full == lite


def test_a_change_to_the_channel_in_a_copy_counts(tmp_path, cli):
    source = cli("rules", "axi_stream", "--source")[1]
    (copy := tmp_path / "mine.sv").write_text(source.replace("data_stable", "my_rule"))
    trace = bus_vcd("axi_stream", FAULTS["axi_stream"]["data_stable"])
    assert broken(checked(tmp_path, trace, rules=copy)) == {"my_rule": LEAD + 1}


def test_a_pack_that_instantiates_another_module_is_refused(tmp_path, cli):
    source = cli("rules", "apb", "--source")[1].replace("endmodule", "other u ();\nendmodule", 1)
    source += "module other; endmodule"
    (copy := tmp_path / "mine.sv").write_text(source)
    assert "can instantiate only valid_ready" in checked(tmp_path, bus_vcd("apb", "|"), rules=copy)["error"]


def test_a_copy_may_have_parameters_of_any_integral_type(tmp_path, cli):
    source = cli("rules", "apb", "--source")[1].replace("apb #(", "apb #(parameter bit STRICT = 1,")
    (copy := tmp_path / "mine.sv").write_text(source)
    trace = bus_vcd("apb", FAULTS["apb"]["setup_first"])
    assert broken(checked(tmp_path, trace, rules=copy)) == {"setup_first": LEAD}


def test_a_sized_literal_that_a_file_takes_reaches_the_bus_too(tmp_path):
    (own := tmp_path / "own.sv").write_text("parameter MAX_WAIT = 1; assert property (@(posedge clk) 1);")
    script = FAULTS["axi_lite"]["read_wait"]
    trace = bus_vcd("axi_lite", f"{script} | |")
    result = checked(tmp_path, trace, rules=["axi_lite", own], params={"MAX_WAIT": "4'h2"})
    assert broken(result) == {"read_wait": LEAD + script.count("|")}


def test_pclken_marks_the_edges_that_count_on_apb(tmp_path):
    slow = "psel | psel pclken | psel penable | psel penable pclken |"
    result = checked(tmp_path, bus_vcd("apb", slow, "pclken"))
    assert (broken(result), result["interfaces"][0]["transfers"]) == ({}, 1)
    stuck = checked(tmp_path, bus_vcd("apb", f"{slow} psel penable |", "pclken"))
    assert broken(stuck)["access_ends"] == LEAD + 4


def test_a_wishbone_that_looks_pipelined_without_a_stall_only_warns(tmp_path, block_size):
    script = "cyc stb | cyc | cyc ack | | cyc stb | cyc stb adr=1 | cyc ack | cyc ack | |"
    for size in (1 << 22, 24):
        block_size(size)
        result = checked(tmp_path, bus_vcd("wishbone", script))
        assert not failing(result)
        assert failing(result, "warn")["stb_hold", "tb.m"] == LEAD + 1
    assert broken(checked(tmp_path, bus_vcd("wishbone", script), params={"PIPELINED": 1})) == {}
    assert failing(checked(tmp_path, bus_vcd("wishbone", script), params={"PIPELINED": 0}))
    assert failing(checked(tmp_path, bus_vcd("wishbone", f"{script} cyc stb | cyc stb ack | |")))


def test_avalon_bursts_stay_whole_in_mid_traffic(tmp_path, both_ways, block_size):
    beats = " | ".join(
        f"write address={address} writedata={n}" for n, address in enumerate([4, 4, 8, 8, 8, 8])
    )
    (trace := tmp_path / "late.vcd").write_text(
        bus_vcd("avalon_mm", f"{beats} | read |", "burstcount/4=3", lead="")
    )
    for size in (1 << 22, 24):
        block_size(size)
        frame = traceguard.transfers(trace)
        assert frame[frame.kind == "write"].data.map(list).tolist() == [[0, 1], [2, 3, 4], [5]]
        assert broken(traceguard.check(trace).to_dict()["traces"][0]) == {}


def test_avalons_burstcount_may_count_bytes(tmp_path):
    script = "write | read | readdatavalid |"
    trace = bus_vcd("avalon_mm", script, "burstcount/4=4")
    result = checked(tmp_path, trace)
    assert (result["status"], result["waits"], list(broken(result))) == ("pass", [], ["burst_unbroken"])
    assert broken(checked(tmp_path, trace, params={"BURSTCOUNT_IN_BYTES": 1})) == {}
    assert failing(checked(tmp_path, trace, params={"BURSTCOUNT_IN_BYTES": 0}))
    in_words = bus_vcd("avalon_mm", f"{script} readdatavalid |", "burstcount/4=4")
    assert failing(checked(tmp_path, in_words)) == {("burst_unbroken", "tb.m"): LEAD + 1}


def test_what_counts_as_a_sign_of_a_pipelined_wishbone(tmp_path):
    held_ack = bus_vcd("wishbone", "cyc stb | cyc stb ack | cyc ack | |")
    assert failing(checked(tmp_path, held_ack)) == {("answer_needs_request", "tb.m"): LEAD + 2}
    joined_late = bus_vcd("wishbone", "cyc ack | | cyc stb | cyc | cyc ack |", lead="")
    assert not failing(checked(tmp_path, joined_late))
    (capture := tmp_path / "ila.csv").write_text(
        "Sample in Buffer,Sample in Window,TRIGGER,wb_cyc,wb_stb,wb_ack\n"
        + "".join(f"{n},{n},0,{','.join(row)}\n" for n, row in enumerate(["110", "110", "100", "101", "000"]))
    )
    assert ("stb_hold", "wb") in failing(traceguard.check(capture).to_dict()["traces"][0], "warn")
