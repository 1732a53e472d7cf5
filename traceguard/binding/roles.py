"""Work out which names make up one port of a bus, and which role each of them has.

A port is one group of names, a request struct with its response struct, or one branch of a shared bus.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from traceguard.binding.binding import Sharing
from traceguard.binding.conventions import Conventions
from traceguard.binding.names import BACKWARD, FORWARD, NameGroup, RoleName, words
from traceguard.protocols.protocol import Protocol
from traceguard.waves.hierarchy.paths import Scope

_OPPOSITE = {"in": "out", "out": "in"}
# VHDL simulators write `linkMaster` in lower case, so these need not be whole words.
_WAY = r"req(?:uest)?s?|re?sp(?:onse)?s?|m2s|s2m|mosi|miso|h2d|d2h|[fb]wd|(?<![a-z])(?:ms|sm)(?![a-z])"
_PORT = r"(?:in?|o|out)(?!\w)"
_END = r"masters?|slaves?|mst|slv|(?<![a-z])[mshd](?!\w)"
# Each leaves less of a name, so that `slv_req` goes with `slv_resp` before `mst_resp` is thought of.
_DIFFERENCES = [
    re.compile(pattern, re.IGNORECASE) for pattern in (_WAY, f"{_WAY}|{_PORT}", f"{_WAY}|{_PORT}|{_END}")
]
_LAST_PORT = re.compile(r"(?:(in?)|o|out)(?=[\[\]()\d]*$)", re.IGNORECASE)
_FLOW = re.compile(r"(?:in|out)[\[\]()\d]*$", re.IGNORECASE)
_DEPTH = 2  # of the structs, as in `bus_m2s.read`
# In the label of a select without answers, these tell a step of the decoding from a subordinate.
_STEPS = re.compile(r"hit|match|dec|decoded?|valid|lat|latch(ed)?|rise|rose|fall|fell|edge|pulse|seen")


def _way_of(protocol: Protocol, role: str) -> str | None:
    """The way in which a role is driven: FORWARD, BACKWARD, or None if either side may drive it."""
    return protocol.roles[role].side and (FORWARD if protocol.is_forward(role) else BACKWARD)


def role_options(
    protocol: Protocol, members: Sequence[RoleName], conventions: Conventions
) -> dict[str, list[RoleName]]:
    """The members whose names fit each role, likeliest first. Beside `rvalid`, `rdata` beats `r_data`."""
    styles = {member: ("_" in member.spelt, member.spelt.isupper()) for member in members}
    usual = Counter(styles.values())
    by_word: dict[str, list[RoleName]] = defaultdict(list)
    for member in sorted(members, key=lambda member: -usual[styles[member]]):
        by_word[member.word].append(member)
    return {
        name: [member for word in conventions.spellings(role) for member in by_word[word.replace("_", "")]]
        for name, role in protocol.roles.items()
    }


def choose_roles(
    protocol: Protocol, options: Mapping[str, Sequence[RoleName]], direction: str | None, is_alone: bool
) -> dict[str, RoleName]:
    """Choose a member for each role, given the direction of the forward signals."""
    chosen = {}
    for role, members in ((role, members) for role, members in options.items() if members):
        way, expected = _way_of(protocol, role), direction if direction in _OPPOSITE else None
        if direction in _OPPOSITE and way != FORWARD:
            expected = _OPPOSITE[direction] if way else "in"
        fitting = [member for member in members if member.direction in (expected, way or FORWARD)]
        if is_alone and not fitting:
            fitting = [member for member in members if member.direction is None or len(members) == 1]
        if fitting:
            chosen[role] = fitting[0]
    # A name that fits two roles, such as `dat`, must tell which by its direction. Failing that, it has the
    # role that either side may drive.
    uses = Counter(member.signal for member in chosen.values())
    contested = {role for role, name in chosen.items() if uses[name.signal] > 1 and protocol.roles[role].side}
    return {role: name for role, name in chosen.items() if role not in contested}


class _Struct(NamedTuple):
    """The signals of a group, all of which one side drives."""

    group: NameGroup
    side: str
    members: list[RoleName]

    def name_from(self, depth: int) -> str:
        """Its scopes from this depth on, and its stem, as one name."""
        return ".".join(filter(None, (*self.group.scope[depth:], self.group.stem)))


def is_one_way(name: str) -> bool:
    """Whether a scope is named like the struct for one direction of a bus."""
    return bool(_DIFFERENCES[-1].search(name))


def with_structs_joined(
    groups: Mapping[NameGroup, list[RoleName]], protocol: Protocol, conventions: Conventions
) -> Iterator[tuple[NameGroup, list[RoleName]]]:
    """Join the request struct and the response struct of each bus, or its two prefixes, into one group.

    Every group is returned with its members. Of two that are joined, the second is left with none.
    """
    structs = _one_way_groups(groups, protocol, conventions)
    wholes: dict[NameGroup, tuple[NameGroup, list[RoleName]]] = {}
    joined: set[NameGroup] = set()
    for difference in _DIFFERENCES:
        by_likeness: dict[Hashable, list[_Struct]] = defaultdict(list)
        for struct in structs:
            is_unsure = protocol.family.is_named_by_flow and _FLOW.search(struct.name_from(-_DEPTH))
            if struct.group not in joined and not (is_unsure and difference is _DIFFERENCES[0]):
                by_likeness[_likeness(struct, difference)].append(struct)
        for alike in (alike for alike in by_likeness.values() if len({struct.side for struct in alike}) == 2):
            # Where the names allow several pairings, the values choose, channel by channel.
            wholes |= {struct.group: (struct.group, []) for struct in alike}
            if len(alike) == 2:
                sending, answering = sorted(alike, key=lambda struct: struct.side != FORWARD)
                wholes[sending.group] = _joined(sending, answering, difference)
                joined |= {sending.group, answering.group}
    return (wholes.get(group, (group, members)) for group, members in groups.items())


def _one_way_groups(
    groups: Mapping[NameGroup, list[RoleName]], protocol: Protocol, conventions: Conventions
) -> list[_Struct]:
    sides: dict[str, set[str | None]] = defaultdict(set)
    for role in protocol.roles.values():
        for word in conventions.spellings(role):
            sides[word.replace("_", "")].add(_way_of(protocol, role.name))
    structs = []
    for group, members in groups.items():
        own = {side for member in members if len(sides[member.word]) == 1 for side in sides[member.word]}
        if len(found := [side for side in own if side]) == 1:
            structs.append(_Struct(group, found[0], members))
    return structs


def _likeness(struct: _Struct, difference: re.Pattern[str]) -> Hashable:
    """A key that is equal for the two structs of one bus. A module that takes one in gives the other out."""
    scope, _, suffix, element = struct.group

    def as_the_sender_has_it(port: re.Match[str]) -> str:
        way = "in" if bool(port[1]) == (struct.side == FORWARD) else "out"
        return way if len(port[0]) > 1 else way[0]  # `bus_in` may be an inner copy of the port `bus_i`

    name = _LAST_PORT.sub(as_the_sender_has_it, difference.sub("-", struct.name_from(-_DEPTH)))
    return scope[:-_DEPTH], re.sub(r"[-_]", "", name).lower(), suffix, element


def _joined(
    sending: _Struct, answering: _Struct, difference: re.Pattern[str]
) -> tuple[NameGroup, list[RoleName]]:
    """Make one group of two structs. It is named by what the names of the two share."""
    levels = zip(sending.group.scope, answering.group.scope, strict=False)
    scope = tuple(level for level, _ in takewhile(lambda pair: pair[0] == pair[1], levels))
    stem, other = (difference.sub("", struct.name_from(len(scope))) for struct in (sending, answering))
    if stem.strip("_") != other.strip("_"):
        stem = _LAST_PORT.sub("", stem)
    stem = re.sub(r"_+(?=[\W_]|$)", "", stem).strip("_.")
    members = [name._replace(direction=each.side) for each in (sending, answering) for name in each.members]
    return sending.group._replace(scope=scope, stem=stem if re.match(r"\w", stem) else ""), members


class Branch(NamedTuple):
    """One subordinate's view of a shared bus."""

    group: NameGroup  # of its select
    select: str
    chosen: dict[str, RoleName]
    sharing: Sharing
    may_be_inner: bool  # what it shares is part of a whole port, of which it may be a copy or a stage


class _Labelled(NamedTuple):
    """The signals of one scope that have the same words around their roles, in any order."""

    groups: Mapping[NameGroup, list[RoleName]]
    label: frozenset[str]
    options: dict[str, list[RoleName]]

    def has(self, *roles: str) -> bool:
        return all(self.options[role] for role in roles)


def branches(
    protocol: Protocol, groups: Mapping[NameGroup, list[RoleName]], conventions: Conventions
) -> Iterator[Branch]:
    """Find the subordinates that have a select and answers under a label, and share the rest of a bus."""
    if not protocol.marked("selects"):
        return
    by_scope: dict[Scope, dict[tuple[str, ...], dict[NameGroup, list[RoleName]]]] = defaultdict(dict)
    for group, members in groups.items():
        by_scope[group.scope].setdefault(_label(group), {})[group] = members
    for labels in by_scope.values():
        labelled = [
            _Labelled(own, frozenset(label), role_options(protocol, list(chain(*own.values())), conventions))
            for label, own in labels.items()
        ]
        yield from filter(None, (_branch(protocol, other, labelled) for other in labelled))


def _label(group: NameGroup) -> tuple[str, ...]:
    """The words around a role, in an order that makes `uart_sel` and `ready_uart` agree."""
    parts = filter(None, (*words(group.stem), *group.label, group.element))
    return tuple(sorted(parts, key=lambda part: "" if part.isdigit() else part))


def _branch(protocol: Protocol, own: _Labelled, labelled: Sequence[_Labelled]) -> Branch | None:
    select = next(filter(own.has, protocol.marked("selects")), None)
    if select is None or _is_whole(protocol, own) or not own.has(*protocol.marked("own")):
        return None
    forward = (role for role in protocol.needs(False)[0] if _way_of(protocol, role) == FORWARD)
    common = next((role for role in forward if not own.has(role)), select)  # every subordinate sees it
    trunk = _trunk(own, [other for other in labelled if other is not own and other.has(common)], select)
    if trunk is None:
        return None
    ours, theirs = own.options[select][0].direction, trunk.options[common][0].direction
    if theirs in _OPPOSITE and ours == _OPPOSITE[theirs]:
        return None  # the two sides of a bridge, which may be cycles apart
    chosen = _own_roles(protocol, own, ours)
    if not any(_way_of(protocol, role) == BACKWARD for role in chosen):
        # Without answers, it may be a step of the decoding, or the number of the subordinate.
        has_rivals = sum(other.has(select) for other in labelled) > 1
        is_number = has_rivals and own.options[select][0].signal.width > 1
        if is_number or _is_whole(protocol, trunk) or any(map(_STEPS.fullmatch, own.label - trunk.label)):
            return None
    lent = choose_roles(protocol, trunk.options, theirs, is_alone=True)
    shared = frozenset(lent.keys() - chosen.keys())
    chosen = {role: (lent | chosen)[role] for role in protocol.roles if role in chosen or role in shared}
    if select not in chosen or not any(chosen.keys() >= set(roles) for roles in protocol.needs(False)):
        return None
    first = next(iter(chosen.values()))
    scalars = {role for role, name in chosen.items() if name.signal.width <= first.signal.width}
    lacking = [role for role in protocol.marked("probe") if role not in scalars]
    is_stray = any(other.has(role) and not other.has(select) for other in labelled for role in lacking)
    group = next(group for group, members in own.groups.items() if chosen[select] in members)
    may_be_inner = trunk.has(select) and _is_whole(protocol, trunk)
    return Branch(group, select, chosen, Sharing(shared, is_stray), may_be_inner)


def _trunk(own: _Labelled, choices: Sequence[_Labelled], select: str) -> _Labelled | None:
    """The shared signals: those whose label is the largest part of its own, or the only ones that fit."""
    within = [other for other in choices if other.label < own.label]
    longest = max((len(other.label) for other in within), default=0)
    best = [other for other in within if len(other.label) == longest]
    best = best or [other for other in choices if not other.has(select)] or list(choices)
    return best[0] if len(best) == 1 else None


def _own_roles(protocol: Protocol, own: _Labelled, direction: str | None) -> dict[str, RoleName]:
    """Give a subordinate's own signals their roles. An answer wins over a shared ready of the same name."""
    answers = [found[0] for role, found in own.options.items() if found and _way_of(protocol, role)]
    options = {
        role: [member for member in found if _way_of(protocol, role) or member not in answers]
        for role, found in own.options.items()
    }
    return choose_roles(protocol, options, direction, is_alone=True)


def _is_whole(protocol: Protocol, other: _Labelled) -> bool:
    return any(other.has(*roles) for roles in protocol.needs(False))
