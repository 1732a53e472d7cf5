"""We read an FST's names ourselves, and pywellen its values. Together they have to give the VCD."""

import shutil
import subprocess
from random import Random

import pytest
from support import IS_THOROUGH, code_of

import traceguard
from traceguard import kernels
from traceguard.waves.formats.wellen import fst_names
from traceguard.waves.formats.wellen.fst_names import NamesError, read_names
from traceguard.waves.hierarchy.signals import Hierarchy

ARRAY, STRUCT, UP = 22, 6, b"\xff"


def scope(name, kind=0):
    return b"\xfe%c%b\0module\0" % (kind, name.encode())


def variable(name, width=1, alias=0):
    return b"\x17\0%b\0%c%c" % (name.encode(), width, alias)


def array(name, *entries):
    """As Verilator 5.052 writes it, with its bounds in an attribute."""
    return b"".join([b"\xfc\1\1bounds\0\x84\x80\x10", scope(name, ARRAY), *entries, UP])


NESTED = b"".join(
    [
        scope("tb"),
        array("valid", variable("valid[1]"), variable("valid[2]")),
        array("m", array("[0]", variable("m[0][0] [7:0]", 8), variable("m[0][1] [7:0]", 8))),
        array(
            "s",
            array("[1]", scope("[2]", STRUCT), variable("a\t [4:1]", 4), array("v", variable("v[0]")), UP),
        ),
        scope("words", STRUCT),
        variable("[3][1:0]", 2),
        UP,
        scope("[7]"),
        variable("[x] [1:0]", 2),
        UP,
        scope(""),
        variable("same", alias=2),
    ]
)


def test_arrays_are_named_as_in_a_vcd(both_ways):
    found = [(s.path, s.left, s.right, s.wires) for s in Hierarchy(read_names(NESTED)).signals]
    assert found == [
        ("tb.valid", 2, 1, (1, 0)),
        ("tb.m[0][0]", 7, 0, (2,)),
        ("tb.m[0][1]", 7, 0, (3,)),
        ("tb.s[1][2].a", 4, 1, (4,)),
        ("tb.s[1][2].v", 0, 0, (5,)),
        ("tb.words[3]", 1, 0, (6,)),
        ("tb.[7].[x]", 1, 0, (7,)),
        ("tb.same", 0, 0, (1,)),
    ]


def test_many_names_are_read_in_several_calls(both_ways):
    section = array("x" * 50, *(variable(f"[{n}]") for n in range(9000)))
    assert [each.reference for each in read_names(section)] == [f"{'x' * 50}[{n}]" for n in range(9000)]


def random_vcd(random):
    """Vectors in parts, in any order, with holes and aliases, in scopes that are opened again and again."""
    parts = []
    for holder in ("tb", "tb.a", "tb.b"):
        for name in random.sample(["v", "d", "m[0]", "m[1]", "\\x.y", "+"], 3):
            width, low = random.choice([1, 1, 2]), random.choice([0, 1, 5, -2])
            select = random.choice(["{1}:{0}", "{0}:{1}"]) if width > 1 else "{0}"
            lows = [low + width * place for place in range(4) if random.random() < 0.85]
            for own in lows[:: random.choice([1, -1])]:
                parts.append((holder, f"{name} [{select.format(own, own + 1)}]", width))
    for _ in range(random.choice([0, 2, 30])):
        parts.insert(random.randrange(len(parts)), parts.pop(random.randrange(len(parts))))
    lines, widths = ["$timescale 1ns $end"], {}
    for holder, reference, width in parts:
        alike = [code for code in widths if widths[code] == width]
        code = random.choice(alike) if alike and random.random() < 0.2 else code_of(len(widths) + 40)
        widths[code], levels = width, holder.split(".")
        lines += [f"$scope module {level} $end" for level in levels]
        lines += [f"$var wire {width} {code} {reference} $end", *["$upscope $end"] * len(levels)]
    lines.append("$enddefinitions $end")
    for time in range(4):
        changing = [code for code in widths if random.random() < 0.7]
        lines += [f"#{time}", *(f"b{''.join(random.choices('0011xz', k=widths[c]))} {c}" for c in changing)]
    return "\n".join([*lines, ""])


@pytest.mark.skipif(not shutil.which("vcd2fst"), reason="needs GTKWave")
@pytest.mark.parametrize("seed", range(300 if IS_THOROUGH else 12))
def test_vectors_in_parts_have_the_ranges_and_values_of_the_vcd(tmp_path, seed):
    (tmp_path / "dump.vcd").write_text(random_vcd(Random(seed)))
    packing = ("--fourpack", "--fastpack", "--zlibpack", "--compress")[seed % 4]
    subprocess.run(
        ["vcd2fst", packing, "dump.vcd", "dump.fst"], cwd=tmp_path, check=True, capture_output=True
    )
    vcd, fst = (traceguard.load(tmp_path / f"dump.{suffix}") for suffix in ("vcd", "fst"))
    (tmp_path / "dump.fst").unlink()  # it is open by now
    assert fst.source.hierarchy.signals == vcd.source.hierarchy.signals
    for name in vcd:
        assert [fst.value_at(name, time) for time in range(4)] == [vcd.value_at(name, t) for t in range(4)]


def outcome(section):
    try:
        return list(read_names(section))
    except NamesError as error:
        return str(error)


@pytest.mark.usefixtures("checked_bounds")
def test_a_cut_or_damaged_section_stays_in_bounds():
    random, sections = Random(1), [NESTED[:size] for size in range(len(NESTED))]
    for _ in range(20_000 if IS_THOROUGH else 300):
        content = bytearray(NESTED)
        for _ in range(random.randint(1, 4)):
            at = random.randrange(len(content))
            content[at : at + random.choice([0, 1, 9])] = bytes(
                [random.choice(b"\0\1\x17[ \x80\xfc\xfe\xff")]
            ) * (random.choice([1, 1, 12]))
        sections.append(bytes(content))
    with kernels.forced(compiled=False):
        plain = list(map(outcome, sections))
    with kernels.forced(compiled=True):
        assert list(map(outcome, sections)) == plain
    assert {type(each) for each in plain} == {list, str}


@pytest.mark.parametrize(
    ("section", "problem"),
    [
        (scope("a") * 501, "nested more than 500 deep"),
        (b"\x17\0wide\0\xff\xff\x7f\0", "wider than the limit"),
        (variable("a") + variable("b", alias=2), "byte 6 of its names"),
        (array("x" * 1000, *[variable("[0]")] * 100), "names pass the limit"),
    ],
)
def test_limits_and_faults_are_named(monkeypatch, section, problem):
    monkeypatch.setattr(fst_names, "MAX_HEADER", 50_000)
    with pytest.raises(NamesError, match=problem):
        read_names(section)
