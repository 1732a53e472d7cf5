"""`traceguard.toml`: options, bindings, severities and waivers."""

import json
import shutil
from pathlib import Path

import pytest
from support import SAMPLES, cycles_vcd, failing

import traceguard

WITHDRAWS = SAMPLES / "sender_withdraws.vcd"  # valid_hold fails at 285, 335 and 485 ns


@pytest.fixture
def check(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def with_configuration(text, trace=WITHDRAWS, *options):
        Path("traceguard.toml").write_text(text)
        status, output, diagnostics = cli("check", trace, "--format", "json", *options)
        return status, json.loads(output) if output else diagnostics

    return with_configuration


def check_of(report, rule):
    return next(check for check in report["traces"][0]["checks"] if check["rule"] == rule)


@pytest.mark.parametrize(
    "name", ["sender_data_bug", "axi_lite_correct", "req_ack_gives_up", "crossing_correct"]
)
def test_init_changes_no_verdict(cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    trace = SAMPLES / f"{name}.vcd"
    before = cli("check", trace)
    assert cli("init", trace)[:2] == (0, "Wrote traceguard.toml, with 1 interface.\n")
    assert cli("check", trace) == (*before[:2], "Using traceguard.toml.\n")
    assert "Replace it with --force" in cli("init", trace)[2]


@pytest.mark.parametrize("name", ["sender_data_bug", "axi_lite_correct", "crossing_loses_words"])
def test_what_init_discovered_works_when_it_is_set(cli, check, name):
    trace = SAMPLES / f"{name}.vcd"
    cli("init", trace)
    head, mark, tables = Path("traceguard.toml").read_text().partition("\n[[interfaces]]")
    _, report = check(head + mark + tables.replace("\n# ", "\n"), trace)
    discovered = traceguard.check(trace).to_dict()["traces"][0]
    assert [report["traces"][0][key] for key in ("interfaces", "first_violation")] == [
        discovered[key] for key in ("interfaces", "first_violation")
    ]


def test_a_listed_interface_has_to_be_there(check):
    status, report = check('[[interfaces]]\nname = "tb.dut.outt"')
    assert (status, "Did you mean tb.dut.out" in report["traces"][0]["error"]) == (2, True)


def test_bindings_replace_and_add_to_what_is_discovered(check):
    columns = {"tb.a_valid": "01110", "tb.a_ready": "00010", "tb.a_data/2": [0, 1, 2, 2], "tb.word/2": [0]}
    Path("t.vcd").write_text(
        cycles_vcd(columns | {"tb.push": "00110", "tb.full": "11111", "tb.b_valid": "1", "tb.b_ready": "1"})
    )
    text = """
        [[interfaces]]
        name = "a"
        bind.data = "word"
        [[interfaces]]
        name = "queue"
        bind = { valid = "push", ready = "!full" }
    """
    result = check(text, "t.vcd")[1]["traces"][0]
    assert [each["name"] for each in result["interfaces"]] == ["tb.b", "tb.a", "queue"]
    assert failing(result) == {("valid_hold", "queue"): 4}


def test_paths_are_the_files_own_and_options_override_it(cli, tmp_path, monkeypatch):
    (tmp_path / "sim").mkdir()
    (tmp_path / "my.sv").write_text(
        "parameter TOP = 0; assert property (@(posedge clk) !rst_n || out_data <= TOP);"
    )
    (tmp_path / "pyproject.toml").write_text('[tool.traceguard]\nrules = ["my.sv"]\nparams.TOP = 3')
    monkeypatch.chdir(tmp_path / "sim")
    trace = SAMPLES / "sender_correct.vcd"
    options = ([], ["--param", "TOP=200"], ["--no-config"])
    assert [cli("check", trace, *each)[0] for each in options] == [1, 0, 0]
    assert traceguard.check(trace, config=tmp_path / "pyproject.toml").status == "fail"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('\nrulez = ["apb"]', "traceguard.toml:2: rulez: there is no such key. Did you mean rules"),
        ('[[waivers]]\nrule = "valid_hold"', "`reason` is missing"),
        ('[[waivers]]\nrule = "valid_hold"\nreason = " "', "traceguard.toml:3: waivers[1].reason"),
        (
            '[[waivers]]\nrule = "x"\nreason = "y"\nto = "soon"',
            "traceguard.toml:4: waivers[1].to: 'soon' is not a time",
        ),
        ('[[interfaces]]\nname = "x"\nclk = "y"', "Did you mean clock"),
        ('[[interfaces]]\nname = "x"\nprotocol = []', "traceguard.toml:3: interfaces[1].protocol"),
        ('[[interfaces]]\nname = "x"\nprotocol = ["apb", "axi4"]', "interfaces[1].protocol: this must be"),
        ('[severities]\nvalid_hold = "warn"', "Did you mean warning"),
        ('require_coverage = "yes"', "must be true or false"),
        ("format = 2", "Upgrade traceguard"),
        ("rules = [", "is not valid TOML"),
    ],
)
def test_a_mistake_is_refused_with_its_place(check, text, problem):
    status, diagnostics = check(text)
    assert (status, problem in diagnostics) == (2, True), diagnostics


def test_severities(check):
    assert check('severities."*_hold" = "warning"')[0] == 0
    assert check('severities.req_hold = "error"', SAMPLES / "req_ack_gives_up.vcd")[0] == 1


@pytest.mark.parametrize("size", [200, 1 << 22])
@pytest.mark.parametrize(
    ("keys", "status", "failures", "waived", "first"),
    [
        ("", "warn", 3, 3, 285),
        ('interface = "dut.out"\ntrace = "sender_*.vcd"', "warn", 3, 3, 285),
        ('interface = "other"', "fail", 3, 0, 285),
        ('trace = "other.vcd"', "fail", 3, 0, 285),
        ('to = "285ns"', "fail", 2, 1, 335),
        ("to = 284", "fail", 3, 0, 285),
        ('from = 286\nto = "0.4us"', "fail", 2, 1, 285),
        ("from = 285\nto = 485", "warn", 3, 3, 285),
    ],
)
def test_a_waiver_covers_exactly_its_range(check, block_size, size, keys, status, failures, waived, first):
    block_size(size)
    exit_status, report = check(f'[[waivers]]\nrule = "valid_hold"\nreason = "known"\n{keys}')
    found = check_of(report, "valid_hold")
    assert (found["status"], found["failures"], found["waived"]) == (status, failures, waived)
    assert (exit_status, found["first_violation"]["time"]) == (int(status == "fail"), first)
    assert len(report["summary"]["unused_waivers"]) == (not waived)


@pytest.mark.parametrize(
    ("name", "options", "rule"),
    [
        ("chi_line_missing_arc", ["--fsm", "chi_line"], "chi_line"),
        ("crossing_loses_words", [], "req_hold"),
        ("axi_lite_correct", ["--param", "MAX_WAIT=0"], "read_wait"),
    ],
)
def test_every_kind_of_check_shows_its_first_failure_after_a_waived_range(check, name, options, rule):
    trace = SAMPLES / f"{name}.vcd"
    whole = check_of(check("", trace, *options)[1], rule)
    first = whole["first_violation"]["time"]
    rest = check_of(
        check(f'[[waivers]]\nrule = "{rule}"\nreason = "known"\nto = {first}', trace, *options)[1], rule
    )
    assert (rest["status"], rest["waived"], rest["failures"]) == ("fail", 1, whole["failures"] - 1)
    assert rest["first_violation"]["time"] > first


@pytest.mark.parametrize(("last", "waived"), [(0, 0), (30, 1), (999, 2)])
def test_a_flow_can_be_waived(check, last, waived):
    words = list(range(1, 40))
    out = [0, *(word + 100 * (word in (2, 20)) for word in words)]
    columns = {"tb.s_valid": "1", "tb.s_ready": "1", "tb.s_data/8": [0, *words], "tb.rst": "10"}
    Path("t.vcd").write_text(
        cycles_vcd(columns | {"tb.m_valid": "01", "tb.m_ready": "1", "tb.m_data/8": out})
    )
    status, report = check(
        f'flows = "s:m"\n[[waivers]]\nrule = "flow"\nreason = "known"\nto = {last}', "t.vcd"
    )
    found = check_of(report, "flow")
    assert (status, found["waived"], found["first_violation"]["cycle"]) == (
        waived < 2,
        waived,
        20 if waived == 1 else 2,
    )


def test_waived_findings_and_unused_waivers_stay_visible(cli, check):
    check(
        '[[waivers]]\nrule = "valid_hold"\nreason = "ticket 12"\n'
        '[[waivers]]\nrule = "max_wait"\nreason = "old"'
    )
    output = " ".join(cli("check", WITHDRAWS)[1].split())
    assert "3 times, first at cycle 28 (285 ns). Only a warning, since it is waived: ticket 12" in output
    assert "traceguard.toml:5: nothing needed this waiver of max_wait" in output


def test_a_waiver_excuses_missing_coverage(check):
    shutil.copy(SAMPLES / "sender_data_bug_hidden.vcd", "t.vcd")
    text = 'require_coverage = true\n[[waivers]]\nrule = "valid_hold"\nreason = "never stalls"\n'
    assert check(text, "t.vcd")[0] == 1
    assert check(text + '[[waivers]]\nrule = "data_*"\nreason = "never stalls"', "t.vcd")[0] == 0


def test_a_configured_interface_can_be_the_end_of_a_flow(tmp_path):
    (config := tmp_path / "traceguard.toml").write_text(
        'flows = ["queue:m_axis"]\n[[interfaces]]\nname = "queue"\n'
        'bind = { valid = "s_axis_tvalid", ready = "s_axis_tready", data = "s_axis_tdata" }\n'
    )
    good, bad = (
        traceguard.check(SAMPLES / f"fifo_{name}.vcd", config=config) for name in ("correct", "drops_word")
    )
    assert (good.status, bad.first_violation.rule) == ("pass", "flow")


def test_a_waiver_hides_a_diagnostic_by_its_code(tmp_path):
    (config := tmp_path / "traceguard.toml").write_text(
        '[[waivers]]\nrule = "flow_intact"\nreason = "known"\n'
    )
    reports = [
        traceguard.check(SAMPLES / "fifo_correct.vcd", flows="s_axis:m_axis", config=given).to_dict()
        for given in (None, config)
    ]
    assert [[each["code"] for each in report["traces"][0]["diagnostics"]] for report in reports] == [
        ["flow_intact"],
        [],
    ]
    assert reports[1]["summary"]["unused_waivers"] == []
