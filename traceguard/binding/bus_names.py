"""Group the signals whose names fit a bus pack into families, one for each bus that they may be."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from traceguard.binding.names import (
    DIRECTIONS,
    FIRST_PORTS,
    WORD,
    is_copy,
    prefixed_copies,
    with_mark_apart,
    without_index,
    words,
)
from traceguard.sva.frontend.bus_packs import BusPack
from traceguard.waves.paths import Scope, outline
from traceguard.waves.signals import Hierarchy, Signal

_FILLERS = {"bits", "payload", "chan"}  # between a channel and its field, as in Chisel's `aw_bits_addr`
_LAST_FILLER = re.compile(r"(?:^|(?<=_))(?:bits|payload)_+$")
_GLUED = {"cyc", "stb", "we", "addr", "data", "sel", "stall", "ack", "err"}  # as in Wishbone's `i_mcyc`
_LONGEST_ROLE = 4  # in words
_LONGEST_TAIL = 3  # in letters that follow a role in the same word, as in `HADDRS` and `PSELDBG`
_CHANNELS = ("aw", "w", "b", "ar", "r", "a", "d", "t")
_TOWARDS = re.compile(r"(?:^|(?<=_))(?:(m2s|mosi)|s2m|miso)(?:_|$)", re.IGNORECASE)
_ACRONYM = re.compile(r"(?<![a-z])i[23][cs](?![a-z])", re.IGNORECASE)  # its letters are no direction or copy
_LETTERED = re.compile(r"[hp]sel_?y(?![a-z])", re.IGNORECASE)
_LEADING_DIRECTION = re.compile(r"[ioIO]_|[io](?=[A-Z])")
# ETH Zurich ends a port's name with its kind and direction. Without a `_DI` or `_DO`, `_si` may be a label.
_DATA_MARK, _MARK = re.compile(r"(?i)[_x]d[io]$"), re.compile(r"(?i)_[sd](?=[io]$)")


class _House(NamedTuple):
    """What the other names of a scope tell about each one."""

    known: frozenset[str]  # the names of roles
    has_marks: bool
    are_ports_lettered: bool


class Member(NamedTuple):
    signal: Signal
    word: str  # which of the pack's names it has
    direction: str | None  # "in" or "out" for a port, or the side that drives it
    is_port: bool  # by a final `_i` or `_o`, which nobody uses for anything but a port's direction
    is_active_low: bool
    lead: str  # a direction in front of the name
    style: tuple[bool, bool]  # whether its role's name has an underscore, and is in capitals


class Family(NamedTuple):
    scope: Scope
    stem: str
    suffix: tuple[str, ...]
    element: str


def with_role_names(hierarchy: Hierarchy, pack: BusPack, roles: Collection[str] = ()) -> Hierarchy:
    """Narrowed to the names that may have any role, or one of these, alone or in a channel's struct."""
    known = frozenset(map(outline, _known_words(pack, roles)))
    known |= {word[size:] for word in known for size in (1, 2) if word[:size] in _CHANNELS}
    mention = _any_of(known)
    return hierarchy.narrowed(
        lambda name: (
            mention.search(name.replace("_", "").lower()) and _may_have_role(_TOWARDS.sub("", name, 1), known)
        )
    )


def _may_have_role(name: str, known: frozenset[str]) -> bool:
    return any(_role_span(spelling, known) for spelling in {name, with_mark_apart(name)})


def families(hierarchy: Hierarchy, pack: BusPack, scopes: Sequence[Scope]) -> dict[Family, list[Member]]:
    every = _known_words(pack)
    found: dict[Family, list[Member]] = defaultdict(list)
    for scope in scopes:
        members = hierarchy.members(scope)
        # `psel_x` is the role's own name, PSELx, unless there is a `psel_y`.
        is_lettered = any(_LETTERED.search(name) for name in members)
        house = _House(
            every - {"pselx", "hselx"} if is_lettered else every,
            has_marks=any(map(_DATA_MARK.search, members)),
            are_ports_lettered=any(words(name)[-1:] in FIRST_PORTS for name in members),
        )
        for name, signal in members.items():
            if (signal.scope, signal.name) != (scope, name):
                continue  # a probe is also listed under the name that it had before it was tidied
            if parsed := _parse(scope, name, signal, house) or _parse_field(scope, name, signal, house):
                found[parsed[0]].append(parsed[1])
    copies = prefixed_copies({(family.scope, family.stem) for family in found})
    return {family: own for family, own in found.items() if (family.scope, family.stem) not in copies}


def is_channel(name: str) -> bool:
    """Whether a scope is named like the struct for one channel, or like the payload within one."""
    return any(word in _CHANNELS or word in _FILLERS for word in words(name)[-1:])


def _known_words(pack: BusPack, roles: Collection[str] = ()) -> frozenset[str]:
    chosen = (role for role in pack.roles if role.name in roles or not roles)
    own = frozenset(word.replace("_", "") for role in chosen for word in role.words)
    return own if roles else own.union(pack.attributes.get("unless", "").replace("-", " ").split())


def _parse_field(scope: Scope, name: str, signal: Signal, house: _House) -> tuple[Family, Member] | None:
    """The fields of a struct for one channel count as the scope's own: `aw.addr` is `aw_addr`."""
    # A module such as `skid_aw` is no struct. Its ports have longer names than fields do.
    if not scope or not is_channel(scope[-1]) or (len(words(name)) > 1 and len(words(scope[-1])) > 1):
        return None
    depth = 2 if scope[-1] in _FILLERS else 1
    return _parse(scope[:-depth], "_".join((*scope[-depth:], name)), signal, house)


def _parse(scope: Scope, name: str, signal: Signal, house: _House) -> tuple[Family, Member] | None:
    name, element = without_index(name)
    if house.has_marks:
        name = _MARK.sub("_", with_mark_apart(name))
    direction = None
    if towards := _TOWARDS.search(name):
        direction = "manager" if towards[1] else "subordinate"
        name = name[: towards.start()] + name[towards.end() :]
    span = _role_span(name, house.known)
    if span is None or signal.kind != "bits" or not signal.width:
        return None
    stem, word, suffix = span
    # Arm tells ports apart by capitals, so `HADDRD` is no delayed `HADDR`.
    is_label = suffix[:1].isupper() and name.removesuffix(suffix)[-1].isupper()
    acronyms, suffix = words(" ".join(_ACRONYM.findall(suffix))), _ACRONYM.sub("_", suffix)
    # A crossbar's inner channels are routed one by one, so those with one index need not be one bus.
    if is_copy("" if is_label else suffix, house.are_ports_lettered) or words(stem)[:1] == ("int",):
        return None
    after = words(suffix)
    port = next((DIRECTIONS[part] for part in after if part in DIRECTIONS), None)
    lead = ""
    if port is None and (leading := _LEADING_DIRECTION.match(name)) and leading.end() <= len(stem):
        lead, stem, port = leading[0], stem[leading.end() :], DIRECTIONS[name[0].lower()]
    rest = acronyms + tuple(part for part in after if part not in DIRECTIONS and part != "n")
    is_active_low = not {"n", "ni", "no"}.isdisjoint(after)
    spelt = name[len(lead + stem) : len(name) - len(span[2])]
    style = "_" in spelt, spelt.isupper()
    member = Member(
        signal, word, direction or port, after[-1:] in (("i",), ("o",)), is_active_low, lead, style
    )
    return Family(scope, _LAST_FILLER.sub("", stem).rstrip("_"), rest, element), member


def _role_span(name: str, known: frozenset[str]) -> tuple[str, str, str] | None:
    """The stem, the role's name and the suffix. The role is the last run of words that is known."""
    parts = [part for part in WORD.finditer(name) if part[0].lower() not in _FILLERS]
    texts = [part[0].lower() for part in parts]
    if _any_of(known).search("".join(texts)) is None:
        return None
    for tail, stop in product(range(_LONGEST_TAIL + 1), range(len(parts), 0, -1)):
        for start in range(max(0, stop - _LONGEST_ROLE), stop) if len(texts[stop - 1]) > tail else ():
            run = "".join(texts[start:stop])
            # The `a` of `s_axi_a_wvalid` is a port's label, and no part of `awvalid`.
            is_label = (
                texts[start] == "a"
                and run[1 : len(run) - tail] in known
                and name[parts[start].end() :][:1] == "_"
            )
            if (word := run[: len(run) - tail]) in known and not is_label:
                return name[: parts[start].start()], word, name[parts[stop - 1].end() - tail :]
    if texts and texts[-1][0] in "ms" and texts[-1][1:] in known & _GLUED:
        return name[: parts[-1].start() + 1], texts[-1][1:], name[parts[-1].end() :]
    # APB's and AHB's names start no ordinary word, so any label may follow them, as in `HSELGPIO`.
    for part, text in zip(parts, texts, strict=True):
        if text[0] in "hp" and (word := max(filter(text.startswith, known), key=len, default="")):
            return name[: part.start()], word, name[part.start() + len(word) :]
    return None


@cache
def _any_of(known: frozenset[str]) -> re.Pattern[str]:
    """Rules most names out at once."""
    return re.compile("|".join(map(re.escape, known)))
