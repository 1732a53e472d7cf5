"""Each key of a `[conventions.NAME]` table changes what discovery finds."""

import pytest
from support import checked, cycles_vcd, failing

WITHDRAWS, READY, CHANGES = "000110110", "000000010", [0, 0, 0, 1, 2, 2, 2, 2, 2]
HOLDS = "000111110"


def with_and_without(folder, columns, table):
    (config := folder / "traceguard.toml").write_text(f"[conventions.ours]\n{table}\n")
    text = cycles_vcd({f"tb.{name}": values for name, values in columns.items()})
    return checked(folder, text, config=config), checked(folder, text)


@pytest.mark.parametrize(
    ("table", "valid", "ready"),
    [
        ('spellings = { valid = ["avail"], ready = ["accept"] }', "rx_avail", "rx_accept"),
        ('spellings = { valid = ["srdy"], ready = ["drdy"] }', "rx_srdy", "rx_drdy"),
        ('spellings = { valid = ["is_valid"], ready = ["can_take"] }', "rx_is_valid", "rx_can_take"),
        ('spellings = { ready = ["accept"] }', "rx_valid", "rx_accept"),
        ('inputs = ["pi"]\noutputs = ["po"]', "rx_valid_pi", "rx_ready_po"),
    ],
)
def test_a_handshake_under_other_names_is_found(tmp_path, table, valid, ready):
    ours, usual = with_and_without(tmp_path, {valid: WITHDRAWS, ready: READY}, table)
    assert (failing(ours), usual["status"]) == ({("valid_hold", "tb.rx"): 5}, "error")


def test_a_bus_role_may_be_spelt_otherwise(tmp_path):
    columns = {"psel": "0011000", "paccess": "0011000", "rst": "1000000"}
    ours, usual = with_and_without(tmp_path, columns, 'spellings = { penable = ["paccess"] }')
    assert (ours["first_violation"]["rule"], usual["status"]) == ("setup_first", "error")


def test_a_word_may_mark_active_low(tmp_path):
    columns = {"rx_valid_bar": "111001001", "rx_ready_bar": "111111101"}
    ours, _ = with_and_without(tmp_path, columns, 'active_low = ["bar"]')
    assert ours["first_violation"]["cycle"] == 5


def test_payload_words(tmp_path):
    columns = {"rx_valid": HOLDS, "rx_ready": READY, "rx_data/8": [0], "rx_colour/8": CHANGES}
    ours, usual = with_and_without(tmp_path, columns, 'payload = ["colou?r"]')
    assert (failing(ours), usual["status"]) == ({("data_stable", "tb.rx"): 4}, "pass")


@pytest.mark.parametrize("key", ["resets", "flushes"])
def test_a_reset_or_a_flush_may_drop_a_transfer(tmp_path, key):
    columns = {"rx_valid": WITHDRAWS, "rx_ready": READY, "abort": "110010000"}
    ours, usual = with_and_without(tmp_path, columns, f'{key} = ["abort"]')
    assert (ours["status"], usual["status"]) == ("pass", "fail")


def test_a_copy_is_skipped(tmp_path):
    columns = {"a_valid": HOLDS, "a_ready": READY, "a_valid_shadow": WITHDRAWS, "a_ready_shadow": "000000011"}
    ours, usual = with_and_without(tmp_path, columns, 'copies = ["shadow"]')
    assert (ours["status"], usual["status"]) == ("pass", "fail")
    assert "copy_name" in [each["code"] for each in ours["skipped"]]


@pytest.mark.parametrize(("prefix", "status"), [("fe_", "pass"), ("be_", "fail")])
def test_senders_with_a_prefix_may_withdraw(tmp_path, prefix, status):
    columns = {"fe_pc_valid": WITHDRAWS, "fe_pc_ready": READY}
    ours, _ = with_and_without(tmp_path, columns, f'may_withdraw = true\nprefix = "{prefix}"')
    assert ours["status"] == status
    assert ("may_withdraw" in [check.get("caveat") for check in ours["checks"]]) == (status == "pass")


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ('payload = ["("]', "no regular expression"),
        ('resets = ["a b"]', "one word of letters"),
        ('prefix = "fe_"', "needs that key beside it"),
        ('reset = ["x"]', "Did you mean resets"),
    ],
)
def test_a_mistake_names_its_line(cli, tmp_path, table, problem):
    (config := tmp_path / "traceguard.toml").write_text(f"[conventions.ours]\n{table}\n")
    status, _, said = cli("check", "dump.vcd", "--config", config)
    assert (status, "traceguard.toml:2" in said, problem in " ".join(said.split())) == (2, True, True), said
