"""The docs' examples run, and print what the docs show.

| a block of | is |
|---|---|
| console | run, in the page's order, and compared with its output |
| bash | run as a script, which has to pass a trace |
| toml | saved under the name in its first line, for the page's commands to read |
| python, with `>>>` | a doctest |
| other python, systemverilog, csv | an excerpt of a file in docs/examples that the page links to |

Any other block needs a test of its own, and an entry in SINGULAR. A command in the prose is run too: ours
with samples for its operands, and another program's as FOREIGN says, unless ELSEWHERE says why not.
"""

import doctest
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import typer
import yaml
from markdown_it import MarkdownIt
from support import COMMAND, ROOT, SAMPLES

from traceguard.cli.app import COMMANDS, application

PAGES = [ROOT / "README.md", SAMPLES / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXCERPTS = ("python", "systemverilog", "csv")
SINGULAR = {  # how each block starts, and so its kind
    "make demo": "install",
    "watch watch (": "instance",
    "traces:": "job",
    "from dask_jobqueue": "farm",
}

OPERANDS = {
    "TRACE": "runs/sender_correct.vcd",
    "[TRACE...]": "sample_traces/chi_line_correct.vcd",
    "[SIGNAL...]": "out_valid",
    "MACHINE": "chi_line",
    "PACK": "apb",
    "check FILE": "check runs/sender_correct.vcd",
    "rules FILE": "rules rules/valid_ready.sv",
}
SENDER = "hdl/sender_tb.v hdl/counting_sender.v hdl/hold_monitor.v"
FOREIGN = {  # a script around the command, which has to pass a trace
    "vvp sim -fst": f"iverilog -g2012 -o sim {SENDER}; {{}}; mv dump.vcd dump.fst; traceguard check dump.fst",
    "verilator --trace-fst": f"{{}} --binary -Wno-fatal --top-module tb {SENDER}; obj_dir/Vtb; "
    "mv dump.vcd dump.fst; traceguard check dump.fst",
    "ghdl -r tb --wave=dump.ghw": "sed s/sender_tb/tb/ docs/examples/sender_tb.vhd >tb.vhd; "
    "ghdl() {{ command ghdl $1 --std=08 ${{@:2}}; }}; ghdl -a tb.vhd; ghdl -e tb; {} --stop-time=1us; "
    "traceguard check dump.ghw",
    "sigrok-cli -i run.sr -O vcd -o run.vcd": "sigrok-cli -I vcd -o run.sr "
    "-i sample_traces/capture_sigrok.vcd; {}; "
    "traceguard check run.vcd --clock D0 --bind valid=D1 --bind ready=D2",
}
ELSEWHERE = {  # how each starts
    "traceguard --": "test_cli.py asks for completions",
    "make test": ".ci/run runs it",
    "make quick": "it runs a part of these tests",
    "make lint": ".ci/run runs it",
    "make samples": "it installs; its scripts are run below",
    "make bench": "it takes 30 GB",
    "python -m benchmarks": "it takes 30 GB",
    "wc -l": "it names a baseline of the benchmarks",
    "ulimit -v": "test_hard_endings.py sets that limit",
    "gzip -dc": "it names a baseline of the benchmarks",
    "pip install": "it needs a package index; .ci/check-installs installs",
    "traceguard check runs/ --scheduler": "test_regression.py runs it on a cluster of its own",
    "nvc ": "Debian does not package it",
    "litescope_cli ": "it needs a board",
    "write_hw_ila_data ": "it needs Vivado and a board",
}


def name_of(page):
    return str(page.relative_to(ROOT))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def kind_of(block):
    if block.content.startswith(">>> "):
        return "session"
    return next((kind for start, kind in SINGULAR.items() if block.content.startswith(start)), block.info)


BLOCKS = [
    (page, kind_of(token), token.content)
    for page in PAGES
    for token in tokens(page)
    if token.type in ("fence", "code_block")
]


def blocks(kind, page):
    return [text for on, found, text in BLOCKS if (on, found) == (page, kind)]


def each_block(*kinds):
    cases = [
        pytest.param(page, text, id=f"{name_of(page)}: {text.split()[0]}")
        for page, kind, text in BLOCKS
        if kind in kinds
    ]
    assert cases, kinds
    return pytest.mark.parametrize(("page", "text"), cases)


def each_page(*kinds):
    """Those with a block of these kinds, or all."""
    pages = [page for page in PAGES if not kinds or any(blocks(kind, page) for kind in kinds)]
    return pytest.mark.parametrize("page", pages, ids=name_of)


def shell(script):
    environment = os.environ | {"PATH": f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"}
    run = subprocess.run(
        ["bash", "-ec", script], env=environment, capture_output=True, text=True, timeout=300
    )
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def fits(shown, text):
    return doctest.OutputChecker().check_output(shown, text, doctest.ELLIPSIS)


@pytest.fixture(autouse=True)
def _scratch_checkout(tmp_path, monkeypatch):
    """Commands see the checkout's folders and a regression that passes, and write their files elsewhere."""
    for folder in ("sample_traces", "hdl", "rules", "docs"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    os.mkdir("runs")
    shutil.copy(SAMPLES / "sender_correct.vcd", "runs")


def test_no_block_goes_untested():
    tested = {"console", "bash", "toml", "session", *EXCERPTS, *SINGULAR.values()}
    assert [(name_of(page), text) for page, kind, text in BLOCKS if kind not in tested] == []


@each_page("console", "toml")
def test_commands_print_what_is_shown(cli, page):
    unread = set()
    for text in blocks("toml", page):
        name = re.match(r"# (\S+\.toml)\n", text)[1]
        Path(name).write_text(text)
        unread.add(name)
    _, *steps = re.split(r"(?m)^\$ ", "".join(blocks("console", page)).replace("\\\n", ""))
    for step in steps:
        command, _, shown = step.partition("\n")
        program, *arguments = shlex.split(command)
        _, output, diagnostics = cli(*arguments) if program == "traceguard" else (0, shell(command), "")
        assert fits(shown, output + diagnostics), f"$ {command}\n{output}{diagnostics}"
        unread = {name for name in unread if name not in command + diagnostics}
    assert not unread


@each_page("session")
def test_a_python_session_prints_what_is_shown(page):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.testfile(str(page), module_relative=False, optionflags=flags)
    assert (failed, attempted > 0) == (0, True)


@each_block("bash")
def test_a_script_passes(page, text):
    assert re.search("PASS |1 passed", shell(text))


@each_block(*EXCERPTS)
def test_an_excerpt_is_of_a_linked_example_that_a_command_reads(page, text):
    commands = "".join(text for _, kind, text in BLOCKS if kind in ("console", "bash"))
    linked = re.findall(r"\]\((examples/.*?)\)", page.read_text())
    files = [(page.parent / name).read_text() for name in linked if name in commands]
    assert any(fits(f"...{' '.join(text.split())}...", " ".join(file.split())) for file in files)


@each_block("install")
def test_ci_runs_the_targets_that_install(page, text):
    """They need a package index, and one of them runs these tests."""
    in_ci = re.search(r"(?m)^make (.*)", (ROOT / ".ci/run").read_text())[1].split()
    assert set(re.findall(r"(?m)^make (\S+)", text)) <= set(in_ci)


@each_block("instance")
def test_the_instance_fits_the_monitor_that_the_page_writes(page, text):
    shell(re.search(r"\$ (traceguard monitor .*)", page.read_text())[1])
    Path("top.v").write_text(f"module top;\nwire [7:0] out_data;\n{text}endmodule\n")
    assert shell("iverilog -Wportbind top.v watch.v 2>&1") == ""


@each_block("job")
def test_the_ci_job_leaves_the_report_that_it_names(page, text):
    """Its earlier steps install from the reader's server, and run the reader's simulations."""
    job = yaml.safe_load(text)["traces"]
    shell(job["script"][-1])
    assert "<testcase" in Path(job["artifacts"]["reports"]["junit"]).read_text()


@each_block("farm")
def test_the_farm_script_checks_the_runs(page, text, monkeypatch):
    """There is no SLURM here, and without an address the check stays in this process."""
    jobqueue = MagicMock()
    jobqueue.SLURMCluster().__enter__().scheduler_address = None
    monkeypatch.setitem(sys.modules, "dask_jobqueue", jobqueue)
    exec(text, {})
    shutil.copy(SAMPLES / "sender_data_bug.vcd", "runs")
    with pytest.raises(AssertionError, match="data_stable"):
        exec(text, {})


def quoted(page):
    spans = [child for token in tokens(page) for child in token.children or ()]
    return [span.content for span in spans if span.type == "code_inline"]


def commands_of(page):
    return {"check", *re.findall(rf"traceguard ({'|'.join(COMMANDS)})\b", page.read_text())}


def options_of(command):
    parameters = typer.main.get_command(application()).commands[command].params
    return {"--help", "-h", *(name for each in parameters for name in each.opts if name.startswith("-"))}


@pytest.fixture
def parses(cli, monkeypatch):
    """Whether a command takes these words, with any operands that they leave out. Nothing is run."""
    monkeypatch.setattr(typer.core.TyperCommand, "invoke", lambda command, context: 0)

    def attempt(command, *words):
        words = ["1" if word == "N" else word for word in words]
        if len(words) == 1 and words[0] in options_of(command):
            return True
        return any(cli(command, *["operand"] * missing, *words)[0] == 0 for missing in range(3))

    return attempt


@each_page()
def test_commands_and_options_in_the_prose_are_parsed(cli, page, parses):
    """An option has to be one of `check`, or of a command that the page names."""
    for span in quoted(page):
        if span.endswith("-completion"):
            assert span.split()[-1] in cli("--help")[1]
        elif re.match(r"--?[a-zA-Z]", span):
            assert any(parses(command, *shlex.split(span)) for command in commands_of(page)), span
        elif re.match(rf"(traceguard|{'|'.join(COMMANDS)}) ", span):
            assert parses(*shlex.split(span.removeprefix("traceguard "))), span
        elif span.startswith("make "):
            shell(f"{span} --dry-run -C {shlex.quote(str(ROOT))}")


def prose_commands():
    """Those with an operand or an option. Without, it is only the command's name."""
    ours = rf"(traceguard )?({'|'.join(COMMANDS)}) [^-]"
    foreign = r"(make|pip|python) |(?!traceguard \w+$)[a-z][-\w]+( \w+)* --?[a-zA-Z]"
    spans = {span for page in PAGES for span in quoted(page) if re.match(f"{ours}|{foreign}", span)}
    return sorted(span for span in spans if not span.startswith(tuple(ELSEWHERE)))


@pytest.mark.parametrize("span", prose_commands())
def test_a_command_in_the_prose_runs(cli, span):
    if span.startswith("sigrok-cli") and not shutil.which("sigrok-cli"):
        pytest.skip("sigrok-cli is not installed")
    if span in FOREIGN:
        assert "PASS " in shell(FOREIGN[span].format(span))
        return
    for placeholder, operand in sorted(OPERANDS.items(), key=lambda pair: -len(pair[0])):
        span = span.replace(placeholder, operand)
    command, *words = shlex.split(span.removeprefix("traceguard "))
    assert command in COMMANDS, "Add it to FOREIGN or to ELSEWHERE."
    if words[0].startswith("-"):
        words.append(OPERANDS["TRACE"])
    status, output, diagnostics = cli(command, *words)
    assert (status, bool(output + diagnostics)) == (0, True), diagnostics


def test_the_scripts_of_make_samples_write_the_samples():
    os.unlink("hdl")
    os.unlink("sample_traces")
    shutil.copytree(ROOT / "hdl", "hdl")
    os.mkdir("sample_traces")
    recipe = shell(f"make samples --dry-run -C {shlex.quote(str(ROOT))}")
    for script in re.findall(r"python (hdl/\S+)", recipe):
        shell(f"{shlex.quote(sys.executable)} {script}")
    assert {*os.listdir("sample_traces"), "README.md"} == set(os.listdir(SAMPLES))


@each_page()
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
        ]


@pytest.mark.parametrize("name", ["commands.md", "bus-rules.md", "diagnostics.md"])
def test_the_reference_pages_are_those_of_the_code(name):
    pages = runpy.run_path(str(ROOT / "scripts" / "reference.py"))["PAGES"]
    assert (ROOT / "docs" / name).read_text() == pages[name]()
