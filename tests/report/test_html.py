"""`--html` and notebooks: what the page says, and how it behaves in a real browser."""

import json
import random
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape

import pandas as pd
import pytest
from support import COMMAND, SAMPLES, changes_vcd, clock, cycles_vcd, driven, stream

import traceguard
from traceguard.analysis import reread

BUG = SAMPLES / "sender_data_bug.vcd"
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def text_of(page):
    return unescape(re.sub(r"<[^>]*>", " ", page[page.index("<main>") : page.index("</main>")]))


def waves_of(page):
    return [json.loads(unescape(data)) for data in re.findall(r'data-waves="([^"]*)"', page)]


def box_of(tab, selector):
    """Once any redrawing that is due has happened."""
    tab.wait_for_selector(selector)
    tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return tab.locator(selector).evaluate("shape => shape.getBoundingClientRect().toJSON()")


@pytest.fixture
def written(cli, tmp_path):
    def write(*arguments):
        cli("check", *arguments, "--html", tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page from a file. It may log no error, which a breach of its policy is, and load nothing."""
    context = browser.new_context(viewport={"width": 1100, "height": 800}, offline=True)
    tab, trouble, file = context.new_page(), [], tmp_path / "opened.html"
    tab.on("console", lambda message: trouble.append(message.text))
    tab.on("pageerror", lambda error: trouble.append(error))
    tab.on("request", lambda request: request.url == file.as_uri() or trouble.append(request.url))

    def show(page):
        file.write_text(page, encoding="utf-8")
        tab.goto(file.as_uri())
        return tab

    yield show
    context.close()
    assert trouble == []


def test_the_cursor_starts_on_the_failure_and_follows_keys_and_clicks(written, opened):
    tab = opened(written(BUG))
    readout, data = tab.locator("output"), tab.locator(".culprit .value")
    failing = box_of(tab, "rect.failing")
    assert (readout.inner_text(), data.inner_text()) == ("cycle 22 (225 ns), the failing cycle", "0d")
    tab.mouse.click(failing["x"] - failing["width"] / 2, failing["y"] + 60)
    assert (readout.inner_text(), data.inner_text()) == ("cycle 21 (215 ns)", "0c")
    for _ in range(30):
        tab.keyboard.press("ArrowRight")
    cursor, pane = (box_of(tab, name) for name in ("rect.cursor", ".scroller"))
    assert readout.inner_text() == "cycle 51 (515 ns)"
    assert pane["x"] < cursor["x"] < pane["x"] + pane["width"]
    tab.get_by_title("Go to the failing cycle").click()
    assert readout.inner_text().startswith("cycle 22 ")


def test_zoom_keeps_its_place_and_a_drag_pans(written, opened):
    tab = opened(written(BUG))

    def failing():
        box = box_of(tab, "rect.failing")
        return box["x"] + box["width"] / 2, box["y"] + 60, box["width"]

    x, y, width = failing()
    tab.get_by_title("Zoom in").click()
    assert failing() == pytest.approx((x, y, 1.5 * width), abs=2)
    tab.mouse.move(x, y)
    tab.keyboard.down("Control")
    tab.mouse.wheel(0, 100)
    tab.keyboard.up("Control")
    tab.wait_for_selector(f"rect.failing[width='{width:g}']")
    tab.mouse.down()
    tab.mouse.move(x - 200, y, steps=3)
    tab.mouse.up()
    assert failing() == pytest.approx((x - 200, y, width), abs=3)
    assert "the failing cycle" in tab.locator("output").inner_text()
    tab.get_by_title("Fit every cycle").click()
    assert tab.locator(".scroller").evaluate("pane => pane.scrollWidth == pane.clientWidth")


def test_a_waveform_that_starts_folded_away_is_drawn_when_opened(written, opened):
    tab = opened(written(BUG, SAMPLES / "sender_withdraws.vcd"))
    tab.locator("details.trace > summary").nth(1).click()
    assert box_of(tab, "details.trace:nth-of-type(2) rect.failing")["width"] >= 48


def test_names_and_values_stay_text(written, opened, tmp_path):
    name = "</script><b>&amp;\"'<!--"
    label = name.replace("/", "")  # which would start a scope
    trace = tmp_path / f"{label}.vcd"
    trace.write_text(cycles_vcd({f"{label}.st/1": "0010", f"{label}.go": "0000"}, f"{label}.clk"))
    quoted = json.dumps(name)
    (tmp_path / "m.toml").write_text(
        f'state = "st"\ninitial = {quoted}\narcs = [{{from = {quoted}, on = "go", to = "B"}}]\n'
        f'[states]\n{quoted} = 0\nB = 1\n[events]\ngo = "go"\n'
    )
    tab = opened(written(trace, "--fsm", tmp_path / "m.toml"))
    assert label in tab.locator("h1").inner_text()
    assert tab.locator(".culprit .value").first.inner_text() == name
    assert name in tab.locator(".state text").all_text_contents()
    assert (tab.locator("b").all_inner_texts(), tab.locator("script").count()) == (["m"], 1)


def test_the_diagram_marks_the_faulty_arc_and_no_label_hides_another(written, opened):
    tab = opened(written(SAMPLES / "chi_line_wrong_arc.vcd", "--fsm", "chi_line"))
    (faulty,), (actual,) = (
        tab.locator(f".arc.{mark} text").all_text_contents() for mark in ("faulty", "actual")
    )
    assert (faulty.startswith("ReadUnique (WRONG"), actual.startswith("ReadUnique (DESIGN")) == (True, True)
    boxes = [text.bounding_box() for text in tab.locator(".machine text").all()]
    for place, one in enumerate(boxes):
        for other in boxes[:place]:
            is_beside = one["x"] >= other["x"] + other["width"] or other["x"] >= one["x"] + one["width"]
            assert is_beside or abs(one["y"] - other["y"]) > 10


def test_a_notebook_shows_two_reports_without_taking_on_their_styles(opened):
    frame = pd.DataFrame({"valid": [0, 1, 1, 0], "ready": [0, 1, 0, 0]})
    tab = opened("<h1>notes</h1>" + "".join(traceguard.check(each)._repr_html_() for each in (BUG, frame)))
    readouts = [tab.frame_locator(f"iframe >> nth={n}").locator("output", has_text="cycle") for n in (0, 1)]
    assert [each.inner_text().split(",")[0] for each in readouts] == ["cycle 22 (225 ns)", "cycle 3"]
    assert tab.locator("h1").evaluate("heading => getComputedStyle(heading).fontSize") == "32px"


@pytest.mark.parametrize("context", [[], ["--context", "0"], ["--context", "9"], ["--context", "-1"]])
@pytest.mark.parametrize("arguments", [[BUG], [SAMPLES / "chi_line_missing_arc.vcd", "--fsm", "chi_line"]])
def test_the_terminal_shows_what_it_would_have_without_a_page(cli, tmp_path, arguments, context):
    plain = cli("check", *arguments, *context)
    assert cli("check", *arguments, *context, "--html", tmp_path / "r.html")[:2] == plain[:2]


def test_the_waveform_has_the_sampled_values_and_folds_a_long_stall(written, tmp_path):
    data = [*range(10), *[9] * 990, 8, 8]
    columns = {"tb.valid": [1] * 1002, "tb.ready": [1] * 9 + [0], "tb.data/8": data}
    (tmp_path / "in.vcd").write_text(cycles_vcd(columns))
    (waves,) = waves_of(written(tmp_path / "in.vcd"))
    cycles = [int(cycle) for cycle in waves["cycles"]]
    assert cycles == [8, 9, 10, *range(936, 1002)]
    assert (cycles[waves["began"]], cycles[waves["failing"]], waves["folds"]) == (9, 1000, [3])
    (culprit,) = (row for row in waves["rows"] if row["isCulprit"])
    assert [(cycles[place], value) for place, value in culprit["changes"]] == [
        (8, "08"),
        (9, "09"),
        (1000, "08"),
    ]


def test_transactions_are_those_around_the_violation(written, tmp_path, monkeypatch):
    monkeypatch.setattr(reread, "_DECODED", 0)
    valid, ready, data, shown = stream(random.Random(1), 9000, fault=8000)
    (tmp_path / "in.vcd").write_text(cycles_vcd({"tb.valid": valid, "tb.ready": ready, "tb.data/8": data}))
    page = written(tmp_path / "in.vcd")
    listed = re.findall(r"<tr( class=\"marked\")?><td>tb.valid</td><td>(\d+)</td>", page)
    offers = [n for n in range(1, 9000) if valid[n] and (ready[n - 1] or not valid[n - 1])]
    victim = max(cycle for cycle in offers if cycle < shown)
    place = offers.index(victim)
    assert [int(cycle) for _, cycle in listed] == offers[place - 19 : place + 9]
    assert [int(cycle) for mark, cycle in listed if mark] == [victim]
    assert len(page) < 60_000 and "began in mid-traffic" in page


def test_a_flow_gets_a_waveform_of_both_ends(written, tmp_path):
    columns = {"a_valid": "011100", "a_ready": "1", "a_data/8": [0, 1, 2, 3, 3, 3]}
    columns |= {"b_valid": "001110", "b_ready": "1", "b_data/8": [0, 0, 1, 6, 3, 3], "rst": "10"}
    (tmp_path / "in.vcd").write_text(cycles_vcd({f"tb.{name}": values for name, values in columns.items()}))
    (waves,) = waves_of(written(tmp_path / "in.vcd", "--flow", "tb.a:tb.b"))
    changes = {row["label"]: dict(row["changes"]) for row in waves["rows"]}
    assert (changes["a_data"][waves["began"]], changes["b_data"][waves["failing"]]) == ("02", "06")


def test_a_flow_between_clocks_is_drawn_on_the_sinks(written, tmp_path):
    signals = {"tb.z_clk": clock(30), "tb.a_clk": clock(10, period=30, delay=1), "tb.rst": {0: 1, 20: 0}}
    signals |= {
        "tb.z_valid": driven("00011100"),
        "tb.z_ready": {0: 1},
        "tb.z_data/8": driven([0, 0, 0, 1, 2, 3]),
    }
    signals |= {"tb.a_valid": driven("0001110", 30, 1), "tb.a_ready": {0: 1}}
    signals["tb.a_data/8"] = driven([0, 0, 0, 1, 6, 3], 30, 1)
    (tmp_path / "in.vcd").write_text(changes_vcd(signals))
    (waves,) = waves_of(written(tmp_path / "in.vcd", "--flow", "tb.z:tb.a"))
    changes = {row["label"]: dict(row["changes"]) for row in waves["rows"]}
    assert (waves["times"][waves["failing"]], changes["a_data"][waves["failing"]]) == ("136 ns", "06")


def test_an_assertion_shows_its_failing_term(written, tmp_path):
    (tmp_path / "in.vcd").write_text(cycles_vcd({"tb.a": "0100", "tb.b": "0010", "tb.c": "0000"}))
    (tmp_path / "r.sv").write_text("both: assert property (@(posedge clk) a |=> b && c);\n")
    assert 'b &amp;&amp; <span class="red">c</span>' in written(
        tmp_path / "in.vcd", "--rules", tmp_path / "r.sv"
    )


def test_a_pass_shows_its_waits_and_what_was_never_exercised(written, tmp_path):
    (tmp_path / "in.vcd").write_text(cycles_vcd({"tb.valid": "0101111", "tb.ready": "0100000"}))
    assert re.search(
        r"pass .* Waits .* since cycle 3 .* Transactions .* word ", text_of(written(tmp_path / "in.vcd"))
    )
    assert re.search(r"vacuous +valid_hold", text_of(written(SAMPLES / "sender_data_bug_hidden.vcd")))


def test_an_error_and_a_capture_are_on_the_page(written):
    text = text_of(written("absent.vcd", SAMPLES / "capture_ila_two_windows.csv"))
    assert text.split()[0] == "error"
    assert "Cannot read absent.vcd" in text and "window 1 of 2" in text


def test_a_pipe_gets_its_waveform_and_the_reason_for_no_transactions(tmp_path):
    command = [COMMAND, "check", "-", "--html", tmp_path / "r.html"]
    assert subprocess.run(command, input=BUG.read_bytes(), capture_output=True).returncode == 1
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert len(waves_of(page)[0]["cycles"]) > 50
    assert "only a file allows" in text_of(page)


def test_a_file_that_was_simulated_again_lends_no_transactions(tmp_path):
    report = traceguard.check(shutil.copy(BUG, tmp_path / "in.vcd"))
    shutil.copy(SAMPLES / "sender_correct.vcd", tmp_path / "in.vcd")
    assert "has changed or moved since it was checked" in text_of(report.to_html())


def test_the_page_stays_small_and_says_what_it_left_out(tmp_path):
    seeded, columns = random.Random(2), {}
    for number in range(110):
        valid, ready, data, _ = stream(seeded, 40, width=4096 if number < 3 else 8, fault=10)
        stem = f"tb.u{number}.s"
        columns |= {
            f"{stem}_valid": valid,
            f"{stem}_ready": ready,
            f"{stem}_data/{4096 if number < 3 else 8}": data,
        }
    (tmp_path / "in.vcd").write_text(cycles_vcd(columns))
    (result,) = traceguard.check(tmp_path / "in.vcd", context=1000).traces
    page = traceguard.Report(
        [replace(result, file=f"{n}.vcd") for n in range(1000)], traceguard.Options()
    ).to_html()
    assert len(page.encode()) < 1_500_000
    assert all(re.search(rf"small: [\d,]+ {noun}", page) for noun in ("more waveforms", "checks", "traces"))


def test_a_rare_rule_is_not_crowded_out_by_a_common_one(written, tmp_path):
    columns = {"tb.late_valid": "0111110", "tb.late_ready": "0100000"}
    for n in range(10):
        ready = f"0100{n:04b}"  # or the ten would be one interface under ten names
        columns |= {f"tb.s{n}_valid": "0111", f"tb.s{n}_ready": ready, f"tb.s{n}_data/8": [0, 0, 0, 1]}
    (tmp_path / "in.vcd").write_text(cycles_vcd(columns))
    assert re.findall("<b>(.*?)</b>", written(tmp_path / "in.vcd")) == ["data_stable"] * 7 + ["valid_hold"]


def test_of_a_large_machine_the_faults_surroundings_are_drawn(written, tmp_path):
    arcs = ", ".join(f'{{from = "S{n}", on = "go", to = "S{(n + 1) % 200}"}}' for n in range(200))
    states = "".join(f"S{n} = {n}\n" for n in range(200))
    table = f'state = "st"\ninitial = "S0"\narcs = [{arcs}]\n[states]\n{states}[events]\ngo = "go"\n'
    (tmp_path / "m.toml").write_text(table)
    (tmp_path / "in.vcd").write_text(cycles_vcd({"tb.st/8": [*range(100), 250], "tb.go": "1"}))
    page = written(tmp_path / "in.vcd", "--fsm", tmp_path / "m.toml")
    drawn = re.findall(r'class="state">.*?<text[^>]*>(.*?)<', page)
    assert drawn == ["S98", "S99", "S100", "S101", "(no state)"]
    assert "small: 196 states" in page


def test_the_page_never_replaces_an_input(cli, tmp_path):
    trace = shutil.copy(BUG, tmp_path / "in.vcd")
    status, output, diagnostics = cli("check", trace, "--html", trace)
    assert (status, output, "is an input" in diagnostics) == (2, "", True)


def test_a_configured_context_still_governs_the_terminal(cli, tmp_path):
    (tmp_path / "t.toml").write_text("context = 1\n")
    _, output, _ = cli("check", BUG, "--config", tmp_path / "t.toml", "--html", tmp_path / "r.html")
    assert output == cli("check", BUG, "--context", "1")[1]


def test_a_run_is_summed_up_by_cause_and_missing_coverage_fails_the_page_too(written):
    text = text_of(
        written(SAMPLES / "sender_correct.vcd", BUG, SAMPLES / "sender_withdraws.vcd", "--jobs", "2")
    )
    assert re.search(r"3 traces: 1 passed, 2 failed .* Failures by cause .* soonest in \S*sender_", text)
    text = text_of(written(SAMPLES / "sender_data_bug_hidden.vcd", "--require-coverage"))
    assert (text.split()[0], "No trace exercised" in text) == ("fail", True)
