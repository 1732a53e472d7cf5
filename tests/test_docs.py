"""The commands and Python sessions in the docs print what the docs show."""

import doctest
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from support import COMMAND, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = [
    pytest.param(command, shown, id=f"{page.name}: {command}")
    for page in PAGES
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL)
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
]


@pytest.fixture(autouse=True)
def _scratch_checkout(tmp_path, monkeypatch):
    """Commands see the checkout's folders, and write their files elsewhere."""
    for folder in ("sample_traces", "hdl", "rules", "docs"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("command", "shown"), COMMANDS)
def test_a_command_prints_what_is_shown(cli, command, shown):
    program, *arguments = shlex.split(command.replace("\\\n", ""))
    _, output, diagnostics = cli(*arguments)
    assert program == "traceguard"
    assert doctest.OutputChecker().check_output(shown, output + diagnostics, doctest.ELLIPSIS), (
        output + diagnostics
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if ">>> " in page.read_text()], ids=lambda page: page.name
)
def test_a_python_session_prints_what_is_shown(page):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.testfile(str(page), module_relative=False, optionflags=flags)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
        ]


@pytest.mark.parametrize(
    "script",
    re.findall(r"```bash\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL),
    ids=lambda text: text.split()[0],
)
def test_a_recipe_passes(script):
    environment = os.environ | {"PATH": f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"}
    run = subprocess.run(
        ["bash", "-ec", script], env=environment, capture_output=True, text=True, timeout=300
    )
    assert (run.returncode, bool(re.search("PASS |1 passed", run.stdout))) == (0, True), (
        run.stdout + run.stderr
    )
