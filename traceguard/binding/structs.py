"""Join the request struct and the response struct of a bus, or its two prefixes, one for each direction."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from traceguard.binding.conventions import Conventions
from traceguard.binding.names import FORWARD, NameGroup, RoleName
from traceguard.binding.roles import way_of
from traceguard.protocols.protocol import Protocol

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


class _Struct(NamedTuple):
    """The signals of a group, all of which one side drives."""

    group: NameGroup
    side: str
    members: list[RoleName]

    @property
    def name(self) -> str:
        return ".".join(filter(None, (*self.group.scope[-_DEPTH:], self.group.stem)))


def is_one_way(name: str) -> bool:
    """Whether a scope is named like the struct for one direction of a bus."""
    return bool(_DIFFERENCES[-1].search(name))


def with_structs_joined(
    groups: Mapping[NameGroup, list[RoleName]], protocol: Protocol, conventions: Conventions
) -> Iterator[tuple[NameGroup, list[RoleName]]]:
    """Each group with its members. Of two that are joined, the second is left with none."""
    structs = _one_way_groups(groups, protocol, conventions)
    wholes: dict[NameGroup, tuple[NameGroup, list[RoleName]]] = {}
    joined: set[NameGroup] = set()
    for difference in _DIFFERENCES:
        by_likeness: dict[Hashable, list[_Struct]] = defaultdict(list)
        for struct in structs:
            is_unsure = protocol.family.is_named_by_flow and _FLOW.search(struct.name)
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
            sides[word.replace("_", "")].add(way_of(protocol, role.name))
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

    name = _LAST_PORT.sub(as_the_sender_has_it, difference.sub("-", struct.name))
    return scope[:-_DEPTH], re.sub(r"[-_]", "", name).lower(), suffix, element


def _joined(
    sending: _Struct, answering: _Struct, difference: re.Pattern[str]
) -> tuple[NameGroup, list[RoleName]]:
    """One group, which is named by what the names of the two share."""
    levels = zip(sending.group.scope, answering.group.scope, strict=False)
    scope = tuple(level for level, _ in takewhile(lambda pair: pair[0] == pair[1], levels))
    stem, other = (
        difference.sub("", ".".join(filter(None, (*struct.group.scope[len(scope) :], struct.group.stem))))
        for struct in (sending, answering)
    )
    if stem.strip("_") != other.strip("_"):
        stem = _LAST_PORT.sub("", stem)
    stem = re.sub(r"_+(?=[\W_]|$)", "", stem).strip("_.")
    members = [
        member._replace(direction=struct.side) for struct in (sending, answering) for member in struct.members
    ]
    return sending.group._replace(scope=scope, stem=stem if re.match(r"\w", stem) else ""), members
