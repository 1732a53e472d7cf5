"""The scanner agrees with vcdvcd and with pyvcd's tokenizer, wherever its seams fall."""

import io
from random import Random

import pytest
from other_readers import VCDVCD
from vcd import VCDWriter
from vcd.reader import TokenKind, tokenize

import traceguard

WIDTHS = [1, 1, 1, 2, 7, 31, 32, 33, 63, 64, 65, 128, 130, 512]


def generated(seed):
    """A dump that pyvcd wrote. It has enough variables for id codes such as `b`, `#` and `$`."""
    random, text = Random(seed), io.StringIO()
    with VCDWriter(text, timescale="1 ns") as writer:
        widths = [random.choice(WIDTHS) for _ in range(110)]
        variables = [
            writer.register_var("top", f"s{n}", "wire", size=width) for n, width in enumerate(widths)
        ]
        time = 0
        for _ in range(250):
            time += random.choice([0, 0, 0, 1, 7, 1 << 40])
            variable = random.choice(variables)
            digits = random.choice(["01", "01", "01xz"])
            writer.change(variable, time, "".join(random.choices(digits, k=random.randint(1, variable.size))))
    return text.getvalue(), {f"top.s{n}": width for n, width in enumerate(widths)}


def settled(changes, width):
    last = {time: value.rjust(width, value[0] if value[0] in "xz" else "0") for time, value in changes}
    values = list(last.items())
    return [
        change
        for change, before in zip(values, [(None, "x" * width), *values], strict=False)
        if change[1] != before[1]
    ]


def by_vcdvcd(path, widths):
    parsed = VCDVCD(str(path))
    return {name: settled(parsed[name].tv, width) for name, width in widths.items()}


def by_pyvcd(path, widths):
    names, changes, time = {}, {name: [] for name in widths}, 0
    for token in tokenize(io.BytesIO(path.read_bytes())):
        if token.kind is TokenKind.VAR:
            names[token.data.id_code] = f"top.{token.data.reference}"
        elif token.kind is TokenKind.CHANGE_TIME:
            time = token.data
        elif token.kind in (TokenKind.CHANGE_SCALAR, TokenKind.CHANGE_VECTOR):
            value = token.data.value
            changes[names[token.data.id_code]].append(
                (time, value if isinstance(value, str) else f"{value:b}")
            )
    return {name: settled(changes[name], width) for name, width in widths.items()}


def by_traceguard(path, names):
    source = traceguard.load(path).source
    signals = {name: source.hierarchy.find(name) for name in names}
    changes = {name: [] for name in names}
    for block in source.blocks(signals.values()):
        for name, wanted in signals.items():
            steps, values = block[wanted]
            changes[name] += [(block.times[step], values.text(row + 1)) for row, step in enumerate(steps)]
    assert source.truncation is None
    return changes


@pytest.mark.parametrize("size", [1, 7, 63, 64, 65, 200, 1000, 1 << 22])
def test_every_change_matches(tmp_path, both_ways, block_size, size):
    text, widths = generated(size)
    path = tmp_path / "dump.vcd"
    path.write_text(text)
    block_size(size)
    assert by_traceguard(path, widths) == by_vcdvcd(path, widths) == by_pyvcd(path, widths)


@pytest.mark.parametrize("separator", [" ", "\r\n", "\n\n\t ", "\n$comment\n#9 b1 ! $dumpoff b\n$end\n"])
@pytest.mark.parametrize("size", [13, 300, 1 << 22])
def test_layout_does_not_matter(tmp_path, both_ways, block_size, separator, size):
    text, widths = generated(size)
    header, end, body = text.partition("$enddefinitions $end\n")
    plain, odd = tmp_path / "plain.vcd", tmp_path / "odd.vcd"
    plain.write_text(text)
    statements = body.split("\n") if "$" in separator else body.split()
    odd.write_bytes((header + end + separator.join(statements) + "\n").encode())
    wanted = dict(list(widths.items())[::3])
    block_size(size)
    assert by_traceguard(odd, wanted) == by_vcdvcd(plain, wanted)
