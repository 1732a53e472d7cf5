"""`traceguard transfers`, and the frame of transactions."""

import csv
import json

import pytest
from bus_cases import bus_vcd
from support import changes_vcd, clock, cycles_vcd

import traceguard

WRITE_THEN_READ = {
    "apb": "psel pwrite paddr=4 pwdata=7 | psel pwrite paddr=4 pwdata=7 penable | psel paddr=8 "
    "| psel paddr=8 penable pready=0 | psel paddr=8 penable prdata=9",
    "ahb_lite": "htrans=2 hwrite haddr=4 | htrans=2 haddr=8 hwdata=7 | hready=0 | hrdata=9",
    "wishbone": "cyc stb we adr=4 dat_w=7 | cyc stb we adr=4 dat_w=7 ack | cyc stb adr=8 | cyc stb adr=8 "
    "| cyc stb adr=8 ack dat_r=9",
    "avalon_mm": "write address=4 writedata=7 waitrequest | write address=4 writedata=7 | read address=8 "
    "| writeresponsevalid | readdatavalid readdata=9",
    "tilelink_ul": "a_valid a_opcode=0 a_address=4 a_data=7 | d_valid d_opcode=0 a_valid a_address=8 | "
    "| d_valid d_data=9",
    "axi_lite": "awvalid awaddr=4 wvalid wdata=7 | bvalid arvalid araddr=8 | | rvalid rdata=9",
}


@pytest.mark.parametrize("size", [1 << 22, 24])
@pytest.mark.parametrize("pack", WRITE_THEN_READ)
def test_each_protocol_is_decoded(tmp_path, block_size, pack, size):
    block_size(size)
    (tmp_path / "bus.vcd").write_text(bus_vcd(pack, WRITE_THEN_READ[pack] + " |"))
    frame = traceguard.transfers(tmp_path / "bus.vcd")
    assert frame[["kind", "address", "data", "latency"]].to_numpy().tolist() == [
        ["write", 4, [7], 1],
        ["read", 8, [9], 2],
    ]
    assert {kind: own["p50"] for kind, own in frame.attrs["interfaces"][0]["latency"].items()} == {
        "read": 2,
        "write": 1,
    }


def test_statistics(tmp_path, cli):
    columns = {
        "tb.a_valid": "0111111100",
        "tb.a_ready": "0100011100",
        "tb.a_data/8": [0, 1, 2, 2, 2, 2, "x", 4],
    }
    (tmp_path / "a.vcd").write_text(cycles_vcd(columns))
    listed = json.loads(cli("transfers", tmp_path / "a.vcd", "--format", "json")[1])
    (found,) = listed["interfaces"]
    assert (found["throughput"], found["stall_share"]) == (4 / 10, 3 / 7)
    assert found["latency"] == {"word": {"count": 4, "min": 0, "p50": 0, "p90": 3, "p99": 3, "max": 3}}
    assert [row["data"] for row in listed["transactions"]] == [["01"], ["02"], ["xx"], ["04"]]


def test_csv_holds_no_formula_and_no_accidental_number(tmp_path, cli):
    trace = cycles_vcd({"S.a_valid": "010", "S.a_ready": "1", "S.a_data/16": [0x12E4]}, "S.clk")
    (tmp_path / "a.vcd").write_text(trace.replace("module S ", "module =1+1 "))
    (row,) = csv.DictReader(cli("transfers", tmp_path / "a.vcd", "--format", "csv")[1].splitlines())
    assert (row["interface"], row["data"]) == ("'=1+1.a", "0x12e4")


def test_a_handshake_after_the_last_edge_is_no_transfer(tmp_path):
    signals = {"tb.clk": clock(4), "tb.valid": {0: 0, 5: 1}, "tb.ready": {0: 0, 15: 1, 25: 0, 35: 1}}
    (dump := tmp_path / "dump.vcd").write_text(changes_vcd(signals))
    traffic = traceguard.check(dump).to_dict()["traces"][0]["interfaces"][0]["traffic"]
    assert [traffic["transfers"], *(each["count"] for each in traffic["latency"].values())] == [1, 1]
    assert traceguard.transfers(dump).end_cycle.dropna().tolist() == [2]
