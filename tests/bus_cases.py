"""For each rule of each bus pack, a few cycles that break it; and legal traffic that looks as if it did.

A script has a cycle between each two bars. Signals that a cycle does not name have their idle value.
"""

from support import cycles_vcd

AXI_LITE = (
    "awvalid awready=1 awaddr/32 wvalid wready=1 wdata/32 wstrb/4 bvalid bready=1 bresp/2 "
    "arvalid arready=1 araddr/32 rvalid rready=1 rdata/32 rresp/2"
)
BURSTS = " ".join(f"{c}id/4 {c}len/8 {c}size/3=2 {c}burst/2=1 {c}lock/2 {c}cache/4=2" for c in ("aw", "ar"))
PORTS = {
    "axi_lite": AXI_LITE,
    "axi4": f"{AXI_LITE} {BURSTS} wlast=1 bid/4 rid/4 rlast=1",
    "axi_stream": "tvalid tready=1 tdata/16 tkeep/2=3 tstrb/2 tlast",
    "apb": "psel penable pready=1 paddr/8 pwrite pwdata/32 pstrb/4 prdata/32 pslverr",
    "ahb_lite": "htrans/2 hready=1 haddr/32 hwrite hsize/3=2 hburst/3 hwdata/32 hrdata/32 hresp",
    "wishbone": "cyc stb ack err adr/8 we sel/4 dat_w/32 dat_r/32 cti/3",
    "avalon_mm": "read write waitrequest address/8 burstcount/4=1 writedata/32 readdata/32 readdatavalid "
    "writeresponsevalid",
    "avalon_st": "valid ready=1 data/8 startofpacket=1 endofpacket=1 channel/2",
    "tilelink_ul": "a_valid a_ready=1 a_opcode/3=4 a_param/3 a_size/2=2 a_source/2 a_address/8 "
    "a_mask/4=15 a_data/32 d_valid d_ready=1 d_opcode/3=1 d_size/2=2 d_source/2 d_data/32",
}
LEAD = 3  # cycles before a script: two in reset, and one idle


def bus_vcd(pack, script, extra="", lead="rst | rst | |", spell=lambda name: f"tb.m_{name}"):
    cycles = [dict(_setting(word, "1") for word in cycle.split()) for cycle in f"{lead} {script}".split("|")]
    columns = {"tb.rst": [cycle.get("rst", 0) for cycle in cycles]}
    ports = dict(_setting(word, "0") for word in f"{PORTS.get(pack, '')} {extra}".split())
    for (name, _, width), idle in {port.partition("/"): idle for port, idle in ports.items()}.items():
        columns = {path: column for path, column in columns.items() if path.partition("/")[0] != spell(name)}
        columns[f"{spell(name)}/{width or 1}"] = [cycle.get(name, idle) for cycle in cycles]
    return cycles_vcd(columns)


def _setting(word, default):
    name, _, text = word.partition("=")
    text = text or default
    return name, text if "x" in text.removeprefix("0x") or "z" in text else int(text, 0)


def channel(prefix, valid, ready, field, before="", stall=None):
    """The rules that every channel has."""
    stall = stall or f"{valid} {ready}=0"
    return {
        f"{prefix}valid_hold": f"{before} {stall} |",
        f"{prefix}data_stable": f"{before} {stall} | {valid} {field}=4",
        f"{prefix}valid_known": f"{before} {valid.partition('=')[0]}=x",
        f"{prefix}ready_known": f"{before} {valid} {ready}=x",
        f"{prefix}payload_known": f"{before} {valid} {field}=x",
        f"{prefix}max_wait": f"{before} {stall} | {stall} | {stall}",
    }


def request(c):
    rules = {
        "boundary": "addr=0xffc len=1",
        "wrap_aligned": "burst=2 len=1 addr=2",
        "wrap_length": "burst=2 len=2",
        "fixed_length": "burst=0 len=16",
        "burst_type": "burst=3",
        "size_fits": "size=3",
        "cache_type": "cache=4",
        "lock_type": "lock=3",
        "exclusive_length": "lock=1 len=31",
        "exclusive_bytes": "lock=1 len=2",
        "exclusive_most": "lock=1 len=63",
        "exclusive_aligned": "lock=1 len=1 addr=4",
        "max_burst": "len=8",
        "narrow_burst": "len=1 size=0",
        "narrow_cache": "len=1 cache=0",
    }
    return {
        f"{c}.{rule}": " ".join(c + word for word in f"valid {text}".split()) for rule, text in rules.items()
    }


WRITTEN, ASKED = "awvalid wvalid |", "arvalid |"
AXI = {
    **channel("aw.", "awvalid", "awready", "awaddr"),
    **channel("w.", "wvalid", "wready", "wstrb"),
    **channel("b.", "bvalid", "bready", "bresp", WRITTEN),
    **channel("ar.", "arvalid", "arready", "araddr"),
    **channel("r.", "rvalid", "rready", "rdata", ASKED),
    "b.data_stable": f"{WRITTEN} bvalid bready=0 | bvalid bresp=2",
    "request_after_reset": "rst | arvalid",
    "response_after_reset": "rst | rvalid",
    "manager_in_reset": "| | rst bready=0 rready=0 | rst",
    "subordinate_in_reset": "| | rst | rst",
    "write_strobes": "wvalid wstrb=3 | | awvalid awaddr=1",
    "response_needs_address": "awvalid wvalid bvalid",
    "response_needs_data": "awvalid | wvalid bvalid bready=0",
    "read_needs_address": f"{ASKED} rvalid | rvalid rready=0",
    "write_exokay": f"{WRITTEN} bvalid bresp=1",
    "read_exokay": f"{ASKED} rvalid rresp=1",
    "read_wait": "arvalid | |",
    "write_wait": "awvalid | wvalid | |",
    "write_data_wait": "awvalid | |",
    "write_address_wait": "wvalid | |",
}
# Each script ends with the cycle in which its rule fails.
FAULTS = {
    "axi_lite": AXI | {"data_width": "arvalid"},
    "axi4": {
        **AXI,
        **request("aw"),
        **request("ar"),
        "write_length": "wvalid wlast=0 | wvalid | | awvalid awlen=2 awready=0",
        "read_length": "arvalid arid=1 arlen=1 | arvalid | rvalid rid=1 rlast=0 | rvalid "
        "| rvalid rid=1 rlast=0",
        "exclusive_pair": "arvalid arlock=1 arid=1 | awvalid awlock=1",
        "exclusive_match": "arvalid arlock=1 | awvalid awlock=1 awaddr=4",
    },
    "axi_stream": {
        **channel("", "tvalid", "tready", "tdata"),
        "payload_known": "tvalid tstrb=1 tdata=x",
        "strobe_needs_keep": "tvalid tkeep=1 tstrb=2",
        "valid_after_reset": "rst | tvalid",
        "ready_in_reset": "| rst | rst",
        "reset_length": "| rst | rst |",
    },
    "apb": {
        **channel("", "psel", "pready", "paddr"),
        "ready_known": "psel | psel penable pready=x",
        "setup_first": "psel penable",
        "access_follows": "psel | psel",
        "access_ends": "psel | psel penable | psel penable",
        "read_strobes_low": "psel pstrb=1",
        "error_known": "psel | psel penable pslverr=x",
    },
    "ahb_lite": {
        **channel("", "htrans=2", "hready", "haddr", "htrans=2 |"),
        "max_wait": "htrans=2 | hready=0 | hready=0",
        "write_data_stable": "htrans=2 hwrite | hready=0 | hready=0 | hwdata=1",
        "aligned": "htrans=2 haddr=2",
        "size_fits": "htrans=2 hsize=3",
        "idle_okay": "hready=0",
        "error_starts": "htrans=2 | hresp",
        "error_ends": "htrans=2 | hresp hready=0 |",
        "response_known": "htrans=2 | hresp=x",
        "burst_started": "htrans=2 | htrans=3 haddr=4",
        "burst_address": "htrans=2 hburst=2 haddr=12 | htrans=3 hburst=2 haddr=16 hready=0",
        "burst_control": "htrans=2 hburst=1 | htrans=3 hburst=1 haddr=4 hwrite",
        "burst_boundary": "htrans=2 hburst=1 haddr=1020 | htrans=3 hburst=1 haddr=1024",
        "burst_too_long": "|".join(f"htrans={3 if n else 2} hburst=3 haddr={4 * n}" for n in range(5)),
        "burst_too_short": "htrans=2 hburst=3 | htrans=3 hburst=3 haddr=4 |",
    },
    "wishbone": {
        "data_stable": "cyc stb we | cyc stb we dat_w=1 ack",
        "valid_known": "cyc stb=x",
        "ready_known": "cyc stb ack=x",
        "payload_known": "cyc stb adr=x",
        "max_wait": "cyc stb | cyc stb | cyc stb",
        "stb_hold": "cyc stb | cyc",
        "one_answer": "cyc stb ack err",
        "answer_needs_request": "cyc stb | cyc stb ack | ack",
        "answer_needs_cycle": "| ack",
        "ack_known": "cyc ack=x",
        "answer_is_owed": "cyc stb | cyc ack | cyc ack",
        "answer_wait": "cyc stb | cyc | cyc",
    },
    "avalon_mm": {
        **channel("", "read", "waitrequest", "address", stall="read waitrequest"),
        "read_or_write": "read write",
        "within_allowance": "read waitrequest | waitrequest | read waitrequest | read waitrequest",
        "readdatavalid_known": "readdatavalid=x",
        "burst_not_empty": "read burstcount=0",
        "burst_stable": "write waitrequest burstcount=2 | write burstcount=3",
        "burst_unbroken": "write burstcount=2 | read",
        "data_needs_read": "read burstcount=2 | readdatavalid | readdatavalid | readdatavalid",
        "response_needs_write": "write burstcount=2 | writeresponsevalid",
        "read_wait": "read | |",
        "write_wait": "write | write writeresponsevalid | |",
    },
    "avalon_st": {
        **channel("", "valid", "ready", "data"),
        "valid_needs_ready": "ready=0 | valid",
        "packet_framing": "valid endofpacket=0 | valid channel=1 | valid",
    },
    "tilelink_ul": {
        **channel("a.", "a_valid", "a_ready", "a_address"),
        **channel("d.", "d_valid", "d_ready", "d_source", "a_valid |"),
        "d.data_stable": "a_valid | d_valid d_ready=0 | d_valid d_size=1",
        "lightweight": "a_valid a_opcode=2",
        "param_zero": "a_valid a_param=1",
        "aligned": "a_valid a_address=2",
        "mask_within_size": "a_valid a_size=0 a_address=1 a_mask=1",
        "mask_full": "a_valid a_opcode=0 a_mask=7",
        "source_free": "a_valid | a_valid",
        "response_needs_request": "a_valid | d_valid d_source=1 d_ready=0",
        "response_opcode": "a_valid | d_valid d_opcode=0",
        "response_size": "a_valid | d_valid d_size=1",
        "response_wait": "a_valid | |",
    },
}

LEGAL = [
    (
        "axi4",
        "wvalid wlast=0 | wvalid | wvalid | awvalid awlen=1 | awvalid awid=1 | bvalid bid=1 | bvalid bresp=3",
    ),
    ("axi4", "arvalid arlen=1 | arvalid arid=2 | rvalid rlast=0 rresp=2 | rvalid rid=2 | rvalid"),
    ("axi4", "awvalid awaddr=0xffd wvalid wstrb=2 wdata=xxxxxxxxxxxxxxxx00000000xxxxxxxx | bvalid"),
    (
        "axi4",
        "awvalid awaddr=3 awsize=0 awburst=2 awlen=1 | wvalid wlast=0 wstrb=8 | wvalid wstrb=4 | bvalid",
    ),
    ("axi4", "arvalid arsize=0 araddr=1 | rvalid rdata=xxxxxxxxxxxxxxxx00000000xxxxxxxx"),
    ("axi4", "arvalid arlock=1 | rvalid rresp=1 | awvalid awlock=1 wvalid | bvalid bresp=1"),
    ("axi4", "arvalid arlen=3 | rvalid rlast=0 rready=0 | rst rvalid | | arvalid | rvalid"),
    ("axi_stream", "tvalid tkeep=1 tstrb=1 tdata=xxxxxxxx00000000 | tdata=x"),
    (
        "apb",
        "penable | psel pready | psel penable pready=0 pwdata=1 | psel penable | psel | psel penable pslverr",
    ),
    ("ahb_lite", "htrans=2 | hready=0 haddr=8 | hready=0 htrans=2 | hready=0 hresp htrans=2 | hresp"),
    ("ahb_lite", "htrans=2 hburst=1 | htrans=1 hburst=1 haddr=4 hready=0 | htrans=2 haddr=64 | hwdata=x"),
    ("wishbone", "cyc | cyc stb | cyc stb dat_w=5 err | cyc stb ack | cyc stb | ack"),
    ("wishbone", "cyc stb cti=2 | cyc stb cti=2 ack | cyc ack | cyc stb cti=7 ack"),
    (
        "avalon_mm",
        "waitrequest | write burstcount=2 | | write waitrequest address=9 | write | writeresponsevalid",
    ),
    (
        "tilelink_ul",
        "a_valid a_ready=0 d_valid d_ready=0 | | a_valid d_valid | a_valid a_data=x "
        "| a_valid d_valid | d_valid",
    ),
]
