"""Imports run one way, and generic code knows no protocol."""

import ast
import re
from collections import Counter

from support import ROOT

PACKAGE = ROOT / "traceguard"
ORDER = [
    "text",
    "errors",
    "options",
    "diagnostics",
    "isolation",
    "kernels",
    "waves",
    "sva",
    "protocols",
    "binding",
    "checks",
    "results",
    "pipeline",
    "analysis",
    "formal",
    "regression",
    "report",
    "api",
    "__init__",
    "cli",
    "__main__",
]
PROTOCOLS_AND_VENDORS = (
    "axi axil axi4 axi3 apb ahb amba wishbone avalon tilelink obi chisel spinalhdl amaranth litex "
    "basejump nvdla eth "
    "xilinx amd vivado intel altera quartus arm signaltap sigrok saleae verilator icarus ghdl questa cocotb "
    "awvalid tvalid tdata psel hsel hready htrans waitrequest yumi"
)
ONLY_IN = {
    "pyslang": ("sva/frontend/",),
    "numba": ("kernels/compiler.py",),
    "pywellen": ("waves/formats/wellen/decoding.py",),
    "typer": ("cli/",),
    "rich": ("report/", "cli/", "api"),
}


def imports():
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    module = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
                    yield file.relative_to(PACKAGE), module.split(".")


def test_a_stage_imports_only_earlier_stages():
    backwards = [
        (str(file), ".".join(module))
        for file, module in imports()
        if module[0] == "traceguard"
        and ORDER.index([*module, "__init__"][1]) > ORDER.index(file.parts[0].removesuffix(".py"))
    ]
    assert backwards == []


def test_libraries_stay_in_their_stage():
    strays = [
        (str(file), module[0])
        for file, module in imports()
        if not file.as_posix().startswith(ONLY_IN.get(module[0], ""))
    ]
    assert strays == []


def sources(*folders):
    files = [file for folder in folders for file in (PACKAGE / folder).rglob("*.py")]
    assert files
    return {str(file.relative_to(PACKAGE)): file.read_text() for file in files}


def test_generic_code_names_no_protocol_or_vendor():
    packs = [path.stem for path in ROOT.glob("rules/*.sv")]
    names = "|".join([*PROTOCOLS_AND_VENDORS.split(), *packs])
    found = [
        (file, name)
        for file, text in sources("binding", "checks", "results").items()
        for name in re.findall(rf"(?i)(?<![a-z])({names})(?![a-z])|protocols\.builtin", text)
    ]
    assert found == []


def test_no_two_classes_share_a_name():
    trees = map(ast.parse, sources(".").values())
    names = (node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, count in Counter(name.lstrip("_") for name in names).items() if count > 1] == []


def test_a_report_never_opens_a_trace():
    readers = (
        "waves.formats",
        "waves.trace",
        "pipeline",
        "checks.run",
        "binding.bind.",
        "analysis.reread.reread",
    )
    found = [
        (file.as_posix(), ".".join(module[1:])) for file, module in imports() if file.parts[0] == "report"
    ]
    assert [(file, module) for file, module in found if module.startswith(readers)] == []


def test_commands_go_through_the_public_api():
    engines = ("kernels", "sva", "protocols", "binding", "checks", "pipeline")
    found = [(str(file), module) for file, module in imports() if file.parts[0] == "cli"]
    assert [
        (file, module)
        for file, module in found
        if module[0] == "traceguard" and module[1:2] and module[1] in engines
    ] == []
