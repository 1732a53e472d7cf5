"""Each analyser's layout gives the verdict of the samples that were put into it."""

import re
import zipfile
from functools import partial
from random import Random

import analysers
import pytest
from analysers import Probe
from support import SAMPLES, checked, failing, stream

import traceguard

ON_CHIP = {
    "ila hex": analysers.ila_csv,
    **{
        f"ila {radix}": partial(analysers.ila_csv, radix=radix)
        for radix in ("UNSIGNED", "SIGNED", "BINARY", "OCTAL")
    },
    **{
        f"old ila {radix}": partial(analysers.ila_csv, radix=radix, radix_row=False)
        for radix in ("HEX", "UNSIGNED", "SIGNED", "BINARY")
    },
    "ila vcd": analysers.ila_vcd,
    "signaltap csv": analysers.signaltap_csv,
    "signaltap vcd": analysers.signaltap_vcd,
    "gao": partial(analysers.signaltap_csv, gowin=True),
    "litescope vcd": analysers.litescope_vcd,
    "litescope csv": analysers.litescope_csv,
}
PINS = {
    "logic 2": analysers.saleae_csv,
    "logic 1": partial(analysers.saleae_csv, logic=1),
    "sigrok csv": analysers.sigrok_csv,
    "sigrok vcd": analysers.sigrok_vcd,
}
BOUND = {"clock": "D0", "bind": {"valid": "D1", "ready": "D2", "data": "{D3,D4,D5,D6}"}}


def link(valid, ready, data, width=8, names=("s_valid", "s_ready", "s_data")):
    columns = ([int(value) for value in values] for values in (valid, ready, data))
    return [Probe(*probe) for probe in zip(names, (1, 1, width), columns, strict=True)]


def faulty_at_the_end(seed, width):
    """Traffic whose only fault is in its last sample, with its cycle and its transfers."""
    *columns, cycle = stream(Random(seed), 200, width, fault=90)
    valid, ready, data = (column[: cycle + 1] for column in columns)
    return link(valid, ready, data, width), cycle, sum(v & r for v, r in zip(valid, ready, strict=True))


def loaded(folder, text):
    (folder / "capture").write_text(text)
    return traceguard.load(folder / "capture")


@pytest.mark.parametrize("width", [7, 64, 130])
@pytest.mark.parametrize("layout", ON_CHIP)
def test_an_on_chip_capture_has_one_cycle_per_sample(tmp_path, block_size, layout, width):
    block_size(700)
    probes, cycle, transfers = faulty_at_the_end(width, width)
    result = checked(tmp_path, ON_CHIP[layout](probes))
    assert list(failing(result).values()) == [cycle]
    assert [found["transfers"] for found in result["interfaces"]] == [transfers]
    frame = traceguard.load(tmp_path / "trace.vcd").sample(None, ["s_data"])
    assert frame["s_data"].tolist() == probes[2].values


@pytest.mark.parametrize("layout", ON_CHIP)
def test_equal_samples_in_a_row_all_count(tmp_path, layout):
    result = checked(tmp_path, ON_CHIP[layout](link("0111111110", "1111111111", [0xAB] * 10)))
    assert result["interfaces"][0]["transfers"] == 8


@pytest.mark.parametrize("gowin", [False, True])
def test_only_signaltap_has_a_closing_row(tmp_path, gowin):
    probes = link("011111", "111111", [0] * 6)[:2]
    assert checked(tmp_path, analysers.signaltap_csv(probes, gowin))["interfaces"][0]["transfers"] == 5


@pytest.mark.parametrize("write", [analysers.ila_csv, analysers.ila_vcd])
def test_nothing_carries_into_the_next_window(tmp_path, cli, write):
    probes = link("0011" "0011" "1101", "0000" "0000" "0000", [1] * 8 + [2] * 4)  # fmt: skip
    violation = checked(tmp_path, write(probes, window=4, trigger=1))["first_violation"]
    assert (violation["rule"], violation["cycle"], violation["time"]) == ("valid_hold", 10, 10)
    assert violation["position"] == {"window": 3, "windows": 3, "sample": 2, "from_trigger": 1}
    assert traceguard.load(tmp_path / "trace.vcd").window_starts == [0, 4, 8]
    assert (
        "cycle 10 (window 3 of 3, sample 2, 1 after the trigger)" in cli("check", tmp_path / "trace.vcd")[1]
    )


def test_signaltap_numbers_samples_from_the_trigger(tmp_path):
    text = analysers.signaltap_vcd(link("011000", "000001", [0] * 6), trigger=5)
    violation = checked(tmp_path, text)["first_violation"]
    assert (violation["cycle"], violation["time"], violation["position"]["sample"]) == (3, 35, -2)
    trace = traceguard.load(tmp_path / "trace.vcd")
    assert (trace.value_at("s_valid", 15), trace.value_at("clk_100", 15), trace.end_time) == ("1", "1", 60)


GAPS = {
    "chipscopy": "Sample in Buffer,Sample in Window,TRIGGER,GAP,valid,ready,data[7:0]\n"
    "Radix - UNSIGNED,UNSIGNED,UNSIGNED,HEX,HEX,HEX\n"
    "0,0,1,0,1,1,10\n1,1,0,0,1,0,11\n2,2,0,1,X,X,XX\n3,3,0,0,0,0,12\n",
    "signaltap": "Groups:\n\nData:\ntime unit: s, valid, ready, \n"
    "0, X, X, \n1, 1, 1, \n2, 1, 0, \n3, X, X, \n4, 0, 0, \n5, 0, 0, \n",
    "deleted rows": "Sample in Buffer,Sample in Window,TRIGGER,valid,ready\n"
    "5,5,0,1,1\n6,6,0,1,0\n9,9,0,0,0\n",
    "vcd": "$var reg 1 v valid $end $var reg 1 r ready $end $var reg 1 t _TRIGGER $end "
    "$var reg 1 w _WINDOW $end $var reg 1 g _GAP $end $enddefinitions $end\n"
    "#0 1v 1r 0t 0w 0g\n#1 0r\n#2 1g xv xr\n#7 0g 0v 0r\n",
}


@pytest.mark.parametrize("layout", GAPS)
def test_a_gap_ends_a_segment_and_is_no_data(tmp_path, layout):
    result = checked(tmp_path, GAPS[layout])
    assert (result["status"], result["interfaces"][0]["transfers"]) == ("pass", 1)
    trace = traceguard.load(tmp_path / "trace.vcd")
    assert (trace.sample(None, ["valid"])["valid"].tolist(), trace.window_starts) == ([1, 1, 0], [0])


@pytest.mark.parametrize(
    ("names", "interface"),
    [
        ("a/b/s_valid a/b/s_ready a/b/s_data", "a.b.s"),
        ("e:a|f:b|s_valid~reg0 e:a|f:b|s_ready e:a|f:b|s_data", "a.b.s"),
        ("s_valid_OBUF s_ready_IBUF s_data_OBUF", "s"),
        ("s_valid_1 s_ready s_data_2", "s"),
        ("u_ila_0_s_valid top/inst/s_ready u_ila_0_s_data_1", "top.inst.s"),
        (
            "ila/net_slot_0_axis_tvalid ila/net_slot_0_axis_tready ila/net_slot_0_axis_tdata",
            "ila.net_slot_0_axis",
        ),
    ],
)
def test_the_tools_names_do_not_defeat_discovery(tmp_path, names, interface):
    text = analysers.ila_csv(link("0111", "0001", [0, 1, 2, 2], names=names.split()))
    assert failing(checked(tmp_path, text)) == {("data_stable", interface): 2}
    written = dict(zip(("valid", "ready", "data"), names.split(), strict=True))
    assert list(failing(checked(tmp_path, text, bind=written)).values()) == [2]


def test_numbers_that_tell_links_apart_stay(tmp_path):
    probes = link("0110", "0010", "0000", 1, ["valid_1", "ready_1", "ready"])
    result = checked(tmp_path, analysers.ila_csv(probes))
    assert result["interfaces"][0]["signals"] == {"valid": "valid_1", "ready": "ready_1"}


def test_every_slice_of_a_split_bus_is_payload(tmp_path):
    text = "Sample in Buffer,Sample in Window,TRIGGER,valid,ready,data[3:0],data_1[7:4]\n"
    assert checked(tmp_path, text + "0,0,1,1,0,a,b\n1,1,0,1,1,a,c\n")["first_violation"]["cycle"] == 1


def test_bits_with_a_suffix_form_their_bus(tmp_path):
    text = "time unit: s, q[1]~reg0, q[0]~reg0, \n0, X, X, \n1, 1, 0, \n2, 1, 0, \n"
    assert loaded(tmp_path, text).value_at("q", 0) == "10"


def test_a_system_ilas_words_are_strings(tmp_path):
    text = analysers.ila_csv([Probe("T_Channel", 3, [1, 2])])
    trace = loaded(tmp_path, text.replace(",1\n", ',"_"\n').replace(",2\n", ',"Stream Beat"\n'))
    assert trace.value_at("T_Channel", 1) == "Stream Beat"


def test_an_ila_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "run.ila", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("probes.ltx", "{}")
        archive.write(SAMPLES / "capture_ila.vcd", "waveform.vcd")
        archive.write(SAMPLES / "capture_ila_two_windows.csv", "waveform.csv")
    assert traceguard.load(tmp_path / "run.ila").window_starts == [0, 32]


def test_a_rule_file_on_a_capture_counts_samples(tmp_path):
    (tmp_path / "own.sv").write_text("assert property (@(posedge scope_clk) s_data != 7);")
    text = analysers.litescope_vcd(link("000", "000", [1, 1, 7]))
    assert checked(tmp_path, text, rules=tmp_path / "own.sv")["first_violation"]["cycle"] == 2


def test_a_tick_count_that_no_ila_could_store_is_refused(tmp_path):
    text = analysers.ila_vcd(link("01", "11", [0, 0])) + "#99999999999\n"
    assert "The limit is 16,777,216 samples" in checked(tmp_path, text)["error"]


@pytest.mark.parametrize("layout", PINS)
def test_pins_are_sampled_like_a_simulation(tmp_path, layout):
    probes, cycle, transfers = faulty_at_the_end(5, 4)
    result = checked(tmp_path, PINS[layout](analysers.pins(probes)), **BOUND)
    microsecond = 1 if result["timescale"] == "1us" else 1000
    violation = result["first_violation"]
    assert (violation["cycle"], violation["time"]) == (cycle, 4 * (cycle + 1) * microsecond)
    assert (result["interfaces"][0]["transfers"], result["warnings"]) == (transfers, [])


@pytest.mark.parametrize("layout", PINS)
def test_data_that_changes_with_the_clock_is_too_coarse_to_be_sure(tmp_path, layout):
    probes = link("01110", "00010", [0, 1, 2, 2, 2], 4)
    result = checked(tmp_path, PINS[layout](analysers.pins(probes, lag=0)), **BOUND)
    assert re.match(
        "The capture is too coarse to be sure at 4 edges of .*D0, first at cycle 0", result["warnings"][0]
    )
    assert result["first_violation"]["too_coarse"]


@pytest.mark.parametrize(
    "text",
    [
        "; Channels (2/8): a, b\n; Samplerate: 3 MHz\nTime,a,b\n333,0,0\n1332,1,0\n",
        "; Channels (2/8): a, b\n; Samplerate: 3 MHz\nnanoseconds,logic,logic\n333,0,0\n1332,1,0\n",
        "Time [s],a,b\n2024-01-02T10:00:00.000000001+00:00,0,0\n2024-01-02T10:00:00.000001000+00:00,1,0\n",
        '"a","b","Time"\n0,0,-1.999 us\n1,0,-1000 ns\n',
        "time_us;a;b\n1,5;0;0\n2,499;1;0\n",
    ],
)
def test_a_csv_counts_nanoseconds_from_its_first_row(tmp_path, text):
    trace = loaded(tmp_path, text)
    assert (trace.timescale, trace["a"].index.tolist()) == ("1ns", [0, 999])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("valid,ready,data\n0,0,0\n1,0,17\n1,1,18\n", {}),
        (",valid,ready,data\n0,0,0,0x0\n1,1,0,0x11\n2,1,1,0x12\n", {}),
        ("time,valid,ready,data\n0,0,0,00\n10,1,0,1a\n20,1,1,1b\n", {}),
        ("clk,valid,ready\n0,0,0\n1,0,0\n0,1,0\n1,1,0\n0,0,0\n1,0,0\n", {}),
        ("phi,valid,ready\n0,0,0\n1,0,0\n0,1,0\n1,1,0\n0,0,0\n1,0,0\n", {"clock": "phi"}),
    ],
)
def test_a_plain_table_is_cycles_unless_it_has_a_clock(tmp_path, text, options):
    assert checked(tmp_path, text, **options)["first_violation"]["cycle"] == 2


def test_the_bundled_captures_are_what_the_script_writes(tmp_path, monkeypatch):
    (tmp_path / "sender_data_bug.vcd").symlink_to(SAMPLES / "sender_data_bug.vcd")
    monkeypatch.setattr(analysers, "SAMPLES", tmp_path)
    analysers.rebuild_samples()
    fresh, bundled = (
        {f.name: f.read_text() for f in folder.glob("capture_*")} for folder in (tmp_path, SAMPLES)
    )
    assert fresh == bundled


@pytest.mark.parametrize(
    ("headings", "name"),
    [
        ("u/rx[valid],u/rx[ready],u/rx[data][3:0]", "u.rx.valid"),
        ("u/rx\\.valid,u/rx\\.ready,u/rx\\.data[3:0]", "u.rx.valid"),
        ("u/rx_m2s[1][tvalid],u/rx_s2m[1][tready],u/rx_m2s[1][tdata][3:0]", "u.rx[1]"),
        ("u/axi_req[ar_valid],u/axi_rsp[ar_ready],u/axi_req[ar][addr][3:0]", "u.axi"),
    ],
)
def test_probes_on_the_fields_of_a_record(tmp_path, headings, name):
    (capture := tmp_path / "ila.csv").write_text(
        f"Sample in Buffer,Sample in Window,TRIGGER,{headings}\n0,0,1,1,0,1\n1,1,0,1,1,2\n2,2,0,0,1,2\n"
    )
    found = traceguard.check(capture).to_dict()["traces"][0]["first_violation"]
    assert (found["rule"].endswith("data_stable"), found["interface"], found["cycle"]) == (True, name, 1)
