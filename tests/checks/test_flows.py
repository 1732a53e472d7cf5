"""What goes in at one interface must come out at another."""

from random import Random

import pandas as pd
import pytest
from support import changes_vcd, checked, clock, cycles_vcd, driven, stream

import traceguard

WORDS = [Random(n).getrandbits(16) for n in range(120)]


def end(name, beats, start, widths):
    """A beat is its data, a dict of fields, or None for an idle cycle."""
    cycles = [None] * start + [{"data": beat} if isinstance(beat, int) else beat for beat in beats] + [None]
    columns = {f"tb.{name}_tvalid": [int(beat is not None) for beat in cycles], f"tb.{name}_tready": [1]}
    for field, width in widths.items():
        columns[f"tb.{name}_t{field}/{width}"] = [(beat or {}).get(field, 0) for beat in cycles]
    return columns


def flow(folder, sent, received, widths=({"data": 16},) * 2, delay=10, reset="10", **options):
    columns = end("s", sent, 2, widths[0]) | end("m", received, 2 + delay, widths[1]) | {"tb.rst": reset}
    return checked(folder, cycles_vcd(columns), flows="s:m", **options)


def findings(result):
    return [
        (each["kind"], each["received"]["word"], each["words"]) for each in result["flows"][0]["findings"]
    ]


@pytest.mark.parametrize("size", [1 << 22, 200])
@pytest.mark.parametrize(
    ("received", "found"),
    [
        (WORDS, []),
        (WORDS[:20] + WORDS[21:], [("lost", 20, 1)]),
        (WORDS[:20] + WORDS[23:60] + WORDS[61:], [("lost", 20, 3), ("lost", 57, 1)]),
        (WORDS[:21] + WORDS[20:], [("duplicated", 21, 1)]),
        ([*WORDS[:20], 7, *WORDS[21:]], [("corrupted", 20, 1)]),
        ([*WORDS[:-1], 7], [("corrupted", 119, 1)]),
        ([*WORDS[:20], WORDS[21], WORDS[20], *WORDS[22:]], [("reordered", 20, 2)]),
        ([*WORDS[:20], *WORDS[21:90], WORDS[20], *WORDS[90:]], [("reordered", 20, 1)]),
        ([*WORDS, 7], [("spurious", 120, 1)]),
    ],
)
def test_one_fault_is_one_finding(tmp_path, block_size, size, received, found):
    block_size(size)
    result = flow(tmp_path, WORDS, received)
    assert (findings(result), result["in_flight"]) == (found, [])
    assert result["first_violation"] is None or result["first_violation"]["cycle"] == 12 + found[0][1]


def test_a_violation_has_the_times_at_both_ends(tmp_path):
    found = flow(tmp_path, WORDS, WORDS[:20] + WORDS[21:])["first_violation"]
    assert (found["start_time"], found["original"]["time"], found["time"]) == (225, 235, 325)


def test_a_word_cannot_come_out_before_it_goes_in(tmp_path):
    assert findings(flow(tmp_path, [5, *[None] * 9, 5], [5, 5], delay=1)) == [("duplicated", 1, 1)]


@pytest.mark.parametrize("size", [1 << 22, 100])
def test_words_in_flight_at_a_reset_and_at_the_end_are_listed(tmp_path, block_size, size):
    block_size(size)
    sent, received = [*range(8), *[None] * 6, *range(9)], [*range(3), *[None] * 11, *range(7)]
    result = flow(tmp_path, sent, received, delay=4, reset="1" + "0" * 10 + "110")
    assert result["status"] == "pass"
    assert [(each["until"], each["words"], each["first_word"]) for each in result["in_flight"]] == [
        ("reset", 5, 3),
        ("end", 2, 15),
    ]


def test_a_reset_pulse_between_edges_empties_the_design_wherever_blocks_end(tmp_path, block_size):
    sent, received = [*WORDS[:8], *[None] * 6, *WORDS[8:20]], [*WORDS[:3], *[None] * 11, *WORDS[8:20]]
    columns = end("s", sent, 2, {"data": 16}) | end("m", received, 6, {"data": 16})
    signals = {name: driven(values) for name, values in columns.items()}
    trace = changes_vcd(signals | {"tb.clk": clock(34), "tb.rst": {0: 1, 7: 0, 121: 1, 122: 0}})
    for size in (1 << 22, *range(4, 100, 8)):
        block_size(size)
        assert findings(checked(tmp_path, trace, flows="s:m")) == [], size


def test_in_mid_traffic_the_first_words_out_went_in_earlier(tmp_path):
    assert findings(flow(tmp_path, WORDS[5:], WORDS, delay=0, reset="0")) == []
    assert findings(flow(tmp_path, WORDS[5:], WORDS[:50] + WORDS[51:], delay=0, reset="0")) == [
        ("lost", 50, 1)
    ]


def in_words(packets, size):
    chunks = [
        (packet[at : at + size], at + size >= len(packet))
        for packet in packets
        for at in range(0, len(packet), size)
    ]
    return [
        {
            "data": int.from_bytes(chunk.ljust(size, b"?"), "little"),
            "keep": 2 ** len(chunk) - 1,
            "last": int(last),
        }
        for chunk, last in chunks
    ]


@pytest.mark.parametrize("size", [1 << 22, 300])
@pytest.mark.parametrize("sizes", [(1, 4), (4, 1), (3, 2), (16, 2), (4, 4)])
def test_width_changes(tmp_path, block_size, sizes, size):
    block_size(size)
    packets = [Random(n).randbytes(1 + 5 * n % 13) for n in range(12)]
    widths = [{"data": 8 * lanes, "keep": lanes, "last": 1} for lanes in sizes]
    sent, received = in_words(packets, sizes[0]), in_words(packets, sizes[1])
    assert findings(flow(tmp_path, sent, received, widths, delay=90)) == []
    received[9]["data"] ^= 1
    assert findings(flow(tmp_path, sent, received, widths, delay=90)) == [("corrupted", 9, 1)]


def test_a_wider_sink_without_keep_pads_its_packets(tmp_path):
    widths = {"data": 8, "last": 1}, {"data": 32, "last": 1}
    packets = [b"abcde", b"fg", b"hijk"]
    assert flow(tmp_path, in_words(packets, 1), in_words(packets, 4), widths)["status"] == "pass"


def test_the_high_bits_may_go_first(tmp_path):
    case = [0x1234, 0x5678], [0x12, 0x34, 0x56, 0x78], ({"data": 16}, {"data": 8})
    assert [flow(tmp_path, *case, flow_msb_first=given)["status"] for given in (False, True)] == [
        "fail",
        "pass",
    ]


def test_other_fields_and_order_per_id(tmp_path):
    sent = [{"data": word, "id": n % 2, "user": 1} for n, word in enumerate(WORDS[:8])]
    received, widths = (
        [beat | {"user": 0} for beat in sent[1::2] + sent[::2]],
        [{"data": 16, "id": 2, "user": 1}] * 2,
    )
    assert findings(flow(tmp_path, sent, received, widths))[0][0] == "reordered"
    assert flow(tmp_path, sent, received, widths, flow_by="id")["status"] == "pass"
    assert flow(tmp_path, sent, received, widths, flow_by="TID", flow_fields="data,user")["status"] == "fail"


@pytest.mark.parametrize("size", [1 << 22, 300])
def test_each_end_has_its_own_clock(tmp_path, block_size, size):
    block_size(size)
    signals = {"tb.a_clk": clock(200), "tb.b_clk": clock(140, 14, 3), "tb.rst": {0: 1, 12: 0}}
    beats = [beat for word in WORDS[:40] for beat in (word, None)]
    signals |= {name: driven(values) for name, values in end("s", beats, 3, {"data": 16}).items()}
    signals |= {n: driven(v, 14, 3) for n, v in end("m", beats[:60] + beats[62:], 6, {"data": 16}).items()}
    assert findings(checked(tmp_path, changes_vcd(signals), flows="s:m")) == [("lost", 30, 1)]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"flows": "s"}, "takes SOURCE:SINK"),
        ({"flows": "s:s"}, "nothing lies between"),
        ({"flows": "tb.s:tb.mm"}, "Did you mean tb.m"),
        ({"flows": "s:m", "flow_fields": "dada"}, "Did you mean data"),
        ({"flows": "s:m", "bind": {"data": "s_tdata"}}, "a flow needs two"),
        ({"flow_by": "id"}, "Add --flow"),
        ({"flows": "s:m"}, "compared nothing: 1 word went in and 0 came out"),
    ],
)
def test_a_flow_that_cannot_be_checked_says_why(tmp_path, options, advice):
    columns = end("s", [1], 2, {"data": 8}) | end("m", [], 2, {"data": 8})
    assert advice in checked(tmp_path, cycles_vcd(columns), **options)["error"]


def test_a_keep_that_is_tied_low_is_not_in_use(tmp_path):
    received, widths = [{"data": word, "keep": 3} for word in WORDS[:5]], [{"data": 16, "keep": 2}] * 2
    assert flow(tmp_path, WORDS[:5], received, widths)["status"] == "pass"
    assert findings(flow(tmp_path, [*WORDS[:4], 7], received, widths)) == [("corrupted", 4, 1)]


def test_the_ready_of_an_end_is_settled_by_the_hold_rules(tmp_path):
    valid, ready, data, _ = stream(Random(1), 80)
    columns = {"tb.rst": "10", "tb.i_valid": valid, "tb.o_ready": ready, "tb.i_data/8": data}
    columns |= {"tb.o_valid": [0] * 3 + valid, "tb.i_ready": [0] * 3 + ready, "tb.o_data/8": [0] * 3 + data}
    columns = {name: [*values, 0] if "valid" in name else values for name, values in columns.items()}
    result = checked(tmp_path, cycles_vcd(columns), flows="tb.i:tb.o", end=780)
    assert (result["status"], findings(result)) == ("pass", [])
    assert result["flows"][0]["words_in"] == sum(v and r for v, r in zip(valid[:78], ready[:78], strict=True))


def test_address_channels_of_a_frame_are_compared_on_what_they_share():
    columns = {"rst": [1, 0, 0, 0], "s_arvalid": [0, 1, 1, 0], "s_arready": 1, "s_araddr": [0, 4, 8, 8]}
    columns |= {
        "m_arvalid": [0, 0, 1, 1],
        "m_arready": 1,
        "m_araddr": [0, 0, 4, 12],
        "s_arid": 2,
        "m_arid": 6,
    }
    found = traceguard.check(pd.DataFrame(columns), flows="s_ar:m_ar").first_violation
    assert (found.cycle, found.details["kind"], list(found.details["received"]["fields"])) == (
        3,
        "corrupted",
        ["addr"],
    )


def test_avalon_st_sends_its_high_symbol_first_and_counts_the_empty_ones(tmp_path):
    columns = {
        "tb.rst": "10",
        "tb.a_valid": "00110",
        "tb.a_data/16": [0, 0, 0x0102, 0x03FF],
        "tb.a_empty": "0001",
    }
    columns |= {"tb.a_endofpacket": "0001", "tb.b_valid": "00001110", "tb.b_endofpacket": "0000001"}
    result = checked(tmp_path, cycles_vcd(columns | {"tb.b_data/8": [0, 0, 0, 0, 1, 2, 3]}), flows="a:b")
    assert (result["status"], result["flows"][0]["words_out"], result["in_flight"]) == ("pass", 3, [])


def test_nothing_carries_across_a_gap():
    columns = end("s", [*WORDS[:20], None, None, *WORDS[40:60]], 2, {"data": 16})
    columns |= end("m", [*WORDS[:18], *WORDS[36:60]], 4, {"data": 16})
    frame = pd.DataFrame({name.partition("/")[0]: pd.Series(values) for name, values in columns.items()})
    frame = frame.ffill().astype(int).assign(**{"tb.rst": [1] + [0] * (len(frame) - 1)}).rename_axis("cycle")
    frame.attrs["segment_starts"] = [22]
    (result,) = traceguard.check(frame, flows="s:m").traces
    assert (result.status, [(words.until, words.words) for words in result.in_flight]) == (
        "pass",
        [("gap", 2)],
    )


def test_a_partial_name_means_the_outermost_end(tmp_path):
    columns = end("s", WORDS[:5], 2, {"data": 16}) | end("m", WORDS[:5], 4, {"data": 16}) | {"tb.rst": "10"}
    inner = {name.replace("tb.", "tb.u."): values for name, values in columns.items()}
    assert checked(tmp_path, cycles_vcd(columns | inner), flows="s:m")["flows"][0]["flow"] == "tb.s:tb.m"
