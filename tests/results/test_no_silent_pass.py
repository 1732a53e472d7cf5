"""What looks like a handshake is checked, or else listed as skipped; what only looks like one is no alarm."""

import subprocess
from random import Random

import pytest
from bus_cases import LEAD, PORTS, bus_vcd
from support import checked, cycles_vcd, failing, stream

import traceguard

WITHDRAWN = {"valid": "0101010", "ready": "0001010"}


def pair(prefix, columns=WITHDRAWN, suffix=""):
    return {f"tb.{prefix}{name}{suffix}": values for name, values in columns.items()}


def skipped(result):
    return [each["name"] for each in result["skipped"]]


@pytest.mark.parametrize("prefix", ["temp_", "current_", "temp_sensor_", "dma_io_", "io_"])
def test_a_prefix_that_is_an_ordinary_word_is_checked(tmp_path, prefix):
    other = pair("m_", {"valid": "1", "ready": "1"})
    assert failing(checked(tmp_path, cycles_vcd(pair(prefix) | other))) == {
        ("valid_hold", f"tb.{prefix[:-1]}"): 2
    }


def test_what_is_skipped_is_counted_and_listed(tmp_path, cli):
    counts = {"tb.din_valid_ct/3": [0, 4, 3, 0], "tb.din_ready_ct/3": [0, 1, 4, 4]}
    columns = pair("m_", {"valid": "0110", "ready": "1"}) | pair("temp_m_") | pair("m_", suffix="_next")
    result = checked(tmp_path, cycles_vcd(columns | counts | {"tb.pixel_valid": "0100"}))
    assert result["status"] == "pass"
    assert set(skipped(result)) == {"tb.temp_m_valid", "tb.m_valid_next", "tb.din_valid_ct", "tb.pixel_valid"}
    assert "note     4 signals skipped: " in cli("check", tmp_path / "trace.vcd")[1]
    assert (
        "skipped  tb.din_valid_ct: the name is that of a count."
        in cli("check", tmp_path / "trace.vcd", "-v")[1]
    )


@pytest.mark.parametrize("is_one_wire", [False, True])
def test_a_pair_whose_ready_changes_like_a_streams_is_checked(tmp_path, is_one_wire):
    readies = ["tb.m_tready=tb.hdr_ready"] if is_one_wire else ["tb.m_tready", "tb.hdr_ready"]
    columns = {"tb.m_tvalid": "0011000", "tb.hdr_valid": "0101010"} | dict.fromkeys(readies, "0001010")
    assert failing(checked(tmp_path, cycles_vcd(columns))) == {("valid_hold", "tb.hdr"): 2}


@pytest.mark.parametrize(
    "spelling", [*(f"s_axi_{label}_{{}}" for label in "abdrtw"), "a_{}", "S_AXI_A_{}", "s_axi_{}_a"]
)
def test_a_port_label_may_be_a_channel_letter(tmp_path, spelling):
    def spell(name):
        return "tb." + spelling.format(name.upper() if spelling.startswith("S") else name)

    result = checked(tmp_path, bus_vcd("axi_lite", "awvalid | bvalid | wvalid | |", spell=spell))
    (found,) = result["interfaces"]
    assert (found["protocol"], len(found["signals"])) == ("axi_lite", len(PORTS["axi_lite"].split()))
    assert result["first_violation"]["rule"] == "response_needs_data"


def test_the_third_lettered_port_is_no_copy(tmp_path):
    columns = pair("in_", {"valid": "1", "ready": "1"}, "_a") | pair("in_", suffix="_c")
    assert failing(checked(tmp_path, cycles_vcd(columns))) == {("valid_hold", "tb.in_valid_c"): 2}


@pytest.mark.parametrize("options", [{}, {"rules": "valid_ready"}])
@pytest.mark.parametrize("last", [{}, {"tb.m_tlast": "1"}])
def test_a_stream_without_tdata_watches_its_fields(tmp_path, last, options):
    columns = {"tb.m_tvalid": "01110", "tb.m_tready": "00010", "tb.m_mantissa/8": [0, 1, 1, 2]} | last
    (suspect,) = checked(tmp_path, cycles_vcd(columns), **options)["suspects"]
    assert (suspect["rule"], suspect["cycle"], suspect["interface"]) == ("data_stable", 3, "tb.m")
    assert "m_mantissa" in suspect["unsure"]
    if last:
        assert checked(tmp_path, cycles_vcd(columns | {"tb.m_tlast": "0010"}), **options)["status"] == "fail"


def test_a_bound_pair_picks_up_the_payload_beside_it(tmp_path):
    columns = {"tb.lsu_req_o": "01110", "tb.lsu_gnt_i": "00010", "tb.lsu_addr_o/8": [0, 1, 1, 2]}
    columns["tb.lsu_rdata_i/8"] = [0, 1, 2, 3]
    result = checked(tmp_path, cycles_vcd(columns), bind={"valid": "lsu_req_o", "ready": "lsu_gnt_i"})
    assert failing(result) == {("data_stable", "tb.lsu_req_o"): 3}


def test_a_bound_push_only_suspects_the_data_beside_it(tmp_path):
    columns = {"tb.q_push": "01110", "tb.q_full": "11100", "tb.q_data/8": [0, 1, 2, 3]}
    result = checked(tmp_path, cycles_vcd(columns), bind={"valid": "q_push", "ready": "!q_full"})
    assert (result["status"], len(result["suspects"])) == ("pass", 1)


@pytest.mark.parametrize("prefix", ["int_t", "xbar_t", "link_"])
@pytest.mark.parametrize(
    ("sources", "sinks", "fault"), [(2, 2, None), (2, 3, None), (4, 2, None), (3, 3, 50)]
)
def test_a_crossbar_numbers_valid_by_source_and_ready_by_sink(
    tmp_path, block_size, prefix, sources, sinks, fault
):
    lanes, valids, readies, transfers = sources * sinks, [0] * 120, [0] * 120, []
    for lane in range(lanes):
        valid, ready, _, _ = stream(Random(lane), 120)
        if fault and lane == 1:
            fault = next(c for c in range(fault, 120) if valid[c - 1] and not ready[c - 1])
            valid[fault] = 0
        transfers.append(sum(map(min, valid, ready)))
        for cycle in range(120):
            valids[cycle] |= valid[cycle] << lane
            readies[cycle] |= ready[cycle] << lane % sinks * sources + lane // sinks
    block_size(700)
    result = checked(
        tmp_path, cycles_vcd({f"tb.{prefix}valid/{lanes}": valids, f"tb.{prefix}ready/{lanes}": readies})
    )
    assert [found["transfers"] for found in result["interfaces"]] == transfers
    assert list(failing(result).values()) == ([fault] if fault else [])


def test_a_bug_in_one_lane_does_not_hide_behind_an_idle_ready(tmp_path):
    columns = {"tb.s_tvalid/4": [0, 2, 0, 2, 0, 1, 0], "tb.s_tready/4": [0, 5]}
    assert failing(checked(tmp_path, cycles_vcd(columns))) == {("valid_hold", "tb.s[1]"): 2}


@pytest.mark.parametrize("name", ["drv_cb", "driver"])
def test_a_clocking_blocks_late_copy_is_skipped(tmp_path, name):
    valid, ready, _, _ = stream(Random(2), 80)
    columns = {"tb.vif.valid": valid, "tb.vif.ready": ready}
    result = checked(
        tmp_path, cycles_vcd(columns | {f"tb.vif.{name}.valid": valid, f"tb.vif.{name}.ready": [0, *ready]})
    )
    assert (result["status"], len(result["interfaces"])) == ("pass", 1)
    assert skipped(result) == [f"tb.vif.{name}.valid"]


def test_the_name_in_the_style_of_its_bus_wins(tmp_path):
    script = "arvalid | rvalid rready=0 r_data=1 | rvalid r_data=2 |"
    text = bus_vcd("", script, f"r_data/32 {PORTS['axi_lite']}")
    result = checked(tmp_path, text)
    assert (result["status"], result["interfaces"][0]["signals"]["rdata"]) == ("pass", "tb.m_rdata")


@pytest.mark.parametrize("joint", ["_", "x"])
def test_a_bus_in_zurichs_port_style(tmp_path, joint):
    marks = {"pready": "SI", "pslverr": "SI", "prdata": "DI", "paddr": "DO", "pwdata": "DO"}

    def spell(name):
        return f"tb.P{name[1:].title()}{joint}{marks.get(name, 'SO')}"

    result = checked(tmp_path, bus_vcd("apb", "psel | psel penable pready=0 | psel penable | |", spell=spell))
    (found,) = result["interfaces"]
    assert (result["status"], found["transfers"], len(found["signals"])) == (
        "pass",
        1,
        len(PORTS["apb"].split()),
    )


ASCENDING = """library ieee; use ieee.std_logic_1164.all;
entity tb is end;
architecture run of tb is
  type words is array (0 to 1) of std_logic_vector(11 downto 4);
  signal clk : std_logic := '0';
  signal valid, ready : std_logic_vector(0 to 1) := "00";
  signal data : words := (x"00", x"00");
begin
  clk <= not clk after 5 ns;
  valid <= "11" after 10 ns;
  ready <= "10" after 10 ns, "11" after 40 ns;
  data(0) <= x"01" after 20 ns, x"02" after 30 ns;
end;"""


def test_a_ghw_keeps_the_ranges_that_vhdl_declares(tmp_path):
    (tmp_path / "tb.vhd").write_text(ASCENDING)
    command = ["ghdl", "-c", "tb.vhd", "-r", "tb", "--stop-time=60ns", "--wave=dump.ghw"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    result = traceguard.check(tmp_path / "dump.ghw").to_dict()["traces"][0]
    assert result["status"] == "pass"
    assert {each["name"]: each["stalls"] for each in result["interfaces"]} == {
        "tb.valid[0]": 0,
        "tb.valid[1]": 3,
    }
    assert traceguard.find(tmp_path / "dump.ghw", r"\data[0] [5]").cycle[0] == 3


LIMITED = """module tb;
  reg clk = 0, valid = 1, ready = 1;
  always #5 clk = !clk;
  initial begin $dumpfile("dump.vcd"); $dumplimit(600); $dumpvars; #9000 $finish; end
endmodule"""


def test_a_dump_that_reached_its_limit_is_cut_short(tmp_path):
    (tmp_path / "tb.v").write_text(LIMITED)
    for command in (["iverilog", "tb.v"], ["vvp", "a.out"], ["gzip", "-k", "dump.vcd"]):
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    for name in ("dump.vcd", "dump.vcd.gz"):
        assert "$dumplimit" in traceguard.check(tmp_path / name).errors[0]
        assert traceguard.check(tmp_path / name, allow_truncated=True).ok


def test_pipelined_0_holds_beside_a_stall(tmp_path):
    trace = bus_vcd("wishbone", "cyc stb | cyc | cyc ack | |", "stall")
    assert checked(tmp_path, trace)["status"] == "pass"
    assert failing(checked(tmp_path, trace, params={"PIPELINED": 0}))["stb_hold", "tb.m"] == LEAD + 1


def test_the_allowance_starts_again_when_waitrequest_falls(tmp_path):
    trace = bus_vcd(
        "avalon_mm",
        "write waitrequest | write waitrequest | write | write waitrequest | write waitrequest | |",
    )
    result = checked(tmp_path, trace, params={"WAITREQUEST_ALLOWANCE": 2})
    assert (result["status"], result["interfaces"][0]["transfers"]) == ("pass", 5)


@pytest.mark.parametrize(
    ("pack", "script", "extra"),
    [
        ("avalon_st", "valid ready=0 data=1 startofpacket=0 | valid ready=0 data=2 | valid data=3", ""),
        ("axi4", "awvalid awatop=49 awburst=2 awaddr=2 wvalid wstrb=15 | bvalid rvalid", "awatop/6"),
        ("axi4", "awvalid wvalid arvalid | bvalid bresp=5 rvalid rresp=5", "bresp/3 rresp/3"),
        ("axi_lite", "awvalid wvalid arvalid | bvalid bresp=5 rvalid rresp=5", "bresp/3 rresp/3"),
    ],
    ids=["Avalon-ST changes its data", "AtomicCompare", "TRANSFAULT", "TRANSFAULT on Lite"],
)
def test_legal_traffic_is_neither_a_violation_nor_a_suspect(tmp_path, pack, script, extra):
    result = checked(tmp_path, bus_vcd(pack, f"{script} | |", extra))
    assert (result["status"], result["suspects"], result["waits"]) == ("pass", [], [])


def test_a_wrapping_write_of_one_beat_is_legal_only_as_an_atomic_compare(tmp_path):
    trace = bus_vcd("axi4", "awvalid awburst=2 wvalid | bvalid |", "awatop/6")
    assert failing(checked(tmp_path, trace)) == {("aw.wrap_length", "tb.m"): LEAD}


@pytest.mark.parametrize(
    "script",
    [
        "a_valid | d_valid d_size=3 | d_valid d_size=3",
        "a_valid a_opcode=0 | a_valid a_opcode=0 | d_valid d_opcode=0 d_size=3",
    ],
)
def test_a_tilelink_burst_without_a_size(tmp_path, script):
    ports = " ".join(port for port in PORTS["tilelink_ul"].split() if not port.startswith("a_size"))
    result = checked(tmp_path, bus_vcd("", f"{script} | |", ports))
    assert (result["status"], result["suspects"], result["waits"]) == ("pass", [], [])


@pytest.mark.parametrize("is_framed", [True, False])
def test_a_long_ready_latency_excuses_only_what_it_explains(tmp_path, is_framed):
    dice = Random(7)
    ready = [int(dice.random() < 0.6) for _ in range(300)]
    valid = [0] * 30 + ready[3:-27]
    beats = [sum(valid[:cycle]) for cycle in range(300)]
    columns = {"valid": valid, "ready": ready, "rst": "10", "startofpacket": [int(n % 3 == 0) for n in beats]}
    columns["endofpacket"] = [int(n % 3 == 2 and (is_framed or n != 50)) for n in beats]
    text = cycles_vcd({f"tb.rx_st_{name}": values for name, values in columns.items()})
    result = checked(tmp_path, text)
    assert result["status"] == ("pass" if is_framed else "fail")
    assert [each["dismiss"] for each in result["suspects"]] == ["--param READY_LATENCY=27"] * is_framed
    assert checked(tmp_path, text, params={"READY_LATENCY": 27})["status"] == result["status"]


@pytest.mark.parametrize(
    ("pack", "script", "rule"),
    [
        ("axi_lite", "arvalid rvalid | |", "read_needs_address"),
        ("axi_lite", "awvalid wvalid bvalid | |", "response_needs_address"),
        ("avalon_mm", "read readdatavalid | |", "data_needs_read"),
    ],
)
def test_each_answer_in_its_requests_own_cycle_counts_and_leaves_no_wait(tmp_path, pack, script, rule):
    result = checked(tmp_path, bus_vcd(pack, script * 7))
    (check,) = (check for check in result["checks"] if check["rule"] == rule)
    assert (check["failures"], result["waits"]) == (7, [])


@pytest.mark.parametrize(
    ("lead", "is_noted"), [("| | | rst | |", False), ("arvalid | rvalid | rst | |", True)]
)
def test_only_traffic_before_the_reset_is_mid_traffic(tmp_path, cli, lead, is_noted):
    (tmp_path / "dump.vcd").write_text(bus_vcd("axi_lite", "arvalid | rvalid | |", lead=lead))
    assert ("mid-traffic" in cli("check", tmp_path / "dump.vcd")[1]) == is_noted


def flow_vcd(source, sink):
    ends = {f"tb.s_t{name}": values for name, values in source.items()}
    ends |= {f"tb.m_t{name}": values for name, values in sink.items()}
    return cycles_vcd({"tb.rst": "10", "tb.s_tready": "1", "tb.m_tready": "1"} | ends)


def test_an_id_that_never_went_in_is_spurious(tmp_path):
    source = {"valid": "001100", "data/8": [0, 0, 7, 8], "id/2": [1]}
    text = flow_vcd(source, {"valid": "000110", "data/8": [0, 0, 0, 7, 8], "id/2": [0, 0, 0, 1, 2]})
    first = checked(tmp_path, text, flows="s:m", flow_by="id")["first_violation"]
    assert (first["kind"], first["cycle"]) == ("spurious", 4)


@pytest.mark.parametrize(("word", "status"), [(0x43, "pass"), (0x53, "fail")])
def test_a_flow_from_nibbles_to_bytes_whose_keep_is_tied_low(tmp_path, word, status):
    sink = {"valid": "00001010", "data/8": [0, 0, 0, 0, 0x21, 0, word], "keep": "0"}
    text = flow_vcd({"valid": "00111100", "data/4": [0, 0, 1, 2, 3, 4]}, sink)
    assert checked(tmp_path, text, flows="s:m")["status"] == status


@pytest.mark.parametrize(
    "remark", ['// (* bus = "apb" *)', '/* (* names = "a b" *) */', 'string s = "(* names = x";']
)
def test_a_comment_or_a_string_makes_no_pack(tmp_path, remark):
    (tmp_path / "own.sv").write_text(f"{remark}\nassert property (@(posedge clk) valid |-> ready);")
    result = checked(tmp_path, cycles_vcd(pair("")), rules=tmp_path / "own.sv")
    assert result["first_violation"]["cycle"] == 1
