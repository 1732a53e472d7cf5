"""Take a signal's name apart."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from traceguard.waves.paths import Scope, outline
from traceguard.waves.signals import Hierarchy, Signal

DIRECTIONS = {"i": "in", "in": "in", "o": "out", "out": "out", "ni": "in", "no": "out"}
# ETH Zurich ends a port's name with its kind and direction: `Valid_SO` is a status output.
PORT_MARKS = DIRECTIONS | {"si": "in", "so": "out"}
# A bus may travel as two structs, one for each direction: `tl_i` and `tl_o`, `axi_req` and `axi_resp`.
_SIDE_WORDS = "req resp rsp h d m s 2 mosi miso ms sm fwd bwd"
STRUCT_SIDES = {*DIRECTIONS, *_SIDE_WORDS.split()}
_ACTIVE_LOW = {"n", "ni", "no"}
# A copy of a signal from another cycle, or a step on the way to it. It need not obey any protocol.
_COPY = re.compile(
    r"next|nxt|nx|new|int|internal|early|late|reg|r+|q+|d+|ff|f|c|w|comb|pre|prev|past|last|old|temp|tmp"
    r"|dly|delay|delayed|del|sync|synced|meta|raw|mask|masked|en|set|clr|cnt|count"
)
_COUNT = re.compile(r"ct|cnt|ctr|counts?|counter|num|nr|nb|len|size|bytes|words|level|idx|index|ptr|total")
_NUMBERS = (("n",), ("num",), ("nr",), ("nb",))
FIRST_PORTS = (("a",), ("b",))
_STREAM_STEM = re.compile(r"(?:(.*)_|(.*[a-z])(?=T)|)[tT]")
_REGISTER = re.compile(r"(?i)(.+)(valid|vld)(_(?:r|reg|q|ff))")
_COPY_PREFIXES = (("temp",), ("tmp",), ("current",))  # the last is the output of an arbiter's multiplexer
# The last capital before a small letter starts a word, as in `AXIValid`, but not in `ARESETn`.
WORD = re.compile(r"[A-Z]*(?:RESET|RST|POR|CLR)(?![A-Z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_INDEX = re.compile(r"(.+?)((?:\[\d+\]|\(\d+\))*)")


@cache
def words(name: str) -> tuple[str, ...]:
    """`sAxis_TVALID2` gives s, axis, tvalid and 2."""
    return tuple(word.lower() for word in WORD.findall(name))


def with_mark_apart(name: str) -> str:
    """Zurich's older style joins the mark on with an x: `RstxRBI` gives `Rst_RBI`."""
    return re.sub(r"(?i)x(?=(?:[sd]|rb?)[io]$)", "_", name)


def without_index(name: str) -> tuple[str, str]:
    """`data[2]` gives `data` and `[2]`."""
    match = _INDEX.fullmatch(name) if name.endswith(("]", ")")) else None
    return (match[1], match[2]) if match else (name, "")


class Spelling(NamedTuple):
    """A name around its role word: `o_rx_valid_a[2]` has the stem `o_rx_`, suffix `_a` and element `[2]`."""

    signal: Signal
    stem: str
    word: str
    suffix: str
    element: str
    direction: str | None  # "in" or "out", from either end of the name
    is_active_low: bool
    family: tuple[object, ...]  # equal for the signals of one interface, whatever their directions

    @property
    def scope(self) -> Scope:
        return self.signal.scope


def _letters(role_words: tuple[str, ...]) -> list[str]:
    """A `v` may be a flag or a voltage, so a letter that is not a role's first word needs `_i` or `_o`."""
    return [word for word in role_words[1:] if len(word) == 1]


@cache
def _role_patterns(role_words: tuple[str, ...]) -> list[re.Pattern[str]]:
    letters = _letters(role_words)
    longest_first = sorted(role_words, key=len, reverse=True)
    choice = "|".join(re.escape(word) for word in longest_first if word not in letters)
    # The suffix starts a new word, unless it is a direction that a VHDL simulator has put in lower case.
    whole = rf"(.*)((?i:{choice}))((?:[_\d$].*|(?<=[a-z])[A-Z].*|in|out|[ion]|x(?i:s[io]))?)"
    return list(map(re.compile, [whole, *(rf"(?i)(.*_|)({re.escape(word)})(_[io])" for word in letters)]))


def _mentions_of(role_words: tuple[str, ...]) -> list[str]:
    """What to look for in names. A single letter would be found in too many."""
    letters = _letters(role_words)
    return [word + end for word in role_words for end in (("_i", "_o") if word in letters else ("",))]


def named_for(hierarchy: Hierarchy, role_words: tuple[str, ...]) -> Hierarchy:
    """Narrowed to the names that may have `spellings`."""
    near, patterns = hierarchy.mentioning(_mentions_of(role_words)), _role_patterns(role_words)
    if any(outline(word) != word for word in role_words):  # an outline has lost its digits
        return near
    return near.narrowed(lambda name: any(pattern.fullmatch(name) for pattern in patterns))


def mentions(signals: Sequence[Signal], role_words: tuple[str, ...]) -> list[tuple[Spelling, bool]]:
    """The signals that are named for a role, each with whether its prefix makes it a copy of another."""
    mention = re.compile("|".join(map(re.escape, _mentions_of(role_words))), re.IGNORECASE)
    patterns = _role_patterns(role_words)
    found = []
    for signal in signals:
        if signal.kind == "bits" and signal.width and mention.search(signal.name):
            name, index = without_index(signal.name)
            if match := next(filter(None, (pattern.fullmatch(name) for pattern in patterns)), None):
                found.append(_spelling(signal, match[1], match[2], match[3], index))
    copies = prefixed_copies({(each.scope, each.stem) for each in found})
    return [(each, (each.scope, each.stem) in copies) for each in found]


def spellings(signals: Sequence[Signal], role_words: tuple[str, ...]) -> list[Spelling]:
    """The signals that may have a role, likeliest word first. Copies and counts are left out."""
    named = [
        each for each, is_prefixed in mentions(signals, role_words) if not is_prefixed and not is_count(each)
    ]
    ports = {(each.scope, each.stem) for each in named if words(each.suffix)[:1] in FIRST_PORTS}
    found = [each for each in named if not is_copy(each.suffix, (each.scope, each.stem) in ports)]
    return sorted(found, key=lambda spelling: role_words.index(spelling.word.lower()))


def by_last_word(signal: Signal) -> list[Spelling]:
    """A name whose role word is not known, such as `data_req_o`. That word is taken to be its last."""
    name, index = without_index(signal.name)
    own = [word for word in WORD.finditer(name) if word[0].lower() not in {*PORT_MARKS, *_ACTIVE_LOW}]
    return [_spelling(signal, name[: word.start()], word[0], name[word.end() :], index) for word in own[-1:]]


def valid_registers(signals: Sequence[Signal]) -> Iterator[Spelling]:
    """Those named like `out_valid_r`, each in the family of the valid that it may stand for."""
    for signal in signals:
        if signal.kind == "bits" and signal.width == 1 and (match := _REGISTER.fullmatch(signal.name)):
            yield _spelling(signal, match[1], match[2], "", "")._replace(suffix=match[3])


def is_copy(suffix: str, are_ports_lettered: bool = False) -> bool:
    """Whether a suffix such as `_next` marks a copy. Beside a port `_a`, `_c` is a port too."""
    return any(
        _COPY.fullmatch(word) and not (are_ports_lettered and len(word) == 1) for word in words(suffix)
    )


def prefixed_copies(stems: Collection[tuple[Scope, str]]) -> set[tuple[Scope, str]]:
    """The stems such as `temp_m_axis` whose scope has their original. Otherwise `temp` is a temperature."""
    originals = {(scope, words(stem)[:1]) for scope, stem in stems}
    return {
        (scope, stem)
        for scope, stem in stems
        if words(stem)[:1] in _COPY_PREFIXES and (scope, words(stem)[1:2]) in originals
    }


def is_count(name: Spelling) -> bool:
    """Whether a vector such as `valid_ct` or `num_valid` holds a number, and not a bit for each lane."""
    around = (*words(name.stem)[-1:], *words(name.suffix))
    return name.signal.width > 1 and (any(map(_COUNT.fullmatch, around)) or words(name.stem)[:1] in _NUMBERS)


def stream_prefix(stem: str) -> str | None:
    """`m_axis` for the `m_axis_t` of `m_axis_tvalid`; None if it is no stream's."""
    match = _STREAM_STEM.fullmatch(stem)
    return match and (match[1] or match[2] or "")


def _spelling(signal: Signal, stem: str, word: str, suffix: str, index: str) -> Spelling:
    after = words(with_mark_apart(suffix))
    direction = next((PORT_MARKS[part] for part in after if part in PORT_MARKS), None)
    shared_stem = stem
    # Two underscores join a stream to its member, as in Amaranth's `i__valid`.
    if direction is None and (lead := re.match(r"[ioIO]_(?!_)|[io](?=[A-Z])", stem + word)):
        direction, shared_stem = DIRECTIONS[lead[0][0].lower()], stem[lead.end() :]
    rest = tuple(part for part in after if part not in PORT_MARKS and part not in _ACTIVE_LOW)
    is_active_low = not _ACTIVE_LOW.isdisjoint(after)
    return Spelling(signal, stem, word, suffix, index, direction, is_active_low, (shared_stem, rest, index))
