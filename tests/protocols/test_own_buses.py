"""A bus of the user's own, and copies of the built-in packs."""

import pytest
from bus_cases import FAULTS, bus_vcd
from support import ROOT, SAMPLES, checked, cycles_vcd, failing

import traceguard

PACK = ROOT / "docs/examples/cmd_rsp.sv"
LEGAL = {
    "rst": "1100000000000",
    "dma_cmd_go": "0001110110000",
    "dma_cmd_take": "0000010010000",
    "dma_cmd_op/2": [0, 0, 0, 1, 1, 1, 0, 2, 2, 0, 0, 0, 0],
    "dma_rsp_go": "0000001100100",
    "dma_rsp_take": "0000000100100",
    "dma_rsp_word/16": [0, 0, 0, 0, 0, 0, 300, 300, 0, 0, 7, 0, 0],
}


def trace(**changed):
    columns = {name: changed.get(name.partition("/")[0], values) for name, values in LEGAL.items()}
    return cycles_vcd({f"tb.{name}": values for name, values in columns.items()})


def test_a_correct_run_passes_as_one_interface(tmp_path):
    result = checked(tmp_path, trace(), rules=PACK, params={"MAX_WAIT": 2})
    found = [(each["name"], each["protocol"], each["transfers"]) for each in result["interfaces"]]
    assert (result["status"], found, result["waits"]) == ("pass", [("tb.dma", "cmd_rsp", 4)], [])
    assert traceguard.transfers(tmp_path / "trace.vcd", rules=PACK).end_cycle.tolist() == [7, 10]


@pytest.mark.parametrize(
    ("changed", "rule", "cycle", "blame"),
    [
        ({"dma_cmd_go": "0001010110000"}, "cmd.valid_hold", 4, "host"),
        ({"dma_cmd_op": [0, 0, 0, 1, 1, 1, 0, 3, 3, 0]}, "op_defined", 7, "host"),
        ({"dma_rsp_word": [0] * 6 + [300, 44, 0]}, "rsp.data_stable", 7, "device"),
        ({"dma_rsp_go": "0000001100110", "dma_rsp_take": "0000000100110"}, "rsp.needs_request", 11, "device"),
        ({"dma_rsp_go": "0000001100000"}, "rsp.response_wait", 10, "device"),
    ],
)
def test_each_fault_is_found_and_blamed(tmp_path, changed, rule, cycle, blame):
    result = checked(tmp_path, trace(**changed), rules=PACK, params={"MAX_WAIT": 2})
    assert (failing(result), result["first_violation"]["blame"]) == ({(rule, "tb.dma"): cycle}, blame)


def test_an_unanswered_command_is_an_open_wait(tmp_path):
    result = checked(tmp_path, trace(dma_rsp_go="0000001100000"), rules=PACK)
    assert [(wait["waiter"], wait["cycle"]) for wait in result["waits"]] == [("host", 8)]


def test_its_roles_can_be_bound(tmp_path):
    renamed = trace().replace("dma_cmd_go", "kick")
    assert "Found no cmd_rsp" in checked(tmp_path, renamed, rules=PACK)["error"]
    roles = {role: f"dma_{role}" for role in ("cmd_take", "rsp_go", "rsp_take")} | {"cmd_go": "kick"}
    assert checked(tmp_path, renamed, rules=PACK, bind=roles)["interfaces"][0]["transfers"] == 4


def test_a_monitor_has_its_rules(cli):
    status, verilog, _ = cli("monitor", "--rules", PACK)
    assert (status, "op_defined" in verilog, "cmd_take" in verilog) == (0, True, True)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('answers = "cmd"', 'answers = "command"', "`answers` must name another channel: cmd"),
        ("(* bus,", '(* bus = "apb",', "write the attribute `bus` without a value"),
        ("(* bus,", '(* bus, needs = "cmd_gone",', "needs cmd_gone, but has no such port"),
        (".valid(rsp_go), ", "", "connect the valid of this channel"),
    ],
)
def test_a_mistake_in_the_pack_is_named(tmp_path, old, new, problem):
    (pack := tmp_path / "mine.sv").write_text(PACK.read_text().replace(old, new))
    assert problem in checked(tmp_path, trace(), rules=pack)["error"]


def test_auto_runs_the_built_in_packs_beside_it(tmp_path):
    columns = {f"tb.{name}": values for name, values in LEGAL.items()}
    both = cycles_vcd(columns | {"tb.s_tvalid": "00011000", "tb.s_tready": "00000010", "tb.s_tdata/8": [0]})
    assert checked(tmp_path, both, rules=PACK)["status"] == "pass"
    result = checked(tmp_path, both, rules=["auto", PACK])
    assert {each["protocol"] for each in result["interfaces"]} == {"axi_stream", "cmd_rsp"}
    assert failing(result) == {("valid_hold", "tb.s"): 5}


def copy_of(cli, folder, pack):
    (copy := folder / "mine.sv").write_text(cli("rules", pack, "--source")[1])
    return copy


@pytest.mark.parametrize("pack", FAULTS)
def test_a_copy_of_a_bus_pack_behaves_as_the_original(cli, tmp_path, pack):
    copy = copy_of(cli, tmp_path, pack)
    for script in list(FAULTS[pack].values())[::4]:
        original, copied = (checked(tmp_path, bus_vcd(pack, script), rules=each) for each in (pack, copy))
        assert original["checks"]
        assert copied == original


@pytest.mark.parametrize(
    ("pack", "sample"),
    [
        ("valid_ready", "sender_withdraws"),
        ("valid_ready", "axi_lite_lost_response"),
        ("req_ack", "req_ack_gives_up"),
        ("four_phase", "crossing_loses_words"),
        ("two_phase", "crossing_correct"),
    ],
)
def test_a_copy_of_a_pair_pack_behaves_as_the_original(cli, tmp_path, pack, sample):
    choices = (pack, copy_of(cli, tmp_path, pack))
    original, copied = (traceguard.check(SAMPLES / f"{sample}.vcd", rules=each).to_dict() for each in choices)
    assert original["traces"][0]["checks"]
    assert copied == original


def test_a_stage_whose_ports_are_named_i_and_o_is_not_crossed(tmp_path):
    idle = {name: [0] for name in LEGAL}
    ports = {f"tb.{name}": values for name, values in LEGAL.items()}
    for lead, columns in (("i", LEGAL), ("o", idle)):
        ports |= {f"tb.stage.{lead}{name[3:]}": values for name, values in columns.items() if name != "rst"}
    result = checked(tmp_path, cycles_vcd(ports), rules=PACK)
    assert (result["status"], [each["name"] for each in result["interfaces"]]) == ("pass", ["tb.dma"])
    skipped = [each["name"] for each in result["skipped"] if each["code"] == "ambiguous_port"]
    assert skipped == ["tb.stage.i_cmd_go", "tb.stage.o_cmd_go"]
