"""`chi_line` on the controllers in `hdl/`: verdicts, the report and the diagram."""

import json
import shutil
import subprocess

import pytest
from simulate import DESIGNS, simulate
from support import ROOT, SAMPLES

import traceguard

FAULTS = {
    "chi_line_correct": [],
    "chi_line_missing_arc": ["in SC on SnpInvalid the design stayed in SC; the arc SC -> I is missing"],
    "chi_line_wrong_arc": ["in SC on ReadUnique the design went to UD; the arc should be SC -> UC"],
}
MISSING, WRONG = (SAMPLES / f"chi_line_{name}_arc.vcd" for name in ("missing", "wrong"))


@pytest.mark.parametrize("seed", [2, 3])
@pytest.mark.parametrize("name", FAULTS)
def test_the_first_fault_is_where_a_correct_controller_parts(tmp_path, name, seed):
    sources, parameters = DESIGNS[name]
    printed = simulate(sources, parameters | {"SEED": seed, "CYCLES": 400}, tmp_path).splitlines()
    (result,) = traceguard.check(tmp_path / "dump.vcd", fsm="chi_line").traces
    parted = [tuple(map(int, line.split()[1:])) for line in printed if line.startswith("parted")]
    assert [(violation.cycle, violation.time) for violation in result.violations] == parted
    assert [str(fault.divergence) for fault in result.machines[0].faulty] == FAULTS[name]


@pytest.mark.parametrize("name", FAULTS)
def test_the_bundled_sample_is_what_its_design_writes(tmp_path, name):
    simulate(*DESIGNS[name], tmp_path)
    report = traceguard.check([tmp_path / "dump.vcd", SAMPLES / f"{name}.vcd"], fsm="chi_line")
    fresh, bundled = report.to_dict()["traces"]
    assert fresh | {"file": None} == bundled | {"file": None}
    assert [fault["message"] for fault in bundled["machines"][0]["faulty_arcs"]] == FAULTS[name]


@pytest.mark.parametrize("size", [8, 100])
def test_the_report_is_the_same_wherever_the_seams_fall(cli, block_size, size):
    whole = cli("check", MISSING, "--fsm", "chi_line")
    block_size(size)
    assert cli("check", MISSING, "--fsm", "chi_line") == whole
    assert max(map(len, whole[1].replace(str(SAMPLES), "").splitlines())) <= 80


def test_the_waveform_holds_the_golden_state():
    waveform = traceguard.check(MISSING, fsm="chi_line", context=1).first_violation.waveform
    rows = {row.label: row.cells for row in waveform.rows}
    assert waveform.cycles == [10, 11, 12, 13]
    assert rows["event"] == ["ReadShared", "SnpInvalid", "-", "ReadShared"]
    assert (rows["golden"], rows["actual"]) == (["SC", "SC", "I", "SC"], ["SC"] * 4)


def test_mermaid_marks_faulty_and_untaken_arcs(cli):
    status, text, _ = cli("draw", "chi_line", MISSING)
    arcs = [line.strip() for line in text.splitlines() if "->" in line]
    assert status == 0
    assert arcs[4] == 'm0_1 -->|"SnpInvalid (MISSING x6)"| m0_0'
    assert "linkStyle 4 color:#d1242f" in text
    assert text.count("(untaken)") == 3
    assert "untaken" not in cli("draw", "chi_line")[1] + cli("draw", "chi_line", MISSING, WRONG)[1]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_reads_the_diagram_and_names_stay_text(cli, tmp_path):
    name = 'node "<b>\\N&amp;'
    table = (ROOT / "rules" / "chi_line.toml").read_text().replace("UD =", f"'{name}' =")
    (tmp_path / "m.toml").write_text(table)
    assert cli("draw", tmp_path / "m.toml", WRONG, "-o", tmp_path / "m.dot")[0] == 0
    graph = json.loads(
        subprocess.run(["dot", "-Tjson", tmp_path / "m.dot"], capture_output=True, check=True).stdout
    )
    drawn = [op["text"] for node in graph["objects"] for op in node.get("_ldraw_", []) if "text" in op]
    assert drawn == ["I", "SC", "UC", name]
    red = {edge["label"] for edge in graph["edges"] if edge.get("color") == "#d1242f"}
    assert red == {"ReadUnique (WRONG x7)", "ReadUnique (DESIGN x7)"}
    assert '"node #34;#60;b#62;#92;N#38;amp#59;"' in cli("draw", tmp_path / "m.toml")[1]


def test_a_diagram_never_overwrites_its_table(cli, tmp_path):
    table = shutil.copy(ROOT / "rules" / "chi_line.toml", tmp_path)
    status, _, diagnostics = cli("draw", table, "-o", table)
    assert (status, "is an input" in diagnostics) == (2, True)
