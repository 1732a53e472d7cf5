"""Cut or corrupted, a file in any layout gives a verdict or our own error.

Files this small run the kernels as plain Python, where a read or write past an array's end raises.
`TRACEGUARD_THOROUGH=1` cuts at every byte, and tries fifty times as many corruptions.
"""

import gzip
import os
from random import Random

import analysers
import pytest
from support import cycles_vcd, stream
from test_captures import BOUND, ON_CHIP, PINS, link

import traceguard
from traceguard import kernels

IS_THOROUGH = bool(os.environ.get("TRACEGUARD_THOROUGH"))
LAYOUTS = ["vcd", "vcd.gz", *ON_CHIP, *PINS]
SPLINTERS = [b"\n", b" ", b",", b'"', b"#", b"$end", b"b", b"r", b"x", b"-", b"[", b"\0", b"\xff", b"9" * 25]


def correct_trace(layout):
    """Its bytes, and the options that it needs."""
    valid, ready, data, _ = stream(Random(3), 14, width=4 if layout in PINS else 12)
    if layout in PINS:
        return PINS[layout](analysers.pins(link(valid, ready, data, 4))).encode(), BOUND
    if layout in ON_CHIP:
        return ON_CHIP[layout](link(valid, ready, data, 12)).encode(), {}
    text = cycles_vcd({"tb.valid": valid, "tb.ready": ready, "tb.data/12": data}).encode()
    return gzip.compress(text, mtime=0) if layout == "vcd.gz" else text, {}


def result_of(folder, content, **options):
    (folder / "trace").write_bytes(content)
    with kernels.forced(compiled=False):
        report = traceguard.check(folder / "trace", **options)
    (result,) = report.traces
    assert "bug in traceguard" not in str(report)
    assert result.status != "pass" or any(check.triggered for check in result.checks)
    return result


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cut_never_makes_a_correct_trace_fail(tmp_path, layout):
    whole, options = correct_trace(layout)
    assert result_of(tmp_path, whole, **options).status == "pass"
    lengths = range(len(whole)) if IS_THOROUGH else Random(layout).sample(range(len(whole)), 25)
    assert [n for n in lengths if result_of(tmp_path, whole[:n], **options).status == "fail"] == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_corruption_gives_a_verdict_or_an_error(tmp_path, layout):
    whole, options = correct_trace(layout)
    random, statuses = Random(layout), set()
    for _ in range(1000 if IS_THOROUGH else 20):
        content = bytearray(whole)
        for _ in range(random.randint(1, 3)):
            at, elsewhere = random.randrange(len(content)), random.randrange(len(whole))
            new = random.choice([b"", random.choice(SPLINTERS), whole[elsewhere : elsewhere + 9]])
            content[at : at + random.choice([0, 1, 1, 6])] = new
        statuses.add(result_of(tmp_path, content, **options).status)
    assert "error" in statuses
