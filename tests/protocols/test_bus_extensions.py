"""ACE's requests without data, AHB's byte lanes, and optional wires that are left unconnected."""

import pytest
from bus_cases import LEAD, bus_vcd
from support import checked, failing

import traceguard

ACE = "arsnoop/4 arbar/2 ardomain/2 awsnoop/3 awbar/2 awdomain/2 rresp/4"


def verdict(tmp_path, pack, script, extra="", **options):
    """What fails or warns, by its cycle in the script, and what is still awaited."""
    result = checked(tmp_path, bus_vcd(pack, f"{script} | | | |", extra), **options)
    found = failing(result) | failing(result, "warn")
    assert result["status"] != "error"
    return {rule: cycle - LEAD for (rule, _), cycle in found.items()}, len(result["waits"])


@pytest.mark.parametrize(
    "kind", ["arbar=1", "arbar=3", *(f"arsnoop={n}" for n in (8, 9, 11, 12, 13, 14, 15))]
)
def test_a_read_without_data_gets_one_beat(tmp_path, kind):
    asked = f"arvalid arlen=3 {kind} |"
    assert verdict(tmp_path, "axi4", f"{asked} rvalid rdata=x rresp=8", ACE) == ({}, 0)
    assert verdict(tmp_path, "axi4", f"{asked} rvalid rlast=0", ACE)[0] == {"read_length": 1}


@pytest.mark.parametrize("kind", ["arbar=2", "arsnoop=1", "arsnoop=7"])
def test_other_coherent_reads_keep_their_length(tmp_path, kind):
    assert verdict(tmp_path, "axi4", f"arvalid arlen=3 {kind} | rvalid", ACE)[0] == {"read_length": 1}


@pytest.mark.parametrize("kind", ["awsnoop=4 awlen=3", "awbar=1"])
def test_a_write_without_data_leaves_the_beats_to_the_next(tmp_path, block_size, kind):
    script = f"awvalid {kind} wvalid wlast=0 | bvalid awvalid awlen=1 awsnoop=3 wvalid | bvalid"
    for size in (1 << 22, 24):
        block_size(size)
        assert verdict(tmp_path, "axi4", script, ACE, params={"MAX_WAIT": 2}) == ({}, 0)
    assert list(traceguard.transfers(tmp_path / "trace.vcd").data.map(len)) == [0, 2]


def test_a_bar_without_a_domain_is_no_barrier(tmp_path):
    assert verdict(tmp_path, "axi4", "arvalid arlen=1 arbar=1 | rvalid rlast=0 | rvalid", "arbar/3") == (
        {},
        0,
    )


def test_the_other_rules_see_aces_signals(tmp_path):
    assert verdict(tmp_path, "axi4", "awvalid awsnoop=5 | bvalid", ACE)[0] == {"response_needs_data": 1}
    assert verdict(tmp_path, "axi4", "arvalid | rvalid rresp=9", ACE)[0] == {"read_exokay": 1}
    assert verdict(tmp_path, "axi4", "arvalid arready=0 | arvalid ardomain=1", ACE)[0] == {
        "ar.data_stable": 1
    }


@pytest.mark.parametrize(
    ("lanes", "address", "size", "be32", "used"),
    [
        (4, 1, 0, 0, {1}),
        (4, 6, 1, 0, {2, 3}),
        (4, 4, 2, 0, {0, 1, 2, 3}),
        (4, 1, 0, 1, {2}),
        (8, 4, 1, 1, {6, 7}),
        (16, 12, 2, 0, {12, 13, 14, 15}),
    ],
)
def test_ahb_write_data_holds_on_the_lanes_that_it_uses(tmp_path, lanes, address, size, be32, used):
    def fails(lane):
        script = (
            f"htrans=2 hwrite haddr={address} hsize={size} | hready=0 | hready=0 | hwdata={1 << 8 * lane}"
        )
        return verdict(tmp_path, "ahb_lite", script, f"hwdata/{8 * lanes}", params={"BE32": be32})[0]

    assert {lane: found for lane in range(lanes) if (found := fails(lane))} == {
        lane: {"write_data_stable": 3} for lane in used
    }


@pytest.mark.parametrize(
    ("pack", "floating", "script"),
    [
        ("ahb_lite", "hresp hprot/4 hmastlock hburst/3", "htrans=2 | htrans=2 hready=0 | htrans=2"),
        ("apb", "pslverr pstrb/4 pprot/3 pwrite", "psel pwdata=1 | psel penable pwdata=2"),
        ("wishbone", "err rty we sel/4 cti/3", "cyc stb dat_w=1 | cyc stb ack dat_w=2"),
        ("axi4", "awlen/8 wlast arlen/8 rlast", "awvalid wvalid arvalid | bvalid rvalid"),
        ("axi4", "wid/4 awlen/4=0", "awvalid awid=2 wvalid | bvalid bid=2"),
        ("axi4", "awuser/2 awprot/3 awqos/4 wstrb/4 bresp/2 awsnoop/3", "awvalid awsize=0 wvalid | bvalid"),
    ],
)
def test_optional_wires_may_be_unconnected(tmp_path, pack, floating, script):
    extra = " ".join(port if "=" in port else f"{port}=z" for port in floating.split())
    assert verdict(tmp_path, pack, script, extra) == ({}, 0)


@pytest.mark.parametrize("floating", ["hresp", "hsize/3"])
def test_an_unconnected_wire_hides_no_fault(tmp_path, floating):
    script = "htrans=2 hwrite | hready=0 | hwdata=256"
    assert verdict(tmp_path, "ahb_lite", script, f"{floating}=z")[0] == {"write_data_stable": 2}


def test_a_testbench_may_tie_hready_high(tmp_path):
    def result(script, **options):
        return checked(tmp_path, bus_vcd("ahb_lite", f"{script} | |", "hreadyout=1"), **options)

    tied = "htrans=2 | hreadyout=0 | hreadyout=0 hresp | hresp"
    assert (result(tied)["status"], len(failing(result(tied), "warn"))) == ("pass", 1)
    bound = result(tied, bind={"hready": "m_hreadyout"})
    assert (bound["status"], failing(bound, "warn")) == ("pass", {})
    assert failing(result(f"{tied} | htrans=2 | hready=0 hreadyout=0"))


@pytest.mark.parametrize("size", [24, 1 << 22])
@pytest.mark.parametrize("extra", ["", "hsel=1"])
@pytest.mark.parametrize(
    ("script", "rules"),
    [
        ("htrans=3 hburst=1 haddr=8", []),
        ("htrans=3 hburst=1 haddr=32", ["burst_address"]),
        ("hresp", ["error_starts"]),
        ("| hreadyout=0", ["idle_okay"]),
        ("hreadyout=0 | hreadyout=0 | | htrans=2 | hready=0 hreadyout=0", ["idle_okay"]),
    ],
)
def test_a_tied_hready_hides_no_fault(tmp_path, block_size, size, extra, script, rules):
    block_size(size)
    burst = "htrans=2 hburst=1 | htrans=3 hburst=1 haddr=4 hreadyout=0 | htrans=3 hburst=1 haddr=4"
    result = checked(tmp_path, bus_vcd("ahb_lite", f"{burst} | {script} | |", f"hreadyout=1 {extra}"))
    assert [rule for rule, _ in failing(result)] == rules


def test_an_error_that_ends_a_wait_at_the_start_of_a_trace(tmp_path):
    trace = bus_vcd("ahb_lite", "hready=0 | hready=0 | hresp | |", lead="")
    assert failing(checked(tmp_path, trace)) == {("error_starts", "tb.m"): 2}
