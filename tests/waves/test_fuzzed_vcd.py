"""Whatever words a VCD is made of, the kernels stay in bounds, and machine code agrees with Python."""

import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import IS_THOROUGH

import traceguard
from traceguard import TraceguardError, kernels
from traceguard.waves.formats.vcd import header, scanner
from traceguard.waves.hierarchy import columnar

WIDTHS = {"!": 1, "b": 1, "#1": 8, "$end": 33, "0": 64, "r1234567": 65, "a_long_id_code": 200, "?": 0}
DECLARED = [f"$var wire {width} {code} n{n} $end" for n, (code, width) in enumerate(WIDTHS.items())]
DECLARED += ["$var real 64 R ratio $end", "$var string 0 S label $end"]
KEYWORDS = "$end $var $scope $upscope $comment $enddefinitions $dumpvars $dumpoff $dumpon $ # wire 1 8 a [0]"

code = st.sampled_from([*WIDTHS, "R", "S"])
digits = st.builds(
    lambda text, times: text * times, st.text("01xzHU", max_size=4), st.sampled_from([1, 1, 16, 50])
)
noise = st.sampled_from(KEYWORDS.split()) | st.binary(max_size=9).map(lambda text: text.decode("latin-1"))
change = st.one_of(
    st.builds("{}{}".format, st.sampled_from("01xZ"), code),
    st.builds("b{} {}".format, digits, code),
    st.builds("{}{} {}".format, st.sampled_from("rs"), digits, st.sampled_from("RS")),
    st.sampled_from(["#", "#", "$dumpoff $end", "$dumpon $end", "$comment b1 ! #0 $end"]),
)
faults = st.lists(st.tuples(st.integers(0, 99), noise), max_size=2)


def outcome(path):
    """The changes of every signal, each read while the others are skipped; or the error."""
    found = []
    with contextlib.suppress(TraceguardError):
        trace = traceguard.load(path)
        found.append(trace.signals)
        for name in trace.signals:
            try:
                found.append(list(trace[name].astype(str).itertuples()))
            except TraceguardError as error:
                found.append(str(error))
    return found


@settings(max_examples=3000 if IS_THOROUGH else 40, suppress_health_check=list(HealthCheck))
@given(
    st.lists(change, min_size=5, max_size=60),
    faults,
    st.sampled_from([" ", "\n", "\r\n", " " * 70]),
    st.sampled_from([16, 61, 1 << 20]),
    st.integers(0, 3),
)
def test_any_words(tmp_path, checked_bounds, block_size, monkeypatch, changes, faults, separator, size, cut):
    body = [f"#{time}" if text == "#" else text for time, text in enumerate(changes)]
    words = " ".join([*DECLARED, "$enddefinitions $end", *body]).split()
    for percent, word in faults:
        words.insert(len(words) * percent // 100, word)
    text = separator.join([*words, ""]).encode("latin-1")
    (tmp_path / "dump.vcd").write_bytes(text[: len(text) - cut])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(header, "FIRST_READ", size)
        patch.setattr(columnar, "FEWEST_VARIABLES", 0)
        patch.setattr(scanner, "_BYTES_TO_REPAY", 0)
        block_size(size)
        plain = outcome(tmp_path / "dump.vcd")
    block_size(1 << 20)
    with kernels.forced(compiled=True):
        assert outcome(tmp_path / "dump.vcd") == plain
