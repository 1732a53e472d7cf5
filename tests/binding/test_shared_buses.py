"""Several subordinates on one bus, each with a select and answers under a label of its own."""

import pytest
from bus_cases import LEAD, bus_vcd
from support import checked, failing


def shared_vcd(ports, script):
    return bus_vcd(None, f"{script} | |", ports, spell="tb.{}".format)


def transfers(result):
    return {found["name"]: found["transfers"] for found in result["interfaces"]}


@pytest.mark.parametrize(
    ("select", "ready", "trunk", "name"),
    [
        ("psel_{}", "pready_{}", "", "psel_{}"),
        ("psel_{}", "pready", "", "psel_{}"),
        ("psel_{}", "{}_pready", "", "psel_{}"),
        ("{}_psel", "{}_pready", "", "{}"),
        ("{}_psel", "apb_pready", "apb_", "{}"),
        ("apb_psel_{}", "apb_pready_{}", "apb_", "apb_psel_{}"),
        ("PSEL{}", "PREADY{}", "", "PSEL{}"),
    ],
)
@pytest.mark.parametrize("labels", [("uart", "gpio"), ("0", "1"), ("x", "y"), ("i2c", "i2s")])
def test_apb_completers(tmp_path, select, ready, trunk, name, labels):
    if select == "PSEL{}" and labels[0] != "0":
        labels = ("S0", "S1") if labels[0] == "x" else tuple(map(str.upper, labels))
    elif labels[0] == "0" and select.startswith("{}"):
        labels = ("s0", "s1")
    (one, two), (ready_one, ready_two) = (map(form.format, labels) for form in (select, ready))
    enable, address = f"{trunk}penable", f"{trunk}paddr"
    ports = f"{one} {two} {ready_one} {ready_two} {enable} {address}/8 {trunk}pwrite"
    legal = f"{one} | {one} {enable} | {one} {enable} {ready_one} | {two} | {two} {enable} {ready_two}"
    result = checked(tmp_path, shared_vcd(ports, legal))
    assert (result["status"], transfers(result)) == ("pass", {f"tb.{name.format(x)}": 1 for x in labels})
    moved = f"{legal} | {two} | {two} {enable} {ready_two} {address}=4"
    result = checked(tmp_path, shared_vcd(ports, moved))
    assert failing(result) == {("data_stable", f"tb.{name.format(labels[1])}"): LEAD + 6}


def test_a_ready_under_another_label_is_not_taken_to_be_high(tmp_path):
    script = "psel_ram | psel_ram penable | psel_ram penable pready_mem"
    assert not failing(checked(tmp_path, shared_vcd("psel_ram penable pready_mem", script)))
    without_ready = checked(tmp_path, shared_vcd("psel_ram penable", script))
    assert failing(without_ready) == {("access_ends", "tb.psel_ram"): LEAD + 2}


def test_a_step_of_the_decoding_is_no_completer(tmp_path):
    trace = shared_vcd("psel penable pready psel_rose", "psel psel_rose | psel penable pready")
    assert transfers(checked(tmp_path, trace)) == {"tb.psel": 1}


def test_a_spare_select_only_warns(tmp_path):
    trace = shared_vcd("psel_ram psel_spare=z penable", "psel_ram | psel_ram penable")
    assert checked(tmp_path, trace)["status"] == "pass"


AHB = "htrans/2 hready=1 haddr/8 hwrite hsize/3=2 hburst/3 hwdata/32 hresp hsel_ram hsel_rom"
ROM_FAILS = "htrans=2 hsel_ram | htrans=2 hsel_rom | hready=0 {ready}_rom=0 hresp | hresp"


@pytest.mark.parametrize("ready", ["hreadyout", "hready"])
def test_ahb_subordinates_with_a_shared_hresp(tmp_path, ready):
    ports, legal = f"{AHB} {ready}_ram=1 {ready}_rom=1", ROM_FAILS.format(ready=ready)
    result = checked(tmp_path, shared_vcd(ports, legal))
    assert result["status"] == "pass"
    assert transfers(result) == {"tb.htrans": 2, "tb.hsel_ram": 1, "tb.hsel_rom": 1}
    short = checked(tmp_path, shared_vcd(ports, f"{legal} | htrans=2 hsel_ram | hresp"))
    assert failing(short) == {("error_starts", name): LEAD + 5 for name in ("tb.htrans", "tb.hsel_ram")}
    waits_on_idle = checked(tmp_path, shared_vcd(ports, f"{legal} | hsel_ram | {ready}_ram=0"))
    assert failing(waits_on_idle) == {("idle_okay", "tb.hsel_ram"): LEAD + 5}


def test_the_managers_view_of_ahb_is_checked_beside_a_subordinates(tmp_path):
    def spell(name):
        return f"tb.ram.{name}" if name in ("hsel", "hreadyout") else f"tb.{name}=tb.ram.{name}"

    def result(script):
        return checked(tmp_path, bus_vcd("ahb_lite", f"{script} | |", "hsel hreadyout=1", spell=spell))

    assert failing(result("htrans=2 hsel | htrans=2 haddr=1")) == {("aligned", "tb.htrans"): LEAD + 1}
    assert list(transfers(result("htrans=2 hsel | htrans=2 hsel")).values()) == [2]


@pytest.mark.parametrize(("own", "common"), [("stb", "cyc"), ("cyc", "stb")])
@pytest.mark.parametrize("rules", [[], ["wishbone"]])
def test_wishbone_subordinates(tmp_path, own, common, rules):
    ports = f"wb_{common} wb_adr/8 wb_err ram_{own} ram_ack rom_{own} rom_ack"
    ram, rom = (f"wb_{common} {label}_{own}" for label in ("ram", "rom"))
    legal = f"{ram} | {ram} ram_ack | {rom} | {rom} wb_err | {rom} wb_adr=1 rom_ack"
    result = checked(tmp_path, shared_vcd(ports, legal), rules=rules)
    assert (result["status"], transfers(result)) == ("pass", {"tb.ram": 1, "tb.rom": 2})
    result = checked(tmp_path, shared_vcd(ports, f"{legal} | {rom} ram_ack rom_ack"), rules=rules)
    assert failing(result) == {("answer_needs_request", "tb.ram"): LEAD + 5}


def test_a_strobe_that_ignores_cyc_is_not_judged_as_wishbone(tmp_path):
    script = "cyc ram_stb ram_ack | tx_stb | tx_stb tx_ack | tx_ack"
    result = checked(tmp_path, shared_vcd("cyc ram_stb ram_ack tx_stb tx_ack", script))
    assert (result["status"], list(failing(result, "warn"))) == ("pass", [("answer_needs_request", "tb.tx")])


def test_a_stage_behind_a_whole_port_only_warns_until_it_is_named(tmp_path):
    script = "wb_cyc wb_stb rd_stb | wb_cyc wb_stb wb_ack rd_ack"
    trace = shared_vcd("wb_cyc wb_stb wb_ack rd_stb rd_ack", script)
    result = checked(tmp_path, trace)
    assert (result["status"], failing(result, "warn")) == ("pass", {("stb_hold", "tb.rd"): LEAD + 1})
    assert checked(tmp_path, trace, interfaces=["tb.rd"], params={"PIPELINED": 0})["status"] == "fail"


def test_a_strobe_beside_a_whole_port_disturbs_neither_bind_nor_rules(tmp_path):
    script = "wb_cyc wb_stb wb_ack | rd_stb | rd_stb rd_ack"
    trace = shared_vcd("wb_cyc wb_stb wb_ack rd_stb rd_ack place/8", script)
    assert transfers(checked(tmp_path, trace, bind={"adr": "place"})) == {"tb.wb": 1}
    result = checked(tmp_path, trace, rules=["wishbone"])
    assert (transfers(result), failing(result, "warn")) == ({"tb.wb": 1, "tb.rd": 1}, {})


def aliased(**others):
    """Spells names in `tb`, some of them with a second name."""
    return lambda name: f"tb.{name}" + (f"=tb.{others[name]}" if name in others else "")


def test_a_labelled_strobe_takes_no_wires_from_a_pair(tmp_path):
    spell = aliased(tx_stb="u.in_valid", tx_ack="u.in_ready")
    trace = bus_vcd(None, "tx_stb tx_ack | tx_stb | |", "cyc tx_stb tx_ack", spell=spell)
    assert failing(checked(tmp_path, trace)) == {("valid_hold", "tb.u.in"): LEAD + 2}


@pytest.mark.parametrize("has_own_codes", [False, True])
@pytest.mark.parametrize(
    ("script", "ports", "inner", "rules"),
    [
        (
            "ram_stb | cyc ram_stb ram_ack | cyc ram_ack",
            "adr/8",
            {"cyc": "ram.cyc", "ram_stb": "ram.stb", "ram_ack": "ram.ack"},
            ["answer_needs_request"],
        ),
        ("psel_ram | psel_ram penable", "pready", {"psel_ram": "ram.psel", "penable": "ram.penable"}, []),
    ],
)
def test_a_port_is_not_judged_by_the_signals_around_it(tmp_path, script, ports, inner, rules, has_own_codes):
    ports, spell = " ".join([ports, *inner]), aliased(**inner)
    if has_own_codes:
        ports, spell = " ".join([ports, *inner.values()]), aliased()
        script = " ".join(f"{word} {inner.get(word, '')}" for word in script.split())
    result = checked(tmp_path, bus_vcd(None, f"{script} | |", ports, spell=spell))
    assert ([rule for rule, _ in failing(result)], list(transfers(result).values())) == (rules, [1])


def test_psel_x_alone_is_the_roles_own_name(tmp_path):
    apb = shared_vcd("m_psel_x m_penable", "m_psel_x | m_psel_x m_penable")
    assert transfers(checked(tmp_path, apb)) == {"tb.m": 1}
    ahb = shared_vcd("htrans/2 hready=1 hsel_x", "htrans=2 hsel_x | htrans=2")
    assert transfers(checked(tmp_path, ahb)) == {"tb.htrans": 1}


def test_an_address_match_is_no_select(tmp_path):
    script = "psel_hit | psel_hit | psel_hit psel_ram | psel_hit psel_ram penable"
    assert transfers(checked(tmp_path, shared_vcd("psel_hit psel_ram penable", script))) == {"tb.psel_ram": 1}


def test_a_block_within_an_ahb_subordinate_is_no_manager(tmp_path):
    spell = aliased(**{name: f"core.{name}" for name in ("htrans", "hready", "hresp")})
    script = "htrans=2 hsel | htrans=2 | htrans=2 hready=0 | |"  # cancelled after the error of another
    result = checked(tmp_path, bus_vcd(None, script, "htrans/2 hready=1 hresp hsel hreadyout=1", spell=spell))
    assert (result["status"], transfers(result)) == ("pass", {"tb.htrans": 1})


def test_bind_applies_to_a_port_rather_than_to_other_views_of_it(tmp_path):
    def spell(name):
        return f"tb.ram.{name}" if name in ("hsel", "prot") else f"tb.{name}=tb.ram.{name}"

    trace = bus_vcd("ahb_lite", "htrans=2 hsel | htrans=2 | |", "hsel prot/4", spell=spell)
    assert transfers(checked(tmp_path, trace, bind={"hprot": "prot"})) == {"tb.ram.htrans": 1}
    trace = shared_vcd(f"{AHB} hready_ram=1 hready_rom=1", "htrans=2 hsel_ram | htrans=2 hsel_rom")
    assert transfers(checked(tmp_path, trace, bind={"htrans": "htrans", "hready": "hready"})) == {
        "tb.htrans": 2
    }


def test_a_completers_own_port_outranks_its_labelled_signals(tmp_path):
    def spell(name):
        return f"tb.{name}" + ("" if name in ("psel", "pready") else f"=tb.ram.{name.removesuffix('_ram')}")

    ports, script = "psel psel_ram penable pready pready_ram", "psel_ram penable pready_ram | |"
    result = checked(tmp_path, bus_vcd(None, script, ports, spell=spell))
    assert failing(result) == {("setup_first", "tb.ram.psel"): LEAD}


def test_ahb_with_vectors_of_selects_and_readies(tmp_path):
    ports = "htrans/2 hready=1 hwrite hresp hsel/3 hreadyout/3=7"
    script = "htrans=2 hsel=1 | hready=0 hreadyout=6 | htrans=2 hsel=4 | hsel=4 | hreadyout=3"
    result = checked(tmp_path, shared_vcd(ports, script))
    assert failing(result) == {("idle_okay", "tb.hsel[2]"): LEAD + 4}
    assert transfers(result)["tb.htrans"] == 2
