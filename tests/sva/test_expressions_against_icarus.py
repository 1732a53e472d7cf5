"""Random four-state expressions have the values that a real simulator gives them."""

import subprocess
from random import Random

import pytest

import traceguard
from traceguard.sva.evaluator import changes_of
from traceguard.sva.frontend.inline import load_expressions

WIDTHS = {"a": 1, "b": 1, "n": 3, "x": 8, "y": 8, "m": 33, "q": 64, "w": 100}
BINARY = "+ - * / % & | ^ ~^ == != === !== < <= > >= && || << >> >>>"
UNARY = "- ~ ! & | ^ ~& ~| ~^"


def expression(random, depth):
    def inner():
        return expression(random, depth - 1)

    name = random.choice("xymqw")
    low = random.randrange(WIDTHS[name])
    forms = [
        lambda: random.choice(list(WIDTHS)),
        lambda: random.choice(["5", "8'hf0", "4'sb1001", "70'h20_0000_0000_0000_0001"]),
        lambda: f"{name}[{random.randrange(low, WIDTHS[name])}:{low}]",
        lambda: random.choice([f"{name}[n]", f"{name}[x]", f"{name}[n +: 3]", f"{name}[y -: 5]"]),
        lambda: f"({inner()} {random.choice(BINARY.split())} {inner()})",
        lambda: f"({inner()} {random.choice(BINARY.split())} {inner()})",
        lambda: f"($signed({inner()}) {random.choice(BINARY.split())} $signed({inner()}))",
        lambda: f"({random.choice(UNARY.split())}({inner()}))",
        lambda: f"({inner()} ? {inner()} : {inner()})",
        lambda: f"{{{name}, {{2{{{random.choice(list(WIDTHS))}}}}}}}",
    ]
    return random.choice(forms[4:] if depth else forms[:4])()


def stimulus(random, width):
    # No z: tools disagree on what `?:` makes of two, and no rule tells z from x there.
    digits = random.choice(["01", "01", "01", "0", "1", "0000001", "0101010101x"])
    return "".join(random.choices(digits, k=width))


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions(tmp_path, seed):
    random = Random(seed)
    texts = {f"e{n}": expression(random, random.randint(1, 3)) for n in range(120)}
    steps = "".join(
        "".join(f"{name} = {width}'b{stimulus(random, width)}; " for name, width in WIDTHS.items())
        + "show; #1;\n"
        for _ in range(25)
    )
    (tmp_path / "tb.v").write_text(
        "module tb;\n"
        + "".join(f"reg [{width - 1}:0] {name};\n" for name, width in WIDTHS.items())
        + "task show; begin\n"
        + "".join(f'$display("= %b", {text});\n' for text in texts.values())
        + f'end endtask\ninitial begin $dumpfile("dump.vcd"); $dumpvars(1, tb);\n{steps}end\nendmodule\n'
    )
    subprocess.run(["iverilog", "-gstrict-expr-width", "-o", "sim", "tb.v"], cwd=tmp_path, check=True)
    printed = subprocess.run(["vvp", "sim"], cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    expected = [line[2:] for line in printed.splitlines() if line.startswith("= ")]

    source = traceguard.load(tmp_path / "dump.vcd").source
    (block,) = source.blocks(source.hierarchy.signals)
    for place, (name, expr) in enumerate(load_expressions(texts, source.hierarchy, ()).items()):
        values = changes_of(expr, block.__getitem__).at(block.times.searchsorted(range(25)))
        assert [values.text(row) for row in range(25)] == expected[place :: len(texts)], texts[name]
